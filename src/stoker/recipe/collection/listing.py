"""The names of all files below a folder, kept between runs for as long as no folder's time changes."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stoker.recipe.collection.cache import Cache, changed_at, stamp_of

SKIPPED = (".git", ".svn", "__archive__", "__pycache__")


class _StoredListing(msgspec.Struct, array_like=True):
    folders: bytes  # joined by NUL
    times: list[int]
    names: bytes  # joined by a slash within a folder, and by NUL between folders


def files_below(top: str, index_dir: Path | None) -> Iterator[tuple[str, list[str]]]:
    """Each folder with the names of its files. Links to folders are followed."""
    cache = Cache(index_dir, "files")
    data = cache.data(top, stamp_of())
    listing = msgspec.msgpack.decode(data, type=_StoredListing) if data else None
    if listing is None or list(map(changed_at, listing.folders.split(b"\0"))) != listing.times:
        found = list(_walk(top))
        folders, names = ("\0".join(column) for column in ([f for f, _ in found], ["/".join(n) for _, n in found]))
        listing = _StoredListing(os.fsencode(folders), [changed_at(folder) for folder, _ in found], os.fsencode(names))
        if found and all(stamp_of(folder) for folder, _ in found):  # none changed during the walk, or just before
            cache.put(top, stamp_of(), "", msgspec.msgpack.encode(listing))
    cache.save()
    columns = (os.fsdecode(column).split("\0") for column in (listing.folders, listing.names))
    return ((folder, names.split("/")) for folder, names in zip(*columns, strict=True) if names)


def _walk(top: str) -> Iterator[tuple[str, list[str]]]:
    seen: set[str] = set()
    for folder, below, names in os.walk(top, followlinks=True):
        if os.path.islink(folder):
            if os.path.realpath(folder) in seen:
                below.clear()
                continue
            seen.add(os.path.realpath(folder))
        below[:] = [name for name in below if name not in SKIPPED]
        yield folder, names
