"""A pipeline as data, with every matrix expanded."""

from pathlib import Path

from msgspec import Struct


class Job(Struct, frozen=True, kw_only=True):
    name: str  # as in "test (cpu)"
    group: str  # the name of its table: "test"
    line: int = 0
    run: str = ""
    needs: tuple[str, ...] = ()
    env: dict[str, str] = {}  # with the MATRIX_ variables
    fail_fast: bool = False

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


class Pipeline(Struct, frozen=True):
    file: Path
    name: str
    jobs: dict[str, Job]  # each after those that it needs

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
