"""Which jobs of a pipeline share out one set of tests, so that a test keeps its history as it moves between them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import combinations, zip_longest

from stoker.results.history import History

MOST_JOBS = 200  # of a pipeline, since every two are compared


def families(history: History, projects: Iterable[str]) -> list[list[str]]:
    """The families that hold these projects. Most have one member."""
    wanted = list(projects)
    pipelines: defaultdict[str, list[str]] = defaultdict(list)
    for project in history.projects():
        pipeline, is_job, _ = project.rpartition(": ")
        pipelines[pipeline if is_job else f"\0{project}"].append(project)
    found = {project: [project] for project in wanted}
    for jobs in pipelines.values():
        if 1 < len(jobs) <= MOST_JOBS and not found.keys().isdisjoint(jobs):
            found |= _Kinship(history, jobs).families()
    return list({found[project][0]: found[project] for project in wanted}.values())


class _Kinship:
    """Two jobs are kin if tests have moved between them, and no revision ever had a test run in both."""

    def __init__(self, history: History, jobs: list[str]) -> None:
        self._history = history
        self._jobs = jobs
        self._names = cache(history.names)
        self._rosters = cache(self._rosters_by_revision)
        self._tests = cache(lambda job, roster: frozenset(map(self._names(job).__getitem__, history.roster(roster))))
        self._overlap = cache(self._ran_the_same_test)

    def families(self) -> dict[str, list[str]]:
        family = {job: [job] for job in self._jobs}
        # The most alike first, so that in a matrix of versions and shards each version stays apart.
        for one, other in sorted(combinations(self._jobs, 2), key=lambda pair: _difference(*pair)):
            if family[one] is family[other] or not self._may_be_kin(one, other):
                continue
            if not any(self._overlap(a, b) for a in family[one] for b in family[other]):
                joined = sorted(family[one] + family[other])
                family |= dict.fromkeys(joined, joined)
        return family

    def _may_be_kin(self, one: str, other: str) -> bool:
        ran_together = not self._rosters(one).keys().isdisjoint(self._rosters(other))
        return ran_together and self._history.share_a_test(one, other)

    def _rosters_by_revision(self, job: str) -> dict[str, set[int]]:
        rosters: defaultdict[str, set[int]] = defaultdict(set)
        for _, roster, facts in self._history.runs(job):
            if not facts.is_experiment:
                rosters[facts.revision].add(roster)
        return rosters

    def _ran_the_same_test(self, one: str, other: str) -> bool:
        ours, theirs = self._rosters(one), self._rosters(other)
        pairs = {(a, b) for revision in ours.keys() & theirs for a in ours[revision] for b in theirs[revision]}
        return any(not self._tests(one, a).isdisjoint(self._tests(other, b)) for a, b in pairs)


def _difference(one: str, other: str) -> int:
    return sum(a != b for a, b in zip_longest(*(re.split(r"[ ,()]+", name) for name in (one, other))))
