"""A job's key as it stands now, and the cache entry that holds for it here."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.cache.entry import CachedJob, Passed, policy_in_force
from stoker.ci.cache.first_release import first_key, holds_only_its_own
from stoker.ci.cache.job_cache import JobCache
from stoker.ci.footprint.surroundings import Surroundings
from stoker.ci.ingredients import IngredientKind, JobIngredient, JobIngredients, digest, key_of, printable
from stoker.ci.inputs import keys
from stoker.ci.state.checkout import CheckoutState
from stoker.ci.state.digests import ABSENT, NO_FILE
from stoker.errors import StokerError
from stoker.settings import Settings

_SHARED_OUT_ANEW = "the tests are shared out anew"


class SearchResult(NamedTuple):
    hit: CachedJob | None
    obstacle: str = ""  # why an entry with the job's key does not hold
    edited: tuple[str, ...] = ()  # a person's files that kept one from being restored


def key_here(key: str, root: Path) -> str:
    """Entries whose files hold the checkout's path go by this, so that they crowd out no other checkout's."""
    return digest((key, str(root)))


class JobLookup:
    def __init__(self, state: CheckoutState, settings: Settings, warn: Callable[[str], None]) -> None:
        self.state = state
        self.cache = JobCache(settings, warn)
        self._settings = settings
        self.look_again()

    def look_again(self) -> None:
        """After a job or a build, which may have changed anything."""
        self.surroundings = Surroundings(self.state.digests, self._settings)
        self._late: dict[str, tuple[dict[str, str], str]] = {}  # listings with their hashes

    def files_changed(self, paths: Collection[str]) -> None:
        self._late = {name: each for name, each in self._late.items() if each[0].keys().isdisjoint(paths)}

    def ingredients(self, assignment: Assignment) -> JobIngredients:
        """The jobs above it must have their notes."""
        job, late = assignment.job, assignment.inputs.late
        modules = {name: key or self.surroundings.module(name).key for name, key in assignment.stack.items()}
        return (
            *assignment.ingredients,
            *([JobIngredient(IngredientKind.LATE_INPUTS, "", self._late_inputs(late))] if late else ()),
            *keys.of_modules(modules),
            *keys.of_machine(job, assignment.root),
            *keys.of_needs(job, assignment.feeders, assignment.farther, self.state.notes),
        )

    def _late_inputs(self, listing: str) -> str:
        if listing not in self._late:
            if (paths := self.state.listings.get(listing)) is None:
                raise StokerError(f"the list of its inputs is gone from {self.state.folder}")
            self._late[listing] = paths, digest([(path, self._content(path)) for path in paths])
        return self._late[listing][1]

    def _content(self, path: str) -> str:
        return self.surroundings.foreseen.get(path) or self.state.digests.of(path)

    def find(self, assignment: Assignment, ingredients: JobIngredients) -> SearchResult:
        result = SearchResult(None)
        for hit in self._candidates(assignment, ingredients):
            if change := self._change_or_gap(hit.passed, assignment, ingredients):
                result = result if result.obstacle else SearchResult(None, change)
            elif edited := self.edited_among(hit.passed):
                result = SearchResult(None, f"{printable(edited[0])} was edited by hand", edited)
            else:
                return SearchResult(hit)
        return result

    def _change_or_gap(self, passed: Passed, assignment: Assignment, ingredients: JobIngredients) -> str | None:
        """A shard that had other tests counts only if all its fellows of then have passed too."""
        plan = assignment.shard_plan
        if not plan or passed.shard_plan == plan.digest:
            return self.change_of(passed, assignment)
        then = replace(assignment, shard_plan=replace(plan, digest=passed.shard_plan))
        if change := self.change_of(passed, then):
            return change
        own = set(keys.of_project(assignment.job, "", []))
        for job in plan.shards:
            theirs, fellow = set(keys.of_project(job, "", [])), replace(then, job=job)
            found = self._candidates(fellow, tuple(set(ingredients) - (own - theirs) | (theirs - own)))
            if all(self.change_of(hit.passed, fellow) for hit in found):
                return _SHARED_OUT_ANEW
        return None

    def _candidates(self, assignment: Assignment, ingredients: JobIngredients) -> Iterator[CachedJob]:
        job, key = assignment.job, key_of(ingredients)
        yield from self.cache.records(job.name, key)
        if job.products:
            yield from self.cache.records(job.name, key_here(key, assignment.root))
        if old_key := first_key(job, ingredients, self.surroundings):
            yield from (hit for hit in self.cache.records(job.name, old_key) if holds_only_its_own(hit.passed, job))

    def change_of(self, passed: Passed, assignment: Assignment) -> str | None:
        """Why a pass says nothing about a run here and now."""
        if assignment.shard_plan and passed.shard_plan != assignment.shard_plan.digest:
            return _SHARED_OUT_ANEW
        if passed.policy and passed.policy != policy_in_force(assignment):
            return "the accepted failures changed"
        if path := next((path for path, content in passed.linked.items() if self._content(path) != content), None):
            return f"{path} changed"
        return self.surroundings.change_of(passed.footprint, assignment.job, assignment.stack)

    def edited_among(self, passed: Passed) -> tuple[str, ...]:
        """The files that a restore would overwrite, though no job left them so."""
        return tuple(
            path
            for path, content in passed.files.items()
            if self.state.digests.of(path) not in (content, ABSENT, NO_FILE)
            and not self.state.is_by_a_job(path, passed.job)
        )
