"""Jobs that passed, by key, with the files that they left. They share the binary cache's places, archives and keys."""

import hashlib
import io
import os
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec import Raw, Struct

from stoker.ci.assignment import Assignment
from stoker.ci.inputs.digests import Digests
from stoker.ci.inputs.keys import digest, key_of
from stoker.ci.inputs.project import state_dir
from stoker.errors import InputError, StokerError
from stoker.settings import Settings
from stoker.store import formats
from stoker.store.cache.entry import CacheError, DamagedEntryError, Envelope
from stoker.store.cache.places import CachePlace, CacheUnreachableError, place_for

FORMAT = 1
MAX_RECORD_BYTES = 64 * 2**20


class Archive(Struct, frozen=True):
    sha256: str
    size: int
    members: int
    unpacked_size: int


class Passed(Struct, frozen=True, kw_only=True):
    job: str
    key: str
    outputs: dict[str, str] = {}  # paths with their digests
    reports: dict[str, str] = {}
    linked: dict[str, str] = {}  # files that its outputs only lead to; they are not stored
    policy: str = ""  # if it passed by accepted failures: the hash of the entries that held
    archive: Archive | None = None
    tests: dict[str, Any] | None = None
    warnings: tuple[str, ...] = ()

    @property
    def files(self) -> dict[str, str]:
        return self.outputs | self.reports

    @property
    def handed_on(self) -> dict[str, str]:
        return self.outputs | self.linked

    @property
    def archive_path(self) -> str:
        assert self.archive
        return f"jobs/{self.key}.{self.archive.sha256[:16]}.tar.zst"


def policy_in_force(assignment: Assignment) -> str:
    from stoker.results.policy import read_policy

    file, project = assignment.settings.test_policy, assignment.test_project
    entries = (entry for entry in (read_policy(file).entries if file else ()) if entry.project in (None, project))
    return digest([(entry.test, entry.machine) for entry in entries if entry.expires >= date.today()])


class CachedJob(Struct, frozen=True):
    location: str
    passed: Passed


class JobCache:
    """Reads all the caches of the settings in order, and writes to the first. With none, the user's own serves."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self.settings = settings
        self.warn = warn
        places = {location: place_for(location) for location in settings.caches or [str(settings.index_dir)]}
        self._places = {name: place for name, place in places.items() if not (place.is_remote and settings.offline)}
        self._trusted: frozenset[str] = frozenset()
        if settings.trusted_keys:
            from stoker.store.cache.keys import trusted

            self._trusted = trusted(settings.trusted_keys)
        for place in self._places.values():
            if place.is_remote and not self._trusted:
                hint = "give --trusted-key the public key of whoever fills it"
                raise InputError(f"the remote cache {place.shown} needs a trusted key", hint=hint)

    def find(self, assignment: Assignment, ingredients: dict[str, str], digests: Digests) -> CachedJob | None:
        hit = self._find(assignment.job.name, key_of(ingredients))
        if hit is None or (hit.passed.policy and hit.passed.policy != policy_in_force(assignment)):
            return None
        return hit if all(digests.of(path) == content for path, content in hit.passed.linked.items()) else None

    def _find(self, job: str, key: str) -> CachedJob | None:
        for location, place in list(self._places.items()):
            try:
                if passed := self._read(place, key):
                    return CachedJob(location, passed)
            except (StokerError, OSError) as error:
                if isinstance(error, CacheUnreachableError):
                    del self._places[location]
                self.warn(f"{job} is run: {error}")
        return None

    def _read(self, place: CachePlace, key: str) -> Passed | None:
        path = f"jobs/{key}.json"
        shown, content = f"{place.shown}/{path}", io.BytesIO()
        try:
            _download(place, path, content, MAX_RECORD_BYTES)
        except FileNotFoundError:
            return None
        envelope = formats.decode(content.getvalue(), Envelope, FORMAT, shown)
        if self._trusted:
            from stoker.store.cache.keys import is_genuine

            signature = envelope.signature
            if not (signature and signature.key in self._trusted and is_genuine(signature, bytes(envelope.record))):
                raise CacheError("the cache entry is not signed by a trusted key", file=shown)
        try:
            passed = msgspec.json.decode(envelope.record, type=Passed)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedEntryError(f"the cache entry is damaged: {error}", file=shown) from None
        if passed.key != key or bool(passed.files) != bool(passed.archive):
            raise DamagedEntryError("the cache entry is damaged: it describes another run", file=shown)
        return passed

    def is_in_place(self, hit: CachedJob, digests: Digests) -> bool:
        self._places[hit.location].mark_used(f"jobs/{hit.passed.key}.json")
        return all(digests.of(path) == content for path, content in hit.passed.files.items())

    def restore(self, hit: CachedJob, digests: Digests) -> None:
        """Everything is checked aside first. Restored files get the present time, as if they had just been made."""
        from stoker.store.cache.archive import Packed, unpack

        place, passed, root = self._places[hit.location], hit.passed, digests.root
        assert passed.archive
        shown = f"{place.shown}/{passed.archive_path}"
        with tempfile.TemporaryDirectory(dir=state_dir(root)) as scratch, tempfile.TemporaryFile(dir=scratch) as packed:
            try:
                _download(place, passed.archive_path, packed, passed.archive.size)
            except FileNotFoundError:
                raise DamagedEntryError("the cache entry is damaged: its archive is missing", file=shown) from None
            packed.seek(0)
            if hashlib.file_digest(packed, "sha256").hexdigest() != passed.archive.sha256:
                raise DamagedEntryError("the cache entry is damaged: its archive does not match its hash", file=shown)
            packed.seek(0)
            unpack(packed, Path(scratch), Packed(passed.archive.members, passed.archive.unpacked_size))
            unpacked = Digests(Path(scratch), Path(os.devnull))
            for path, content in passed.files.items():
                if not _stays_inside(Path(scratch), path) or unpacked.of(path) != content:
                    raise DamagedEntryError(f"the cache entry is damaged: {path!r} is not as recorded", file=shown)
            _put_in_place(
                Path(scratch), root, [path for path in passed.files if digests.of(path) != passed.files[path]]
            )

    def store(self, passed: Passed, root: Path) -> None:
        place = next(iter(self._places.values()), None)
        if place is None or (place.is_remote and not self.settings.signing_key):
            return  # as for a fork's pull request, which may read the cache but has no key
        if passed.files:
            passed = self._store_files(place, passed, root)
        record, signature = msgspec.json.encode(passed), None
        if self.settings.signing_key:
            from stoker.store.cache.keys import SigningKey

            signature = SigningKey(self.settings.signing_key).sign(record)
        envelope = Envelope(format=FORMAT, record=Raw(record), signature=signature)
        place.write(f"jobs/{passed.key}.json", io.BytesIO(msgspec.json.encode(envelope)))

    def _store_files(self, place: CachePlace, passed: Passed, root: Path) -> Passed:
        from stoker.store.cache.archive import pack

        folders = {str(folder) for path in passed.files for folder in PurePosixPath(path).parents[:-1]}
        with tempfile.TemporaryFile(dir=state_dir(root)) as packed:
            members, unpacked_size = pack(root, [*sorted(folders), *passed.files], packed)
            size = packed.tell()
            packed.seek(0)
            archive = Archive(hashlib.file_digest(packed, "sha256").hexdigest(), size, members, unpacked_size)
            passed = msgspec.structs.replace(passed, archive=archive)
            packed.seek(0)
            place.write(passed.archive_path, packed)
        return passed


def _download(place: CachePlace, path: str, into: Any, limit: int) -> None:
    for chunk in place.read(path):
        if into.tell() + len(chunk) > limit:
            raise DamagedEntryError("the cache entry is damaged: it is too large", file=f"{place.shown}/{path}")
        into.write(chunk)


def _stays_inside(root: Path, path: str) -> bool:
    plain = not path.startswith("/") and not {"..", ".git"}.intersection(path.split("/"))
    return plain and (root / path).parent.resolve().is_relative_to(root.resolve())


def _put_in_place(unpacked: Path, root: Path, paths: list[str]) -> None:
    now = time.time_ns()  # the same for all, or make would take some for older than others
    for path in paths:
        if not _stays_inside(root, path):
            raise CacheError(f"{path} is not restored: a link leads it out of the project")
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        os.utime(unpacked / path, ns=(now, now), follow_symlinks=False)
        if (root / path).is_dir() and not (root / path).is_symlink():
            (root / path).rmdir()
        os.replace(unpacked / path, root / path)
