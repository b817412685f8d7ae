"""A pipeline as data, with every matrix expanded."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

SHARD_VARIABLE, SHARD_COUNT_VARIABLE = "MATRIX_SHARD", "SHARD_COUNT"
MOST_OVERTIME = 60


class Shard(Struct, frozen=True):
    suite: str  # the name that the job has without shards: "test (cpu)"
    index: int  # from 1
    count: int


class GitHubSettings(Struct, frozen=True):
    """The table `github`, of the pipeline or of a job."""

    runner: tuple[str, ...] = ()  # labels
    container: dict[str, str] = {}
    setup: tuple[dict[str, Any], ...] = ()  # steps of a workflow
    artifacts: tuple[str, ...] = ()  # patterns of the files to upload after a failure


class Job(Struct, frozen=True, kw_only=True):
    name: str  # as in "test (cpu)"
    group: str  # the name of its table: "test"
    line: int = 0
    run: str = ""
    needs: tuple[str, ...] = ()
    env: dict[str, str] = {}  # with the MATRIX_ variables
    fail_fast: bool = False
    allow_failure: bool = False
    github: GitHubSettings = GitHubSettings()

    inputs: tuple[str, ...] | None = None  # None: every file that git does not ignore
    outputs: tuple[str, ...] = ()
    incremental: bool = False  # its earlier outputs stay for it to build on
    changed: tuple[str, ...] | None = None
    key_env: tuple[str, ...] = ()
    key_commands: tuple[str, ...] = ()
    cache: bool = True
    watch: bool = True  # see which programs and files it uses; or else suppose that it uses all

    recipes: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()

    reports: tuple[str, ...] = ()
    tests: bool = False
    reruns: int | None = None
    rerun: str = ""  # a script that runs the tests which are its arguments
    test_timeout: float | None = None
    shard: Shard | None = None

    timeout: float | None = None
    cores: int = 1  # of each process
    memory: int = 0
    gpus: int = 0
    processes: int = 1
    nodes: int = 1
    alone: bool = False

    @property
    def products(self) -> tuple[str, ...]:
        """Patterns of the files that it leaves, which a cache hit restores."""
        return (*self.outputs, *self.reports)

    @property
    def suite(self) -> str:
        return self.shard.suite if self.shard else self.name

    @property
    def splits_itself(self) -> bool:
        """A script that asks how many shards there are chooses its own tests."""
        return re.search(rf"\$\{{?{SHARD_COUNT_VARIABLE}\b", self.run) is not None

    @property
    def overtime(self) -> float:
        """What the remaining tests get, if one of them has hung until the `timeout`."""
        return min(self.timeout or 0, MOST_OVERTIME) if self.tests and self.processes == 1 else 0


class ShardPlan(Struct, frozen=True):
    placed: dict[str, int]  # the shard of each test whose time is known; the others go by their names
    first: tuple[str, ...]  # the recent failures
    shards: tuple[Job, ...]
    digest: str  # of `placed`


class Pipeline(Struct, frozen=True):
    file: Path
    name: str
    jobs: dict[str, Job]  # each after those that it needs
    test_policy: Path | None = None
    test_times: Path | None = None
    github: GitHubSettings = GitHubSettings()

    @property
    def root(self) -> Path:
        return self.file.parent

    def with_needs(self, names: set[str]) -> list[Job]:
        """These jobs and all that they need, in order."""
        wanted = set(names)
        for job in reversed(self.jobs.values()):
            if job.name in wanted:
                wanted.update(job.needs)
        return [job for job in self.jobs.values() if job.name in wanted]
