"""What a cache holds, and keeping it within bounds."""

import hashlib
import re
import time
from collections.abc import Sequence

from msgspec import Struct

from stoker.store.cache.entry import (
    ARCHIVE_SUFFIX,
    INSTALLS,
    JOBS,
    RECORD_SUFFIX,
    CacheError,
    DamagedEntryError,
    Record,
)
from stoker.store.cache.places import CachePlace, CacheUnreachableError, Stored
from stoker.store.cache.reading import Signed, read_archive, read_record

_LONGEST_PUSH = 6 * 60 * 60  # an archive without a record may be that of a push under way
# Whatever else lies in these folders is somebody else's, or a later stoker's.
_OURS = re.compile(
    rf"(?:{INSTALLS}/(?:[^/]+/){{3}}[\w-]*|{JOBS}/(?:[0-9a-f]{{64}})?)(?:\.json|\.[0-9a-f]{{16}}\.(?:tar\.zst|part|draft~))"
)


class StoredEntry(Struct, frozen=True):
    """An entry, or a file that belongs to none."""

    files: tuple[Stored, ...]  # the record comes first
    signed: Signed[Record] | None = None
    problem: str = ""
    is_waste: bool = False

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def last_used(self) -> float:
        return self.files[0].modified

    @property
    def label(self) -> str:
        folder, _, name = self.files[0].path.partition("/")
        if folder == JOBS and name.endswith(RECORD_SUFFIX):
            return f"job {name.removesuffix(RECORD_SUFFIX)[:12]}"
        return self.signed.record.module if self.signed else self.files[0].path


def holdings(place: CachePlace, *, check_hashes: bool = False) -> list[StoredEntry]:
    stored = {
        file.path: file for folder in (INSTALLS, JOBS) for file in place.listing(folder) if _OURS.fullmatch(file.path)
    }
    archives: dict[str, list[Stored]] = {}
    for path, file in stored.items():
        if path.endswith(ARCHIVE_SUFFIX):
            archives.setdefault(path.removesuffix(ARCHIVE_SUFFIX).rpartition(".")[0] + RECORD_SUFFIX, []).append(file)
    found = [
        (_job if path.startswith(JOBS) else _install)(place, file, archives.get(path, []), check_hashes)
        for path, file in stored.items()
        if path.endswith(RECORD_SUFFIX)
    ]
    claimed = {file.path for holding in found for file in holding.files}
    for path, file in stored.items():
        if path not in claimed and time.time() - file.modified > _LONGEST_PUSH:
            found.append(StoredEntry((file,), problem="left by a push that did not finish", is_waste=True))
    return sorted(found, key=lambda holding: holding.label.lower())


def to_prune(found: Sequence[StoredEntry], max_size: int | None, max_age: float | None) -> list[StoredEntry]:
    """What is damaged, what is too old, and what finds no room once the more recently used have had theirs."""
    doomed, total = [], 0
    for holding in sorted(found, key=lambda holding: holding.last_used, reverse=True):
        is_dead = holding.is_waste or (max_age is not None and time.time() - holding.last_used > max_age)
        if is_dead or (max_size is not None and total + holding.size > max_size):
            doomed.append(holding)
        else:
            total += holding.size
    return doomed


def delete(place: CachePlace, holding: StoredEntry) -> None:
    for file in holding.files:
        place.delete(file.path)


def _install(place: CachePlace, file: Stored, archives: list[Stored], check_hashes: bool) -> StoredEntry:
    signed = None
    try:
        if (signed := read_record(place, file.path)) is None:
            raise CacheError("it was deleted a moment ago")
        own = [archive for archive in archives if archive.path == signed.record.archive_path]
        if check_hashes or [archive.size for archive in own] != [signed.record.size]:
            read_archive(place, signed.record.archive_path, signed.record.size, signed.record.sha256)
        return StoredEntry((file, *own), signed)
    except CacheUnreachableError:
        raise
    except CacheError as error:
        return StoredEntry((file, *archives), signed, error.cause, is_waste=isinstance(error, DamagedEntryError))


def _job(place: CachePlace, file: Stored, archives: list[Stored], check_hashes: bool) -> StoredEntry:
    """Its record is the pipeline's business. An archive's name holds the start of its hash."""
    for archive in archives if check_hashes else ():
        digest = hashlib.sha256()
        try:
            for chunk in place.read(archive.path):
                digest.update(chunk)
        except (PermissionError, FileNotFoundError) as error:
            return StoredEntry((file, *archives), problem=f"its archive can't be read: {error.strerror}")
        if not archive.path.endswith(digest.hexdigest()[:16] + ARCHIVE_SUFFIX):
            return StoredEntry((file, *archives), problem="its archive does not match its SHA-256", is_waste=True)
    return StoredEntry((file, *archives))
