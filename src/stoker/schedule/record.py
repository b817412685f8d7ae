"""A whole run as data: what the reports are made from."""

from typing import Literal

from msgspec import Struct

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

    @property
    def ok(self) -> bool:
        return all(outcome.ok for outcome in self.outcomes.values())

    @property
    def words(self) -> dict[str, str]:
        """What its states are called, where that differs."""
        return {"passed": "built", "cached": "reused"} if self.kind == "build" else {}
