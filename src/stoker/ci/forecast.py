"""Say before a run which jobs the cache has, and why the others must run."""

from typing import Literal

from msgspec import Struct

from stoker.ci.assignment import Assignment
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.cache.reasons import RunReasons
from stoker.ci.state.notes import LastPass
from stoker.errors import StokerError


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
        self._reasons = RunReasons(lookup.state)

    def of(self, assignment: Assignment) -> Forecast:
        """To be asked in the order of the jobs. One that must run is supposed to make what it made last."""
        job, last = assignment.job, self.notes.of(assignment.job.name)
        try:
            forecast, outputs = self._look_up(assignment)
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

    def _look_up(self, assignment: Assignment) -> tuple[Forecast, dict[str, str] | None]:
        """With the outputs that it hands on, if they are known."""
        name = assignment.job.name
        if assignment.has_no_work:
            return Forecast(name, "cached", "no changed file concerns it"), {}
        if not assignment.use_cache:
            return Forecast(name, "run", self._reasons.to_run(assignment)), None
        ingredients = self.lookup.ingredients(assignment)
        hit, obstacle, _ = self.lookup.find(assignment, ingredients)
        if hit is None:
            return Forecast(name, "run", self._reasons.to_run(assignment, ingredients, obstacle)), None
        if unknown := [feeder for feeder in assignment.feeders if feeder not in self._cached]:
            return Forecast(name, "maybe", f"if the outputs of {' or '.join(unknown)} change"), hit.passed.handed_on
        return Forecast(name, "cached"), hit.passed.handed_on
