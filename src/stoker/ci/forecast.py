"""Say before a run which jobs the cache has, and why the others must run."""

import os
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from stoker.ci.assignment import Assignment
from stoker.ci.cache import JobCache
from stoker.ci.inputs import keys
from stoker.ci.inputs.project import Project
from stoker.ci.model import Job
from stoker.ci.notes import read_note
from stoker.ci.overlaps import Overlaps
from stoker.ci.stack import Stack
from stoker.errors import StokerError

SHOWN_REASONS = 4


class Forecast(Struct, frozen=True):
    name: str
    state: Literal["cached", "run", "maybe"]
    reason: str = ""


def assign(jobs: Sequence[Job], project: Project, stack: Stack, afresh: set[str]) -> dict[str, Assignment]:
    """The inputs of all jobs are hashed now, before any job can touch them. The jobs `afresh` pass the cache by."""
    assignments, overlaps = {}, Overlaps(project.pipeline)
    for job in jobs:
        project.refuse_ways_out(job)
        changed = project.changed_files(job)
        feeders = tuple(keys.feeders(job, project.pipeline.jobs))
        assignments[job.name] = Assignment(
            job=job,
            pipeline_file=project.pipeline.file,
            project=project.pipeline.name,
            settings=project.settings,
            ingredients=keys.of_project(
                job, project.listing_of(job) if job.cache else "", changed, stack.keys_for(job)
            ),
            changed=tuple(map(os.fsencode, changed)),
            feeders=feeders,
            modules=stack.modules_of(job),
            use_cache=job.cache and job.name not in afresh,
            neighbours=tuple(overlaps.neighbours.get(job.name, ())),
            turn=overlaps.turns.get(job.name),
            shared_feeders=tuple(name for name, whole in feeders if whole and name in overlaps.turns),
        )
    return assignments


class Forecaster:
    def __init__(self, project: Project, cache: JobCache) -> None:
        self.project = project
        self.cache = cache
        self._outputs: dict[str, dict[str, str]] = {}  # of the jobs that are cached
        self._edits: dict[tuple[str, str], list[str]] = {}

    def of(self, assignment: Assignment) -> Forecast:
        """To be asked in the order of the jobs."""
        name = assignment.job.name
        if assignment.has_no_work:
            self._outputs[name] = {}
            return Forecast(name, "cached", "no changed file concerns it")
        if not assignment.use_cache:
            return Forecast(name, "run", "it is to run afresh" if assignment.job.cache else "it is never cached")
        try:
            return self._look_up(assignment)
        except StokerError as error:
            return Forecast(name, "run", error.cause)

    def _look_up(self, assignment: Assignment) -> Forecast:
        """A need that must run is supposed to make what it made last."""
        name, root = assignment.job.name, assignment.root
        unknown = {feeder: read_note(root, feeder) for feeder, _ in assignment.feeders if feeder not in self._outputs}
        supposed = {feeder: note.outputs if note else {} for feeder, note in unknown.items()}
        ingredients = assignment.all_ingredients(self._outputs | supposed)
        hit = self.cache.find(assignment, ingredients, self.project.digests)
        if hit and not unknown:
            self._outputs[name] = hit.passed.handed_on
            return Forecast(name, "cached")
        if hit:
            return Forecast(name, "maybe", f"if the outputs of {' or '.join(unknown)} change")
        if (note := read_note(root, name)) is None:
            return Forecast(name, "run", "it has not passed here")
        return Forecast(name, "run", _shortened(self._changes(note.ingredients, ingredients)) or "the cache lacks it")

    def _changes(self, before: dict[str, str], now: dict[str, str]) -> list[str]:
        pair = (before.get(keys.INPUTS, ""), now[keys.INPUTS])
        if pair[0] != pair[1] and pair not in self._edits:
            old, new = map(self.project.listings.get, pair)
            self._edits[pair] = keys.differences(old, new) if old is not None and new is not None else []
        edits = self._edits.get(pair, [])
        return keys.differences(before | {keys.INPUTS: pair[1]} if edits else before, now) + edits


def _shortened(changes: list[str]) -> str:
    more = f", and {len(changes) - SHOWN_REASONS} more" if len(changes) > SHOWN_REASONS else ""
    return ", ".join(changes[:SHOWN_REASONS]) + more
