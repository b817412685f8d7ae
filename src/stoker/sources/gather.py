"""Fetch many sources at once, and lay them out as a mirror."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import InputError, StokerError
from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, slot, verify
from stoker.sources.fetch import Fetcher
from stoker.sources.fetched import Fetched, copy_verified
from stoker.sources.origin import Origin, origin_for, read_note

AT_ONCE = 8


class Gathered(Struct, frozen=True):
    source: Source
    state: Literal["fetched", "present", "failed"]
    path: Path | None = None
    error: StokerError | None = None


def gather(
    sources: Sequence[Source],
    settings: Settings,
    mirror: Path | None,
    warn: Callable[[str], None],
    env: Mapping[str, str] | None = None,
) -> Iterator[Gathered]:
    """Each outcome as it comes. One failure stops nothing. `env` is for git."""
    if mirror:
        mirror = mirror.absolute()
        if not slot.can_write(mirror / "file"):
            raise InputError("the mirror must be a folder that you can write to", file=mirror)
        settings = replace(settings, sources=(mirror, *settings.sources))

    def get(source: Source) -> Gathered:
        try:
            file = fetcher.fetch(source, env)
            if mirror and not file.path.is_relative_to(mirror):
                return _copy_into(mirror, source, fetcher.with_urls(source), file)
            return Gathered(source, "fetched" if file.path in fetcher.downloaded else "present", file.path)
        except StokerError as error:
            return Gathered(source, "failed", error=error)
        except OSError as error:
            return Gathered(source, "failed", error=StokerError(str(error.strerror), file=error.filename))

    with ThreadPoolExecutor(AT_ONCE) as pool, Fetcher(settings, warn) as fetcher:
        fetcher.expect(sources)
        for future in as_completed([pool.submit(get, source) for source in sources]):
            yield future.result()


def _copy_into(mirror: Path, source: Source, completed: Source, file: Fetched) -> Gathered:
    filed = _as_filed(completed)
    home, variant = mirror / layout.home(filed), mirror / layout.variant(filed)
    origin = origin_for(filed, file.sha256, read_note(file.path))
    with slot.claimed(home, threading.Event()) as partial:
        target = variant if variant.exists() or _holds_another(home, filed, origin) else home
        if target.is_file() and verify.digest(target, "sha256") == file.sha256:
            return Gathered(source, "present", target)
        slot.discard(partial)
        copy_verified(file, partial)
        if os.path.lexists(target):
            slot.set_aside(target, ".old")
        slot.publish(partial, target, origin)
    return Gathered(source, "fetched", target)


def _holds_another(home: Path, source: Source, ours: Origin) -> bool:
    if not home.is_file():
        return False
    note = read_note(home)
    if note is None or verify.is_pinned(source):
        return verify.digest(home, "sha256") != ours.sha256
    return (note.address, note.revision) != (ours.address, ours.revision)


def _as_filed(source: Source) -> Source:
    """A patch may be named by a path that starts at its recipe, or at the root."""
    source = layout.with_plain_name(source)
    return source if layout.stays_inside(source) else replace(source, filename=Path(source.filename).name)
