"""Why a job must run, for the plan before a run and the page after it."""

from stoker.ci.assignment import Assignment
from stoker.ci.ingredients import IngredientKind, JobIngredients, differences, in_words
from stoker.ci.state.checkout import CheckoutState

SHOWN_REASONS = 4
NOT_IN_CACHE, NEVER_PASSED = "the cache lacks it", "it has not passed here"


class RunReasons:
    def __init__(self, state: CheckoutState) -> None:
        self._state = state
        self._edits: dict[tuple[str, str], list[str]] = {}

    def to_run(self, assignment: Assignment, ingredients: JobIngredients = (), obstacle: str = "") -> str:
        """`obstacle` is why an entry with the job's key does not hold."""
        if not assignment.use_cache:
            return "it is to run afresh" if assignment.job.cache else "it is never cached"
        last = self._state.notes.of(assignment.job.name)
        changes = _shortened(self._changes(last.ingredients, ingredients)) if last and last.ingredients else ""
        return obstacle or changes or (NOT_IN_CACHE if last else NEVER_PASSED)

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
            old, new = map(self._state.listings.get, (first, second))
            self._edits[first, second] = differences(old, new) if old is not None and new is not None else []
        return self._edits[first, second]


def _shortened(changes: list[str]) -> str:
    more = f", and {len(changes) - SHOWN_REASONS} more" if len(changes) > SHOWN_REASONS else ""
    return ", ".join(changes[:SHOWN_REASONS]) + more
