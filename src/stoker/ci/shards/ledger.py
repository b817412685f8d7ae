"""What only the shards of a job together can tell."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.shards.planning import UnfinishedPlan, keep_unfinished, unfinished_file
from stoker.results.model import UNTRIED
from stoker.schedule.events import Outcome


class ShardLedger:
    def __init__(self, assignments: Mapping[str, Assignment]) -> None:
        self._assignments = assignments
        self._outcomes: dict[str, Outcome] = {}
        self.faults: dict[str, str] = {}  # by the shard that ended last

    def enter(self, name: str, outcome: Outcome) -> None:
        assignment = self._assignments.get(name)
        if not (assignment and (plan := assignment.shard_plan)):
            return
        self._outcomes[name] = outcome
        if not all(job.name in self._outcomes for job in plan.shards):
            return
        outcomes, suite = [self._outcomes[job.name] for job in plan.shards], assignment.job.suite
        with suppress(OSError):  # it only saves time
            if all(each.ok for each in outcomes):
                unfinished_file(assignment.root, suite).unlink()
            else:
                keep_unfinished(assignment.root, suite, UnfinishedPlan(assignment.revision, len(outcomes), plan.placed))
        if all(each.ok and each.tests for each in outcomes) and (fault := _fault(outcomes)):
            self.faults[name] = fault

    def fault_among(self, names: Iterable[str]) -> str | None:
        return next((f"{name} failed: {self.faults[name]}" for name in names if name in self.faults), None)


def audited(assignments: Mapping[str, Assignment], outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Where shards pass, but not as a whole, the one that ended last fails."""
    ledger = ShardLedger(assignments)
    for name, outcome in outcomes.items():
        ledger.enter(name, outcome)
    failed = {name: replace(outcomes[name], state="failed", cause=fault) for name, fault in ledger.faults.items()}
    return {**outcomes, **failed}


def _fault(outcomes: list[Outcome]) -> str | None:
    tests = [outcome.tests or {} for outcome in outcomes]
    if not any(count for each in tests for kind, count in each.get("counts", {}).items() if kind not in UNTRIED):
        return "no test ran in any of the shards"
    if len({each.get("shard", {}).get("list") for each in tests}) > 1:
        return (
            "the shards found different tests, so some may not have run\n"
            "  hint: give the tests names that hold no time, address or random number"
        )
    return None
