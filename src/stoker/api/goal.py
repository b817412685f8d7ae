"""What a build is for. `stoker eb` and pipelines each change a little of it."""

from pathlib import Path
from typing import TYPE_CHECKING

from stoker.phases import Phase
from stoker.plan.model import Plan
from stoker.report.style import listed
from stoker.schedule.record import Kind, RunRecord

if TYPE_CHECKING:
    from stoker.install.stack import StackWork
    from stoker.schedule.scheduler import Workload


class Goal:
    """The plain one: install what was named."""

    kind: Kind = "build"

    ends_despite_failures = False  # then a site's `end_hook` is called in place of its `fail_hook`
    replaced_later: tuple[str, ...] = ()  # installs that a following run rebuilds, so that this one may break them
    streamed: str | None = None  # the task whose output is shown as it comes
    time_limit: float | None = None  # seconds, after which a local run cancels all that is left

    def __init__(self, stop_before: Phase | None = None) -> None:
        self.stop_before = stop_before  # for the named recipes, which are then not installed

    def needs(self, plan: Plan) -> Plan:
        """The part of the plan that is to be carried out."""
        return plan

    def title(self, plan: Plan) -> str:
        return f"build of {listed([spec.module for spec in plan.steps if spec.requested], 1)}"

    def work(self, builds: "StackWork | None") -> "Workload | None":
        """All that runs: the builds, if there are any, and whatever waits for them."""
        return builds

    def logs(self) -> dict[str, Path]:
        """Those that the terminal follows."""
        return {}

    def introduce(self, record: RunRecord) -> RunRecord:
        """The record with what is known before anything runs."""
        return record

    def review(self, record: RunRecord, interrupted_by: int | None) -> tuple[RunRecord, int | None]:
        """The record as it is to be reported, and the signal that ended the run early, if any."""
        return record, interrupted_by
