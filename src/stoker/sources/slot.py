"""A file's place in a folder of sources, held by one thread of one process at a time."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from stoker.sources.origin import Origin, write_note
from stoker.system.http.retry import CancelledError
from stoker.system.lock import NoLocksError, hold, wait_silently


@contextmanager
def claimed(target: Path, cancelled: threading.Event, on_wait: Callable[[str], None] = wait_silently) -> Iterator[Path]:
    """Wait for the right to make `target`, and give the path for its unfinished form. The claim dies with its owner."""

    def sleep(seconds: float) -> None:
        if cancelled.wait(seconds):
            raise CancelledError

    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        partial = target.with_name(f".{target.name}.part")
        try:
            held.enter_context(hold(target.with_name(f".{target.name}.lock"), on_wait, sleep=sleep))
        except (NoLocksError, PermissionError):  # then each downloads a copy of its own, and none is resumed
            partial = target.with_name(f".{target.name}.{os.urandom(6).hex()}.part")
            held.callback(discard, partial)
        if os.path.lexists(partial) and not os.access(partial, os.W_OK):  # what a colleague's download left
            discard(partial)
        yield partial


def resume_note(partial: Path) -> Path:
    """Says what an unfinished download is a part of."""
    return partial.with_name(partial.name + ".from")


def discard(partial: Path) -> None:
    partial.unlink(missing_ok=True)
    resume_note(partial).unlink(missing_ok=True)


def publish(partial: Path, target: Path, origin: Origin) -> None:
    """The note comes first, so that the file is never seen without it."""
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    write_note(target, origin)
    partial.replace(target)
    discard(partial)


def set_aside(path: Path, suffix: str) -> Path:
    names = (path.with_name(f"{path.name}{suffix}{number or ''}") for number in count())
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def can_write(path: Path) -> bool:
    """Whether a file could be made at this path."""
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
