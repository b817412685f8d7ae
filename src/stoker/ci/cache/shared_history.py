"""The latest runs of each test job travel through the cache, so that a fresh checkout has a history."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from stoker.ci.assignment import project_of_tests
from stoker.ci.ingredients import digest
from stoker.ci.inputs import git
from stoker.ci.model import Job, Pipeline
from stoker.errors import StokerError
from stoker.results.history import History, StoredRun, open_history
from stoker.settings import Settings
from stoker.store.cache.caches import Caches
from stoker.store.cache.entry import CacheError, DamagedEntryError
from stoker.store.cache.places import CachePlace, CacheUnreachableError
from stoker.store.cache.reading import read_signed, write_signed
from stoker.store.permissions import site_umask

MOST_RUNS, MOST_BYTES = 100, 64 * 2**20  # of one job's record, unpacked
MOST_ORIGINS = 8  # of a clone of a clone
_REMOTE = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?([^/:]+)(?::\d+/|:/?|/)(.+?)(?:\.git)?/*")


class _HistoryRecord(Struct, frozen=True):
    key: str
    runs: bytes  # a list of `_PackedRun` in MessagePack, under zstd


class _PackedRun(Struct, frozen=True):
    key: str
    recorded: int
    run: Raw  # a `StoredRun`, which is decoded only if it is new


class SharedHistory:
    """It reads all the caches, and writes to the first. Trouble is a warning, since a run does not depend on it."""

    def __init__(self, pipeline: Pipeline, settings: Settings, warn: Callable[[str], None]) -> None:
        self._pipeline, self._settings, self._warn = pipeline, settings, warn
        self._caches = Caches(settings, default=[str(settings.index_dir)])

    def take(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            for location, place in list(self._caches.places.items()):
                try:
                    self._add(job, self._read(place, job))
                except (StokerError, OSError) as error:
                    self._complain(location, error)

    def give(self, jobs: Iterable[Job]) -> None:
        """Of two runs that write at once one is lost, until its checkout writes again."""
        location, place = next(iter(self._caches.places.items()), ("", None))
        file = self._settings.history
        if not (place and file and file.exists()) or (place.is_remote and not self._settings.signing_key):
            return
        for job in jobs:
            try:
                try:
                    theirs = self._read(place, job)
                    self._add(job, theirs)
                except CacheError as error:
                    if isinstance(error, CacheUnreachableError):
                        raise
                    theirs = []
                with open_history(file) as history:
                    self._write(place, job, self._joined(history, job, theirs))
            except PermissionError:  # a colleague's record in a sticky folder, or a cache that is only to be read
                continue
            except (StokerError, OSError) as error:
                self._complain(location, error)
                return

    def _complain(self, location: str, error: Exception) -> None:
        if isinstance(error, CacheUnreachableError):
            self._caches.drop(location)
        self._warn(f"the test history is not shared through the cache: {error}")

    @cached_property
    def _identity(self) -> tuple[str, str]:
        """Of the pipeline, in any clone. The name of its folder may differ, and a shallow clone has no first commit."""
        root = self._pipeline.root
        if not git.head(root):
            return str(root), self._pipeline.file.name
        return _repository(root), (git.ask(root, "rev-parse", "--show-prefix") or "") + self._pipeline.file.name

    def _key(self, job: Job) -> str:
        return digest((*map(os.fsencode, self._identity), job.name))

    def _read(self, place: CachePlace, job: Job) -> list[_PackedRun]:
        path = f"history/{self._key(job)}.json"
        if (signed := read_signed(place, path, _HistoryRecord, 2 * MOST_BYTES)) is None:
            return []
        import zstandard

        self._caches.check_signer(signed, f"{place.shown}/{path}")
        try:
            if signed.record.key != self._key(job):
                raise ValueError("it is that of another job")
            packed = zstandard.ZstdDecompressor().stream_reader(signed.record.runs).read(2 * MOST_BYTES)
            return msgspec.msgpack.decode(packed, type=list[_PackedRun])
        except (ValueError, zstandard.ZstdError, msgspec.DecodeError) as error:
            raise DamagedEntryError(f"its record is damaged: {error}", file=f"{place.shown}/{path}") from None

    def _add(self, job: Job, runs: list[_PackedRun]) -> None:
        if runs and (file := self._settings.history):
            project = project_of_tests(self._pipeline.name, job)
            with site_umask(self._settings), open_history(file, create=True) as history:
                try:
                    new = [
                        msgspec.msgpack.decode(each.run, type=StoredRun) for each in runs if not history.has(each.key)
                    ]
                except msgspec.DecodeError as error:
                    raise DamagedEntryError(f"a run in its record is damaged: {error}") from None
                history.add(replace(run, facts=replace(run.facts, project=project)) for run in new)

    def _joined(self, history: History, job: Job, theirs: list[_PackedRun]) -> list[_PackedRun]:
        """The latest runs of both, the oldest first."""
        project = project_of_tests(self._pipeline.name, job)
        known, names = {each.key: each for each in theirs}, history.names(project)
        latest: list[_PackedRun] = []
        size = 0
        for run, roster, facts in reversed([row for row in history.runs(project) if row[2].job in ("", job.name)]):
            packed = known.get(facts.key) or _PackedRun(
                facts.key, facts.recorded, Raw(msgspec.msgpack.encode(history.stored(run, roster, facts, names)))
            )
            size += len(packed.run)
            if len(latest) == MOST_RUNS or size > MOST_BYTES:
                break
            latest.append(packed)
        return latest[::-1]

    def _write(self, place: CachePlace, job: Job, runs: list[_PackedRun]) -> None:
        import zstandard

        signer = None
        if self._settings.signing_key:
            from stoker.store.cache.keys import SigningKey

            signer = SigningKey(self._settings.signing_key)
        if runs:
            long_memory = zstandard.ZstdCompressionParameters.from_level(1, window_log=26, enable_ldm=True)
            packed = zstandard.ZstdCompressor(compression_params=long_memory).compress(msgspec.msgpack.encode(runs))
            write_signed(place, f"history/{self._key(job)}.json", _HistoryRecord(self._key(job), packed), signer)


def _repository(folder: Path) -> str:
    """Origin's host and path, however they are spelt. A repository on this machine leads on to its own origin."""
    for _ in range(MOST_ORIGINS):
        url = (git.ask(folder, "config", "--local", "--get", "remote.origin.url") or "").strip().removeprefix("file://")
        if ":" in url and (remote := _REMOTE.fullmatch(url)):
            return f"{remote[1]}/{remote[2]}".lower()
        if not url:
            break
        if not (folder := (folder / url).resolve()).is_dir():
            return str(folder)
    return str((folder / (git.ask(folder, "rev-parse", "--git-common-dir") or "").strip("\n")).resolve())
