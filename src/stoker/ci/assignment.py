"""A job with all that was fixed for it as the run began; enough for a worker on any node."""

from pathlib import Path

from msgspec import Struct

from stoker.ci.inputs import keys
from stoker.ci.inputs.project import file_name, state_dir
from stoker.ci.model import Job
from stoker.ci.notes import read_note
from stoker.errors import StokerError
from stoker.settings import Settings


class Assignment(Struct, frozen=True, kw_only=True):
    job: Job
    pipeline_file: Path
    project: str
    settings: Settings
    ingredients: dict[str, str]  # all but those of the machine and of other jobs' outputs
    changed: tuple[bytes, ...]  # a path may be in any encoding
    feeders: tuple[tuple[str, bool], ...]
    modules: tuple[str, ...]
    use_cache: bool
    neighbours: tuple[str, ...] = ()  # jobs whose outputs or reports may lie among its own
    turn: str | None = None  # it does not run beside a job with the same
    shared_feeders: tuple[str, ...] = ()  # those whose outputs a job beside them may overwrite
    revision: str = ""
    gpus: tuple[str, ...] | None = None  # None: the batch system has set them

    @property
    def root(self) -> Path:
        return self.pipeline_file.parent

    @property
    def log(self) -> Path:
        return state_dir(self.root) / "logs" / f"{file_name(self.job.name)}.log"

    @property
    def test_project(self) -> str:
        return f"{self.project}: {self.job.name}"

    @property
    def has_no_work(self) -> bool:
        return self.job.changed is not None and not self.changed

    def all_ingredients(self, outputs: dict[str, dict[str, str]] | None = None) -> dict[str, str]:
        """`outputs` are by job. Without them, the needs must have run, and their notes are read."""
        outputs = self.fed() if outputs is None else outputs
        fed = {feeder: outputs[feeder[0]] for feeder in self.feeders}
        return {**self.ingredients, **keys.of_machine(self.job, self.root), **keys.of_needs(self.job, fed)}

    def fed(self) -> dict[str, dict[str, str]]:
        return {name: self._outputs_of(name) for name, _ in self.feeders}

    def _outputs_of(self, job: str) -> dict[str, str]:
        if (note := read_note(self.root, job)) is None:
            raise StokerError(f"the record of what {job} made is gone from {state_dir(self.root)}")
        return note.outputs
