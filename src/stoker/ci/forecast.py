"""Say before a run which jobs the cache has, and why the others must run."""

from typing import Literal

from msgspec import Struct

from stoker.ci.assignment import Assignment
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.ingredients import IngredientKind, JobIngredients, differences, in_words
from stoker.ci.state.notes import LastPass
from stoker.errors import StokerError

SHOWN_REASONS = 4


class Forecast(Struct, frozen=True):
    name: str
    state: Literal["cached", "run", "maybe"]
    reason: str = ""


class Forecaster:
    """It leaves suppositions in its lookup, which is no good for a run afterwards."""

    def __init__(self, lookup: JobLookup) -> None:
        self.lookup = lookup
        self.notes = lookup.state.notes
        self._cached: set[str] = set()
        self._edits: dict[tuple[str, str], list[str]] = {}

    def of(self, assignment: Assignment) -> Forecast:
        """To be asked in the order of the jobs. One that must run is supposed to make what it made last."""
        job, last = assignment.job, self.notes.of(assignment.job.name)
        try:
            forecast, outputs = self._look_up(assignment, last)
        except StokerError as error:
            forecast, outputs = Forecast(job.name, "run", error.cause), None
        if forecast.state == "cached":
            self._cached.add(job.name)
        if outputs is None:
            outputs = last.outputs if last else {}
        self.lookup.surroundings.foreseen.update(outputs)
        self.lookup.files_changed(outputs)
        self.notes.suppose(job.name, LastPass(outputs=outputs, above=self.notes.above(job)))
        return forecast

    def _look_up(self, assignment: Assignment, last: LastPass | None) -> tuple[Forecast, dict[str, str] | None]:
        """With the outputs that it hands on, if they are known."""
        name = assignment.job.name
        if assignment.has_no_work:
            return Forecast(name, "cached", "no changed file concerns it"), {}
        if not assignment.use_cache:
            return Forecast(name, "run", "it is to run afresh" if assignment.job.cache else "it is never cached"), None
        ingredients = self.lookup.ingredients(assignment)
        hit, obstacle, _ = self.lookup.find(assignment, ingredients)
        if hit is None:
            changes = _shortened(self._changes(last.ingredients, ingredients)) if last and last.ingredients else ""
            reason = obstacle or changes or ("the cache lacks it" if last else "it has not passed here")
            return Forecast(name, "run", reason), None
        if unknown := [feeder for feeder in assignment.feeders if feeder not in self._cached]:
            return Forecast(name, "maybe", f"if the outputs of {' or '.join(unknown)} change"), hit.passed.handed_on
        return Forecast(name, "cached"), hit.passed.handed_on

    def _changes(self, before: JobIngredients, now: JobIngredients) -> list[str]:
        changed = {each.kind for each in set(before) ^ set(now)}
        edits = self._edited_inputs(before, now) if IngredientKind.INPUTS in changed else []
        told_better = [IngredientKind.INPUTS] if edits else []
        if IngredientKind.OUTPUTS in changed:
            told_better.append(IngredientKind.ALL_OUTPUTS)
        old, new = (in_words(each for each in side if each.kind not in told_better) for side in (before, now))
        return differences(old, new) + edits

    def _edited_inputs(self, before: JobIngredients, now: JobIngredients) -> list[str]:
        first, second = (
            next(each.value for each in side if each.kind is IngredientKind.INPUTS) for side in (before, now)
        )
        if (first, second) not in self._edits:
            old, new = map(self.lookup.state.listings.get, (first, second))
            self._edits[first, second] = differences(old, new) if old is not None and new is not None else []
        return self._edits[first, second]


def _shortened(changes: list[str]) -> str:
    more = f", and {len(changes) - SHOWN_REASONS} more" if len(changes) > SHOWN_REASONS else ""
    return ", ".join(changes[:SHOWN_REASONS]) + more
