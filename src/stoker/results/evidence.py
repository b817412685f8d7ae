"""Gather a project's history into one table per test: its results by revision and by kind of machine."""

import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, groupby, starmap
from typing import NamedTuple

import msgspec

from stoker.results.history import Detail, History
from stoker.results.lineage import Ancestry, lineage
from stoker.results.naming import starts_of_its_tests

Facts = tuple[tuple[str, str], ...]


class Cell(msgspec.Struct, gc=False):
    """One test's results on one revision and one kind of machine."""

    revision: int  # its position in the lineage
    machine: Facts
    runs: int
    failed_runs: int  # runs in which no attempt passed
    trials: int
    failures: int  # of the trials
    retries: int = 0  # attempts that followed a failure, which are no independent trials
    is_blamed: bool = False  # an experiment has shown that the revision's change broke it

    @property
    def passes(self) -> bool:
        return self.runs > self.failed_runs


class Evidence(NamedTuple):
    cells: Sequence[Cell]  # in the order of revisions
    details: Sequence[tuple[int, Detail]]  # with their revisions, in order
    revisions: Sequence[str]


class Passes(NamedTuple):
    """All that there is to say of a test that always passed at its first attempt."""

    runs: int
    revisions: int


class _Runs:
    """A project's runs. A place, which is a revision and a kind of machine, is known by its number in their order."""

    def __init__(self, history: History, family: list[str], ancestry: Ancestry | None, same: dict[int, int]) -> None:
        rows = history.runs_of_all(family)
        self.revisions, self.aside = lineage([facts for _, _, facts in rows], ancestry)
        position = {revision: number for number, revision in enumerate(self.revisions)}
        rows = [row for row in rows if row[2].revision in position]
        self.latest = {roster: (facts.recorded, facts.project) for _, roster, facts in rows}
        where = [(position[facts.revision], tuple(sorted(facts.machine.items()))) for _, _, facts in rows]
        self.places = sorted(set(where))
        self.revision_of = [revision for revision, _ in self.places]
        numbers = {place: number for number, place in enumerate(self.places)}
        self.by_roster: defaultdict[int, list[int]] = defaultdict(list)
        self.shapes: defaultdict[int, set[str]] = defaultdict(set)
        self.unnamed: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)  # (roster, place)
        self.details: defaultdict[int, list[tuple[int, Detail]]] = defaultdict(list)  # by test
        for (run, roster, facts), place in zip(rows, map(numbers.__getitem__, where), strict=True):
            self.by_roster[roster].append(place)
            self.shapes[roster].add(facts.suite)
            if facts.names_only_failures:
                self.unnamed[facts.suite].append((roster, place))
            for test, detail in history.details(run):
                self.details[same.get(test, test)].append((place, detail))
        self.clean_cell = cache(lambda place, runs: Cell(*self.places[place], runs, 0, runs, 0))

    def places_of(self, rosters: tuple[int, ...]) -> list[int]:
        """One entry for each run of a test that is in these rosters."""
        places = list(chain.from_iterable(map(self.by_roster.__getitem__, rosters)))
        if self.unnamed:
            # A run that names only its failures has passed the test, if it has the shape of a run that held it.
            own, shapes = set(rosters), set().union(*map(self.shapes.__getitem__, rosters))
            places += [place for shape in shapes for roster, place in self.unnamed.get(shape, ()) if roster not in own]
        return places


def gather(
    history: History, family: list[str], ancestry: Ancestry | None
) -> Iterator[tuple[list[str], str, Evidence | Passes]]:
    """Tests with their latest project and the evidence on them. The work for tests of the same runs is done once."""
    names, same = _names(history, family)
    runs = _Runs(history, family, ancestry, same)
    for rosters, tests in _by_membership(history, runs, names, same).items():
        if not rosters:  # they ran only on other branches
            continue
        places, (_, project) = runs.places_of(rosters), max(map(runs.latest.__getitem__, rosters))
        if plain := [names[test] for test in tests if test not in runs.details]:
            yield plain, project, Passes(len(places), len(set(map(runs.revision_of.__getitem__, places))))
        if len(plain) < len(tests):
            counts = Counter(sorted(places))
            clean = dict(zip(counts, starmap(runs.clean_cell, counts.items()), strict=True))
            for test in filter(runs.details.__contains__, tests):
                evidence = _with_details(clean, runs.details[test], runs.revisions)
                yield [names[test]], project, _less_detours(evidence, runs.aside) if runs.aside else evidence


def _names(history: History, family: list[str]) -> tuple[dict[int, str], dict[int, int]]:
    """A test has a number in each project. Gives the names by the first of these, and that by the others."""
    if len(family) == 1:
        return history.names(family[0]), {}
    first: dict[str, int] = {}
    numbers = {n: first.setdefault(name, n) for project in family for n, name in history.names(project).items()}
    return {number: name for name, number in first.items()}, {n: one for n, one in numbers.items() if n != one}


def _less_detours(evidence: Evidence, aside: frozenset[int]) -> Evidence:
    """A merged branch's failures count only if they came along, and its passes only while the mainline passed too."""
    kept: list[Cell] = []
    failed_aside: list[Cell] = []
    is_failing = False
    for revision, group in groupby(evidence.cells, key=lambda cell: cell.revision):
        cells = list(group)
        passes = any(cell.passes for cell in cells)
        if revision not in aside:
            kept += cells if passes else failed_aside + cells
            failed_aside, is_failing = [], not passes
        elif not is_failing:
            kept += cells if passes else []
            failed_aside = [] if passes else failed_aside + cells
    revisions = {cell.revision for cell in kept or failed_aside}
    details = [(revision, detail) for revision, detail in evidence.details if revision in revisions]
    return evidence._replace(cells=kept or failed_aside, details=details)


def _by_membership(
    history: History, runs: _Runs, names: dict[int, str], same: dict[int, int]
) -> dict[tuple[int, ...], list[int]]:
    member_of: dict[int, list[int]] = {test: [] for test in names}
    member_of |= {test: member_of[first] for test, first in same.items()}
    for roster in runs.by_roster:
        for test in history.roster(roster):
            member_of[test].append(roster)
    # A file that could not be imported is named only then. It has passed wherever one of its tests ran.
    files = [test for test, details in runs.details.items() if any(each.way == "collection" for _, each in details)]
    by_name = sorted((name, test) for test, name in names.items()) if files else []
    for file in files:
        for start in starts_of_its_tests(names[file]):
            inside = by_name[bisect_left(by_name, (start,)) : bisect_left(by_name, (start + chr(sys.maxunicode),))]
            member_of[file] = sorted(set(member_of[file]).union(*(member_of[test] for _, test in inside)))
    groups: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for test in names:
        groups[tuple(member_of.pop(test))].append(test)
    return groups


def _with_details(clean: dict[int, Cell], details: list[tuple[int, Detail]], revisions: list[str]) -> Evidence:
    cells = clean.copy()
    for place, detail in details:
        cell = cells[place]
        if cell is clean[place]:
            cell = cells[place] = msgspec.structs.replace(cell)
        cell.is_blamed |= detail.is_blamed
        cell.failed_runs += detail.failures == detail.attempts
        if detail.attempts - detail.failures > 1:  # repeated on purpose: a rerun stops at its first pass
            cell.trials += detail.attempts - 1
            cell.failures += detail.failures
        else:
            cell.failures += detail.failures > 0
            cell.retries += detail.attempts - 1
    dated = sorted(((clean[place].revision, detail) for place, detail in details), key=lambda pair: pair[0])
    return Evidence(list(cells.values()), dated, revisions)


def describe(machine: Facts) -> str:
    return ", ".join(f"{key}={value}" for key, value in machine) or "a machine without facts"
