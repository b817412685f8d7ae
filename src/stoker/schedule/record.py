"""A whole run as data: what the reports are made from."""

from typing import Literal

from msgspec import Struct

from stoker.results.model import CommitOrigin
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task

Kind = Literal["build", "pipeline"]


class RunRecord(Struct, frozen=True, kw_only=True):
    kind: Kind
    title: str
    began: float  # seconds since 1970
    cores: int
    tasks: tuple[Task, ...]  # dependencies first
    outcomes: dict[str, Outcome] = {}  # in the order of finishing; a task that is still to finish has none
    root: str = ""  # of a pipeline: its folder, and what was checked out there
    revision: str = ""
    origin: CommitOrigin | None = None
    changed: dict[str, str] = {}  # in words, the inputs of each job that differ from the base

    @property
    def forgiven(self) -> set[str]:
        """The tasks that may fail and did, or were skipped."""
        ended = ((task.name, self.outcomes.get(task.name)) for task in self.tasks if task.may_fail)
        return {name for name, outcome in ended if outcome and outcome.state in ("failed", "skipped")}

    @property
    def ok(self) -> bool:
        return {name for name, outcome in self.outcomes.items() if not outcome.ok} <= self.forgiven

    @property
    def words(self) -> dict[str, str]:
        """What its states are called, where that differs."""
        return {"passed": "built", "cached": "reused"} if self.kind == "build" else {}
