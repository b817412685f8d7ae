"""Read and write the records and archives of jobs.

One key can have several records, as with two compilers. They lie in numbered slots, so that no cache has to be listed.
"""

import hashlib
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from stoker.ci.cache.entry import Archive, CachedJob, Passed, record_path
from stoker.ci.ingredients import digest
from stoker.ci.state.folder import state_dir
from stoker.errors import StokerError
from stoker.settings import Settings
from stoker.store.cache.caches import Caches
from stoker.store.cache.entry import CacheError, DamagedEntryError
from stoker.store.cache.places import CachePlace, CacheUnreachableError
from stoker.store.cache.reading import read_archive, read_signed, write_signed

SLOTS = 8
MAX_RECORD_BYTES = 64 * 2**20


def slots_of(key: str) -> Iterator[str]:
    yield key
    yield from (digest((key, number)) for number in range(1, SLOTS))


class JobCache:
    """Reads all the caches of the settings in order, and writes to the first. With none, the user's own serves."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self.settings = settings
        self.warn = warn
        self._caches = Caches(settings, default=[str(settings.index_dir)])

    def records(self, job: str, key: str) -> Iterator[CachedJob]:
        for location, place in list(self._caches.places.items()):
            for slot in slots_of(key):
                try:
                    if (passed := self._read(place, slot)) is None:
                        break
                    yield CachedJob(location, passed)
                except (StokerError, OSError) as error:
                    self.warn(f"a cache entry of {job} is no use: {error}")
                    if isinstance(error, CacheUnreachableError):
                        self._caches.drop(location)
                    if isinstance(error, CacheUnreachableError | OSError):
                        break

    def _read(self, place: CachePlace, slot: str) -> Passed | None:
        if (signed := read_signed(place, record_path(slot), Passed, MAX_RECORD_BYTES)) is None:
            return None
        passed, shown = signed.record, f"{place.shown}/{record_path(slot)}"
        self._caches.check_signer(signed, shown)
        if passed.key != slot or bool(passed.files) != bool(passed.archive):
            raise DamagedEntryError("the cache entry is damaged: it describes another run", file=shown)
        return passed

    def is_remote(self, hit: CachedJob) -> bool:
        return self._caches.places[hit.location].is_remote

    def mark_used(self, hit: CachedJob) -> None:
        self._caches.places[hit.location].mark_used(record_path(hit.passed.key))

    def unpack(self, hit: CachedJob, into: Path) -> None:
        from stoker.store.cache.archive import Packed, unpack

        archive = hit.passed.archive
        assert archive
        with tempfile.TemporaryFile(dir=into) as packed:
            place = self._caches.places[hit.location]
            read_archive(place, hit.passed.archive_path, archive.size, archive.sha256, packed)
            packed.seek(0)
            unpack(packed, into, Packed(archive.members, archive.unpacked_size))

    def store(
        self, passed: Passed, root: Path, supersedes: Callable[[Passed], bool], confirm: Callable[[], None]
    ) -> None:
        """`confirm` is called once the files are packed, and raises if they were not what the record says."""
        place = next(iter(self._caches.places.values()), None)
        if place is None or (place.is_remote and not self.settings.signing_key):
            return  # as for a fork's pull request, which may read the cache but has no key
        *slots, last = self._slots_to_write(place, passed.key, supersedes)
        for slot in slots:
            with suppress(PermissionError):  # it is a colleague's, in a sticky folder
                self._write(place, replace(passed, key=slot), root, confirm)
                return
        self._write(place, replace(passed, key=last), root, confirm)

    def _slots_to_write(self, place: CachePlace, key: str, supersedes: Callable[[Passed], bool]) -> list[str]:
        """The best first: one that would be found instead, then a free one, then the oldest."""
        useless, ages = [], {}
        for slot in slots_of(key):
            try:
                other = self._read(place, slot)
            except CacheUnreachableError:
                raise
            except CacheError:
                useless.append(slot)
                continue
            if other is None:
                return [*useless, slot]
            if supersedes(other):
                useless.append(slot)
            else:
                ages[slot] = other.stored
        return useless + sorted(ages, key=ages.__getitem__)

    def _write(self, place: CachePlace, passed: Passed, root: Path, confirm: Callable[[], None]) -> None:
        signer = None
        if self.settings.signing_key:
            from stoker.store.cache.keys import SigningKey

            signer = SigningKey(self.settings.signing_key)
        if passed.files:
            passed = _store_files(place, passed, root, confirm)
        write_signed(place, record_path(passed.key), replace(passed, stored=time.time()), signer)


def _store_files(place: CachePlace, passed: Passed, root: Path, confirm: Callable[[], None]) -> Passed:
    from stoker.store.cache.archive import pack

    folders = {str(folder) for path in passed.files for folder in PurePosixPath(path).parents[:-1]}
    with tempfile.TemporaryFile(dir=state_dir(root)) as packed:
        members, unpacked_size = pack(root, [*sorted(folders), *passed.files], packed)
        confirm()
        size = packed.tell()
        packed.seek(0)
        archive = Archive(hashlib.file_digest(packed, "sha256").hexdigest(), size, members, unpacked_size)
        passed = replace(passed, archive=archive)
        packed.seek(0)
        place.write(passed.archive_path, packed)
    return passed
