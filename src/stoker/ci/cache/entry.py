"""The record of a job that passed."""

from datetime import date
from typing import Any

from msgspec import Struct

from stoker.ci.assignment import Assignment
from stoker.ci.ingredients import digest
from stoker.ci.state.footprint import Footprint
from stoker.store.cache.entry import JOBS


class Archive(Struct, frozen=True):
    sha256: str
    size: int
    members: int
    unpacked_size: int


class Passed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    job: str
    key: str  # the name of its record
    outputs: dict[str, str] = {}  # paths with their digests
    reports: dict[str, str] = {}
    linked: dict[str, str] = {}  # among or behind its outputs, but not made by it; these must be there, and stay there
    private: tuple[str, ...] = ()  # the files that it closed to other users
    footprint: Footprint = Footprint()
    policy: str = ""  # if it passed by accepted failures: the hash of the entries that held
    shard_plan: str = ""  # the digest of the plan that gave a shard its tests
    archive: Archive | None = None
    tests: dict[str, Any] | None = None
    warnings: tuple[str, ...] = ()
    stored: float = 0  # when
    seconds: float = 0  # that it took

    @property
    def files(self) -> dict[str, str]:
        return self.outputs | self.reports

    @property
    def handed_on(self) -> dict[str, str]:
        return self.outputs | self.linked

    @property
    def archive_path(self) -> str:
        assert self.archive
        return f"{JOBS}/{self.key}.{self.archive.sha256[:16]}.tar.zst"


class CachedJob(Struct, frozen=True):
    location: str
    passed: Passed


def record_path(key: str) -> str:
    return f"{JOBS}/{key}.json"


def policy_in_force(assignment: Assignment) -> str:
    from stoker.results.policy import read_policies

    projects = (None, assignment.test_project)
    entries = (entry for entry in read_policies(assignment.policies).entries if entry.project in projects)
    return digest([(entry.test, entry.machine) for entry in entries if entry.expires >= date.today()])
