"""The tests that failed or were flaky in a run, each with its message, its blame and how its latest runs went."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.ci.inputs.ancestry import ancestry_of
from stoker.errors import StokerError
from stoker.results.blame import FailedTest
from stoker.results.history import open_history
from stoker.results.timeline import PastResult, past_results
from stoker.schedule.events import Outcome
from stoker.schedule.record import RunRecord

SHOWN_RUNS, TESTS_WITH_RUNS, SHOWN_TESTS = 30, 500, 5000
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
BLAMES = {  # the most urgent first
    "this-change": "broken by this change",
    "unknown": "cause unknown",
    "already-failing": "already failing",
    "flaky": "flaky",
}


class PastRun(Struct, frozen=True):
    result: str  # passed, flaky or failed
    about: str


class TestInTask(Struct, frozen=True):
    test: FailedTest
    task: str
    project: str
    status: str  # in this run: failed, or why its failure was let pass
    reason: str
    verdict: str
    evidence: str
    runs: list[PastRun]  # the oldest first


class NotableTest(Struct, frozen=True):
    id: str
    sightings: list[TestInTask]  # the most urgent first

    @property
    def chief(self) -> TestInTask:
        return self.sightings[0]

    def distinct(self, field: str) -> dict[str, list[str]]:
        """Each message or evidence, with the tasks that have it."""
        found: dict[str, list[str]] = {}
        first_like: dict[str, str] = {}
        for each in self.sightings:
            if text := getattr(each.test, field):
                found.setdefault(first_like.setdefault(ADDRESS.sub("", text), text), []).append(each.task)
        return found


def notable_tests(record: RunRecord, history: Path | None) -> list[NotableTest]:
    """One for each name, the most urgent first. None has runs without a history that can be read."""
    found = (each for task, outcome in record.outcomes.items() for each in _sightings(task, outcome))
    sightings = sorted(found, key=lambda each: (each.status != "failed", list(BLAMES).index(each.test.blame)))
    if history and sightings:
        with suppress(StokerError, OSError):
            _add_runs(history, sightings[:TESTS_WITH_RUNS], record.root)
    tests: dict[str, NotableTest] = {}
    for each in sightings:
        tests.setdefault(each.test.id, NotableTest(each.test.id, [])).sightings.append(each)
    return list(tests.values())


def _sightings(task: str, outcome: Outcome) -> Iterator[TestInTask]:
    summary, failures = outcome.tests or {}, {test.id: test for test in outcome.failures}
    verdicts = {each["id"]: (each["verdict"], each["evidence"]) for each in summary.get("verdicts", ())}
    statuses = dict.fromkeys(summary.get("failed", ()), ("failed", ""))
    statuses |= {name: ("flaky" if test.excused else "failed", "") for name, test in failures.items()}
    statuses |= {each["test"]: (each["status"], each["reason"]) for each in summary.get("excused", ())}
    for name, status in statuses.items():
        test = failures.get(name) or FailedTest(name)
        verdict, evidence = verdicts.get(name, ("", ""))
        if verdict == "undecided" and test.blame != "unknown":  # the experiment has answered its call for more runs
            verdict = evidence = ""
        yield TestInTask(test, task, summary.get("project", ""), *status, verdict, evidence, [])


def _add_runs(history: Path, sightings: Sequence[TestInTask], root: str) -> None:
    ancestry = ancestry_of(Path(root)) if root else None
    with open_history(history) as opened:
        for project in {each.project for each in sightings}:
            own = [each for each in sightings if each.project == project]
            results = past_results(opened, project, {each.test.id for each in own}, ancestry)
            for each in own:
                each.runs.extend(map(_past_run, results[each.test.id][-SHOWN_RUNS:]))


def _past_run(result: PastResult) -> PastRun:
    facts = result.facts
    day = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(facts.recorded / 1e6))
    commit = f"revision {facts.revision}" + (f" ({facts.origin.subject})" if facts.origin else "")
    machine = [f"{key}={value}" for key, value in facts.machine.items()]
    what = f"{result.standing}{' in an experiment' * facts.is_experiment} on {day}"
    return PastRun(result.standing, ", ".join([what, commit, *machine]))
