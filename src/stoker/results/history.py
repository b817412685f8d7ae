"""Test history in SQLite.

Nearly every result is "passed at the first attempt", and runs repeat the same tests. So a run points to a roster, the
set of tests that it ran, which is stored once; only the other results have rows of their own.
"""

import hashlib
import os
import sqlite3
import sys
import time
import uuid
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec

from stoker.errors import InputError, StokerError
from stoker.results.model import Bound, NumericVerdict, Report, Result, Way
from stoker.results.redaction import without_secrets
from stoker.system.secrets import Secrets

VERSION = 1
APPLICATION_ID = int.from_bytes(b"stkr")
LOCK_WAIT_SECONDS = 300
_SCHEMA = """
CREATE TABLE tests (id INTEGER PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (project, name));
CREATE TABLE rosters (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, tests BLOB NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, project TEXT NOT NULL, revision TEXT NOT NULL,
    machine TEXT NOT NULL, recorded INTEGER NOT NULL, shape TEXT NOT NULL, roster INTEGER NOT NULL REFERENCES rosters);
CREATE INDEX runs_of_project ON runs (project, recorded);
CREATE TABLE details (
    run INTEGER NOT NULL REFERENCES runs, test INTEGER NOT NULL REFERENCES tests, detail BLOB NOT NULL,
    PRIMARY KEY (run, test)) WITHOUT ROWID
"""
Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class Detail(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A result other than one passing attempt."""

    attempts: Count
    failures: Count
    way: Way | None = None
    numeric: NumericVerdict | None = None
    bound: Bound | None = None

    def __post_init__(self) -> None:
        if self.failures > self.attempts or not self.attempts:
            raise ValueError("a result needs an attempt, and no more failures than attempts")


class RunFacts(msgspec.Struct, frozen=True):
    key: str  # a run with a key that is already recorded is not recorded again
    project: str
    revision: str
    machine: dict[str, str]
    recorded: Annotated[int, msgspec.Meta(ge=0, lt=2**62)]  # microseconds since 1970; orders the revisions
    # Where a runner does not name the tests that pass, runs of equal shape are taken to hold the same tests.
    shape: str = ""


class StoredRun(msgspec.Struct, frozen=True):
    facts: RunFacts
    passed: list[str]
    details: dict[str, Detail]


def record_report(
    path: str | PathLike[str],
    report: Report,
    *,
    project: str,
    revision: str,
    machine: Mapping[str, str],
    run_id: str | None = None,
) -> bool:
    """Add one run; False if it was there already. Without `run_id`, every call is a new run."""
    labels = Secrets().hide_in((project, revision, dict(machine)))
    with open_history(path, create=True) as history:
        return history.add([stored_run(without_secrets(report), *labels, run_id)]) == 1


def stored_run(
    report: Report, project: str, revision: str, machine: Mapping[str, str], run_id: str | None
) -> StoredRun:
    facts = dict(sorted(machine.items()))
    key = hashlib.sha256(msgspec.json.encode([project, revision, facts, run_id or uuid.uuid4().hex])).hexdigest()[:32]
    # A cached result is an old one replayed, and a test that did not build was not tried.
    ran = [
        test
        for test in report.tests
        if test.outcome in ("passed", "xpassed", "failed", "flaky") and not test.cached and test.way != "build"
    ]
    passed = [test.id for test in ran if test.attempts == 1 and not test.failed_attempts]
    details = {test.id: _detail(test) for test in ran if test.attempts > 1 or test.failed_attempts}
    counts = report.counts
    tried = counts["passed"] + counts["failed"] + counts["flaky"]
    names_all = not report.unnamed.get("passed")
    shape = f"{report.runner}:{tried}:{sum(counts.values())}:{'named' if names_all else 'unnamed'}"
    trusted = report.complete and not report.unnamed.get("failed") and not report.unnamed.get("flaky")
    run = RunFacts(key, project, revision, facts, time.time_ns() // 1000, shape if trusted else "")
    return StoredRun(run, passed, details)


def _detail(test: Result) -> Detail:
    verdict, bound = (test.numeric.verdict, test.numeric.bound) if test.numeric else (None, None)
    return Detail(test.attempts, test.failed_attempts, test.way, verdict, bound)


@contextmanager
def open_history(path: str | PathLike[str], *, create: bool = False) -> Iterator["History"]:
    """Holds one transaction. It uses a rollback journal, since a write-ahead log breaks on shared file systems."""
    file = Path(path)
    if file.is_dir():
        raise InputError("the test history must be a file, and this is a folder", file=path)
    if create:
        _create(file)
    elif not file.exists():
        raise InputError("there is no test history here", file=path, hint="`stoker tests record` starts one")
    try:
        with closing(sqlite3.connect(file, timeout=LOCK_WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if create else "BEGIN")
            _prepare(database, file)
            yield History(database)
            database.execute("COMMIT" if create else "ROLLBACK")
    except sqlite3.OperationalError as error:
        hint = "to share it, let the group write to it and its folder" if "readonly" in str(error) else None
        raise StokerError(f"cannot use the test history: {error}", file=path, hint=hint) from None
    except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"this is no test history, or a damaged one: {error}", file=path) from None


def _create(file: Path) -> None:
    """SQLite would let only its owner write, whatever the umask. Its journal gets the same rights as the file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError, PermissionError):
        file.resolve().touch(exist_ok=False)
        folder = file.parent.stat()
        if folder.st_mode & 0o022 == 0o020:  # a group's folder, which may lack the set-group-ID bit
            os.chown(file, -1, folder.st_gid)


def _prepare(database: sqlite3.Connection, file: Path) -> None:
    (owner,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if owner == APPLICATION_ID and version > VERSION:
        cause = f"the history has version {version}; this stoker reads {VERSION}"
        raise InputError(cause, file=file, hint="upgrade stoker")
    if owner == APPLICATION_ID:
        return
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError("this database belongs to another program", file=file)
    for statement in (*_SCHEMA.split(";"), f"PRAGMA application_id={APPLICATION_ID}", f"PRAGMA user_version={VERSION}"):
        database.execute(statement)


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._numbers: dict[str, dict[str, int]] = {}

    def add(self, runs: Iterable[StoredRun]) -> int:
        """Gives the number of runs that were new."""
        return sum(map(self._add, runs))

    def _add(self, run: StoredRun) -> bool:
        execute, facts = self._database.execute, run.facts
        if execute("SELECT 1 FROM runs WHERE key = ?", [facts.key]).fetchone():
            return False
        names = [*run.passed, *run.details]
        numbers = self._number(facts.project, names)
        roster = self._roster(sorted({numbers[name] for name in names}))
        machine = msgspec.json.encode(facts.machine, order="sorted").decode()
        row = [facts.key, facts.project, facts.revision, machine, facts.recorded, facts.shape, roster]
        number = execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        rows = ((number, numbers[name], msgspec.json.encode(detail)) for name, detail in run.details.items())
        self._database.executemany("INSERT INTO details VALUES (?, ?, ?)", rows)
        return True

    def _number(self, project: str, names: list[str]) -> dict[str, int]:
        if project not in self._numbers:
            self._numbers[project] = {name: number for number, name in self.names(project).items()}
        numbers = self._numbers[project]
        (last,) = self._database.execute("SELECT coalesce(max(id), 0) FROM tests").fetchone()
        new = {name: n for n, name in enumerate(sorted(set(names) - numbers.keys()), last + 1)}
        self._database.executemany(
            "INSERT INTO tests VALUES (?, ?, ?)", ((n, project, name) for name, n in new.items())
        )
        numbers.update(new)
        return numbers

    def _roster(self, tests: list[int]) -> int:
        packed = _little_endian(array("I", tests)).tobytes()
        digest = hashlib.sha256(packed).digest()
        known = self._database.execute("SELECT id FROM rosters WHERE digest = ?", [digest]).fetchone()
        if known:
            return int(known[0])
        row = [digest, zlib.compress(packed, 1)]
        return self._database.execute("INSERT INTO rosters VALUES (NULL, ?, ?)", row).lastrowid or 0

    def projects(self) -> list[str]:
        return [project for (project,) in self._database.execute("SELECT DISTINCT project FROM runs ORDER BY 1")]

    def names(self, project: str) -> dict[int, str]:
        return dict(self._database.execute("SELECT id, name FROM tests WHERE project = ? ORDER BY name", [project]))

    def runs(self, project: str, since: int = 0) -> Iterator[tuple[int, int, RunFacts]]:
        """(run, roster, facts), in the order of recording."""
        columns = "id, roster, key, revision, machine, recorded, shape"
        query = f"SELECT {columns} FROM runs WHERE project = ? AND recorded >= ? ORDER BY recorded, id"
        rows = self._database.execute(query, [project, since])
        for run, roster, key, revision, machine, recorded, shape in rows.fetchall():
            yield run, roster, RunFacts(key, project, revision, msgspec.json.decode(machine), recorded, shape)

    def roster(self, roster: int) -> "array[int]":
        row = self._database.execute("SELECT tests FROM rosters WHERE id = ?", [roster]).fetchone()
        if row is None:
            raise sqlite3.DatabaseError("a run has lost its list of tests")
        return _little_endian(array("I", zlib.decompress(row[0])))

    def details(self, run: int) -> Iterator[tuple[int, Detail]]:
        decode = msgspec.json.Decoder(Detail).decode
        rows = self._database.execute("SELECT test, detail FROM details WHERE run = ?", [run])
        return ((test, decode(detail)) for test, detail in rows)

    def stored_runs(self, project: str, since: int = 0) -> Iterator[StoredRun]:
        names = self.names(project)
        for run, roster, facts in self.runs(project, since):
            details = dict(self.details(run))
            passed = [names[test] for test in self.roster(roster) if test not in details]
            yield StoredRun(facts, passed, {names[test]: detail for test, detail in details.items()})


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
