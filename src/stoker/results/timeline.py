"""Questions to the history about the latest runs: how long tests take, which failed, and how each commit fared."""

from collections import defaultdict
from collections.abc import Collection
from statistics import median
from typing import Literal, NamedTuple

from stoker.results.families import families
from stoker.results.history import Detail, History, RunFacts
from stoker.results.lineage import Ancestry, lineage
from stoker.results.model import CommitOrigin

Standing = Literal["passed", "flaky", "failed"]
TIMES_PER_TEST = 5


class PastResult(NamedTuple):
    facts: RunFacts
    standing: Standing
    detail: Detail | None
    seconds: float | None


class JobTally(NamedTuple):
    """The latest run of a job on a revision."""

    facts: RunFacts
    tests: int  # that it named
    failed: list[str]
    flaky: list[str]


class CommitRow(NamedTuple):
    revision: str
    origin: CommitOrigin | None
    jobs: dict[str, JobTally]


def standing_of(detail: Detail | None) -> Standing:
    return "passed" if not (detail and detail.failures) else "failed" if detail.failures == detail.attempts else "flaky"


def runs_in_line(
    history: History, projects: Collection[str], ancestry: Ancestry | None
) -> list[tuple[int, int, RunFacts]]:
    """As `History.runs`, in the order of `lineage`, and without the runs of other branches."""
    rows = history.runs_of_all(projects)
    order = lineage([facts for _, _, facts in rows], ancestry).revisions
    position = {revision: number for number, revision in enumerate(order)}
    return sorted((row for row in rows if row[2].revision in position), key=lambda row: position[row[2].revision])


def durations(history: History, project: str, runs: int = 50) -> dict[str, float]:
    """Each test's seconds: the median of its latest times, on any branch."""
    times: defaultdict[str, list[float]] = defaultdict(list)
    (family,) = families(history, [project])
    names = {number: name for member in family for number, name in history.names(member).items()}
    for run, roster, _ in history.runs_of_all(family)[: -runs - 1 : -1]:
        for test, seconds in history.times(run, roster).items():
            times[names[test]].append(seconds)
    return {name: median(each[:TIMES_PER_TEST]) for name, each in times.items()}


def recent_failures(history: History, project: str, runs: int = 50) -> list[str]:
    """The tests that failed an attempt in the latest runs on any branch, the latest first."""
    (family,) = families(history, [project])
    names = {number: name for member in family for number, name in history.names(member).items()}
    latest = history.runs_of_all(family)[: -runs - 1 : -1]
    failed = (names[test] for run, _, _ in latest for test, detail in history.details(run) if detail.failures)
    return list(dict.fromkeys(failed))


def past_results(
    history: History, project: str, tests: Collection[str], ancestry: Ancestry | None = None, runs: int = 200
) -> dict[str, list[PastResult]]:
    """What the latest runs in line say of these tests, the oldest first."""
    (family,) = families(history, [project])
    rows = runs_in_line(history, family, ancestry)[-runs:]
    wanted = {number: name for member in family for number, name in history.names(member).items() if name in tests}
    held = {roster: wanted.keys() & history.roster(roster) for roster in {roster for _, roster, _ in rows}}
    by_shape: defaultdict[str, set[str]] = defaultdict(set)
    for _, roster, facts in rows:
        by_shape[facts.suite].update(wanted[test] for test in held[roster])
    results: dict[str, list[PastResult]] = {name: [] for name in tests}
    for run, roster, facts in rows:
        details, times = dict(history.details(run)), history.times(run, roster) if held[roster] else {}
        for test in held[roster]:
            detail = details.get(test)
            results[wanted[test]].append(PastResult(facts, standing_of(detail), detail, times.get(test)))
        if facts.names_only_failures:
            for name in by_shape[facts.suite].difference(wanted[test] for test in held[roster]):
                results[name].append(PastResult(facts, "passed", None, None))
    return results


def commits_by_jobs(
    history: History, projects: Collection[str], ancestry: Ancestry | None = None, limit: int = 50
) -> list[CommitRow]:
    """The latest revisions in line, the oldest first. A job that the cache answered has no run there."""
    latest: dict[str, dict[str, tuple[int, int, RunFacts]]] = {}
    for row in runs_in_line(history, projects, ancestry):
        if not (facts := row[2]).is_experiment:
            latest.setdefault(facts.revision, {})[facts.job or facts.project] = row
    names = {number: name for project in projects for number, name in history.names(project).items()}

    def tally(run: int, roster: int, facts: RunFacts) -> JobTally:
        standings = {names[test]: standing_of(detail) for test, detail in history.details(run)}
        failed, flaky = ([name for name, each in standings.items() if each == kind] for kind in ("failed", "flaky"))
        return JobTally(facts, len(history.roster(roster)), failed, flaky)

    return [
        CommitRow(revision, next(iter(jobs.values()))[2].origin, {job: tally(*row) for job, row in jobs.items()})
        for revision, jobs in list(latest.items())[-limit:]
    ]
