"""The folder `.stoker`, and the lock on it."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stoker.errors import InputError
from stoker.system.lock import hold

PIPELINE_MARK = "PIPELINE_DIR"  # in the environment of every job


def state_dir(root: Path) -> Path:
    return root / ".stoker"


@contextmanager
def only_run(root: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Two runs in one checkout would overwrite each other's outputs, so the second waits."""

    def wait_for(holder: str) -> None:
        if os.environ.get(PIPELINE_MARK) == str(root):
            raise InputError("a job cannot run the pipeline of its own folder")
        say(f"waiting for another run in {root}, by {holder}")

    state_dir(root).mkdir(exist_ok=True)
    if not (ignore := state_dir(root) / ".gitignore").exists():
        ignore.write_text("*\n")
    with hold(state_dir(root) / "lock", wait_for):
        yield


def file_name(job: str) -> str:
    """A job's name as the name of a file. A matrix can put any text into it."""
    plain = re.sub(r"[^\w.+]+", "-", job).strip("-")[:80]
    return plain if plain == job else f"{plain}-{hashlib.sha256(job.encode()).hexdigest()[:6]}"
