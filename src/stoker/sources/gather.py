"""Fetch many sources at once, and lay them out as a mirror."""

import filecmp
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, slot
from stoker.sources.fetch import Fetcher

AT_ONCE = 8


class Gathered(Struct, frozen=True):
    source: Source
    state: Literal["fetched", "present", "failed"]
    path: Path | None = None
    error: StokerError | None = None


def gather(
    sources: Sequence[Source], settings: Settings, mirror: Path | None, warn: Callable[[str], None]
) -> Iterator[Gathered]:
    """Each outcome as it comes. One failure stops nothing."""
    if mirror:
        mirror = mirror.absolute()
        if not slot.can_write(mirror / "file"):
            raise InputError("the mirror must be a folder that you can write to", file=mirror)
        settings = replace(settings, sources=(mirror, *settings.sources))

    def get(source: Source) -> Gathered:
        try:
            path = fetcher.fetch(source)
            copied = mirror is not None and not path.is_relative_to(mirror) and _copy(path, mirror / _place(source))
            state: Literal["fetched", "present"] = "fetched" if copied or path in fetcher.downloaded else "present"
            return Gathered(source, state, mirror / _place(source) if mirror and copied else path)
        except StokerError as error:
            return Gathered(source, "failed", error=error)
        except OSError as error:
            return Gathered(source, "failed", error=StokerError(str(error.strerror), file=error.filename))

    with ThreadPoolExecutor(AT_ONCE) as pool, Fetcher(settings, warn) as fetcher:
        fetcher.expect(sources)
        for future in as_completed([pool.submit(get, source) for source in sources]):
            yield future.result()


def _place(source: Source) -> str:
    """A patch may be named by a path that starts at its recipe, or at the root."""
    try:
        return layout.home(layout.with_plain_name(source))
    except InputError:
        return layout.home(replace(source, filename=Path(source.filename).name))


def _copy(path: Path, target: Path) -> bool:
    with slot.claimed(target, threading.Event()) as partial:
        if target.is_file() and filecmp.cmp(path, target, shallow=False):
            return False
        shutil.copyfile(path, partial)
        if target.exists():
            slot.set_aside(target)
        slot.publish(partial, target)
    return True
