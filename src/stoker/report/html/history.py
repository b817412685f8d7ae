"""The tests that failed or were flaky in a run, each with how its latest runs went."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from stoker.errors import StokerError
from stoker.results.history import Detail, History, RunFacts, open_history
from stoker.schedule.record import RunRecord

SHOWN_RUNS, SHOWN_TESTS = 30, 500


class PastRun(Struct, frozen=True):
    result: str  # passed, flaky or failed
    about: str


class NotableTest(Struct, frozen=True):
    id: str
    task: str
    project: str
    status: str  # in this run: failed, or why its failure was let pass
    reason: str
    verdict: str
    evidence: str
    runs: list[PastRun]  # the oldest first


def notable_tests(record: RunRecord, history: Path | None) -> list[NotableTest]:
    """Failures first. Only the first `SHOWN_TESTS` get their runs, and none without a history that can be read."""
    found = (test for task, outcome in record.outcomes.items() for test in _tests(task, outcome.tests or {}))
    tests = sorted(found, key=lambda test: test.status != "failed")
    projects: dict[str, list[NotableTest]] = {}
    for test in tests[:SHOWN_TESTS]:
        projects.setdefault(test.project, []).append(test)
    if history and tests:
        with suppress(StokerError, OSError), open_history(history) as opened:
            for project, its_tests in projects.items():
                _add_runs(opened, project, its_tests)
    return tests


def _tests(task: str, summary: dict[str, Any]) -> Iterator[NotableTest]:
    verdicts = {each["id"]: (each["verdict"], each["evidence"]) for each in summary.get("verdicts", ())}
    statuses = dict.fromkeys(summary.get("failed", ()), ("failed", ""))
    statuses |= {each["test"]: (each["status"], each["reason"]) for each in summary.get("excused", ())}
    for name, status in statuses.items():
        yield NotableTest(name, task, summary["project"], *status, *verdicts.get(name, ("", "")), [])


def _add_runs(history: History, project: str, tests: Collection[NotableTest]) -> None:
    numbers = {name: number for number, name in history.names(project).items()}
    wanted = {numbers[test.id] for test in tests if test.id in numbers}
    runs = list(history.runs(project))[-SHOWN_RUNS:]
    rosters = {roster: wanted.intersection(history.roster(roster)) for roster in {roster for _, roster, _ in runs}}
    details = {run: dict(history.details(run)) for run, _, _ in runs}
    for test in tests:
        number = numbers.get(test.id, -1)
        shapes = {facts.shape.rpartition(":")[0] for _, roster, facts in runs if number in rosters[roster]}
        for run, roster, facts in runs:
            # A runner that names only failures has passed the test in any run of the same shape.
            shape, _, naming = facts.shape.rpartition(":")
            if number in rosters[roster] or (naming == "unnamed" and shape in shapes):
                test.runs.append(_past_run(facts, details[run].get(number)))


def _past_run(facts: RunFacts, detail: Detail | None) -> PastRun:
    result = (
        "passed" if not (detail and detail.failures) else "failed" if detail.failures == detail.attempts else "flaky"
    )
    day = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(facts.recorded / 1e6))
    machine = [f"{key}={value}" for key, value in facts.machine.items()]
    return PastRun(result, ", ".join([f"{result} on {day}", f"revision {facts.revision}", *machine]))
