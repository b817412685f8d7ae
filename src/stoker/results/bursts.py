"""Spells of failure that ended. Many of them are flakiness, and their lengths tell what a new one is worth."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby

from stoker.results.evidence import Cell, Facts
from stoker.results.proof import RUNS_IN_SEVERAL_PLACES
from stoker.results.rates import chance_of_streak

FLIPS = 4  # spells that make a test flaky; one that reruns or its length confirmed counts half
CHANCE_OF_A_BURST = 0.005


def spells(cells: Sequence[Cell]) -> list[list[Cell]]:
    """Revisions in a row that only failed on a kind of machine, after a pass there and before another."""
    found: list[list[Cell]] = []
    under_way: dict[Facts, list[Cell]] = {}
    for cell in cells:
        if cell.passes:
            found += filter(None, [under_way.get(cell.machine)])
            under_way[cell.machine] = []
        elif cell.machine in under_way:
            under_way[cell.machine].append(cell)
    return found


def blamed_spells(cells: Sequence[Cell]) -> list[list[Cell]]:
    """Revisions in a row that only failed on a kind of machine, where a change is known to be the cause."""
    by_machine: defaultdict[Facts, list[Cell]] = defaultdict(list)
    for cell in cells if any(cell.is_blamed for cell in cells) else ():
        by_machine[cell.machine].append(cell)
    runs = (groupby(own, key=lambda cell: cell.passes) for own in by_machine.values())
    failing = (list(spell) for passes, spell in chain.from_iterable(runs) if not passes)
    return [spell for spell in failing if any(cell.is_blamed for cell in spell)]


def keeps_flipping(cells: Sequence[Cell], revisions: Sequence[str]) -> bool:
    """Edits that are not committed do not count: breaking and mending a test is how people work."""
    committed = [cell for cell in cells if "+" not in revisions[cell.revision]]
    by_start: defaultdict[int, list[Cell]] = defaultdict(list)  # one fault shows on all machines at once
    for spell in spells(committed):
        by_start[spell[0].revision] += spell
    return sum(0.5 if _is_confirmed(spell) else 1 for spell in by_start.values()) >= FLIPS


def _is_confirmed(spell: Sequence[Cell]) -> bool:
    return sum(cell.failed_runs + cell.retries for cell in spell) >= RUNS_IN_SEVERAL_PLACES


def chance_of_burst(streak: Sequence[Cell], earlier: Sequence[Cell]) -> float:
    """That a spell, once begun, lasts this long. 0 for a test whose spells were all single failures."""
    ended = spells(earlier)
    lengths = [len(spell) for spell in ended]
    went_on = sum(lengths) - len(lengths)
    runs = sum(cell.failed_runs for cell in streak)
    return (
        chance_of_streak(runs - 1, went_on, sum(lengths))
        if runs and (went_on or any(map(_is_confirmed, ended)))
        else 0.0
    )


def is_like_a_burst(streak: Sequence[Cell], earlier: Sequence[Cell]) -> bool:
    return chance_of_burst(streak, earlier) > CHANCE_OF_A_BURST
