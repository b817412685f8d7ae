"""Which runners a stage of the workflow needs, and which jobs each of them runs."""

import json
import posixpath
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct, to_builtins

from stoker.ci import patterns
from stoker.ci.forecast import Forecast
from stoker.ci.github.places import JobPlaces
from stoker.ci.model import Job, Pipeline
from stoker.errors import InputError

MOST_RUNNERS = 256  # of one matrix
MOST_STAGES = 50  # which keeps the workflow's file far below 500 KB
LONGEST_OUTPUT = 490_000  # characters; a job's outputs may have 1 MB, counted in UTF-16
LONGEST_NAME = 100


class MatrixEntry(Struct, frozen=True, omit_defaults=True):
    name: str  # as GitHub shows it
    job: str  # the names of its jobs, one on each line
    gpus: int
    runner: tuple[str, ...] = ()
    container: dict[str, str] = {}
    setup: tuple[str, ...] = ()  # the hashes of its steps
    may_fail: bool = False
    passed: str = ""  # needs that are not to run again there, one on each line
    artifacts: str = ""  # patterns, likewise


def stages(pipeline: Pipeline, most: int = MOST_STAGES) -> list[list[Job]]:
    """The jobs by their depth in the graph. The last stage also takes all that lie deeper."""
    depth: dict[str, int] = {}
    found: dict[int, list[Job]] = {}
    for job in pipeline.jobs.values():
        depth[job.name] = max((depth[need] + 1 for need in job.needs), default=0)
        found.setdefault(min(depth[job.name], most - 1), []).append(job)
    return list(found.values())


def missing_jobs(
    pipeline: Pipeline, stage: Sequence[Job], forecasts: Iterable[Forecast], after_failure: Callable[[str], None] | None
) -> list[Job]:
    """A need that the cache seems to lack may have passed on other hardware; the job's runner then runs it again.

    Only once the workflow has failed anyway is such a job left out, and `after_failure` is told so.
    """
    places = JobPlaces(pipeline)
    cached = {each.name for each in forecasts if each.state == "cached" and places.is_usual(each.name)}
    missing = [job for job in stage if job.name not in cached]
    if after_failure is None:
        return missing
    lacking: dict[str, str] = {}  # for each job, a need from an earlier stage that the cache should have had
    excepted = cached | {job.name for job in stage}
    for job in pipeline.jobs.values():
        for need in job.needs:
            if need in lacking or (need not in excepted and pipeline.jobs[need].cache):
                lacking[job.name] = lacking.get(need, need)
    for job in missing:
        if guard := next((name for name in places.guards_elsewhere(job.name) if name not in excepted), None):
            lacking.setdefault(job.name, guard)  # its runner would take that for passed
        if job.name in lacking:
            after_failure(f"{job.name} is left out: an earlier stage failed, and the cache lacks {lacking[job.name]}")
    return [job for job in missing if job.name not in lacking]


def matrix(pipeline: Pipeline, jobs: Sequence[Job], folder: str = "") -> list[MatrixEntry]:
    """A runner for each job, or for several where GitHub allows too few. `folder` is the pipeline's."""
    gpus: dict[str, int] = {}  # a runner may have to run the job's needs too
    for job in pipeline.jobs.values():
        gpus[job.name] = max([job.gpus, *(gpus[need] for need in job.needs)])
    if odd := next((job for job in jobs if "\n" in job.name), None):
        raise InputError(
            f"on GitHub, the name {odd.name!r} cannot hold a line break", file=pipeline.file, line=odd.line
        )
    places, unfinished = JobPlaces(pipeline), {job.name for job in jobs}
    kinds: dict[str, list[str]] = {}
    for job in sorted(jobs, key=lambda job: bool(gpus[job.name])):
        kinds.setdefault(repr((bool(gpus[job.name]), places.of[job.name], job.allow_failure)), []).append(job.name)
    if len(kinds) > MOST_RUNNERS:
        cause = f"a stage has {len(kinds)} different runners, containers or set-ups, and GitHub allows {MOST_RUNNERS}"
        raise InputError(cause, file=pipeline.file)

    def entry(names: list[str]) -> MatrixEntry:
        place, own = places.of[names[0]], [pipeline.jobs[name] for name in names]
        guards = dict.fromkeys(each for name in names for each in places.guards_elsewhere(name))
        wanted = (each for job in own for each in (*pipeline.github.artifacts, *job.github.artifacts))
        return MatrixEntry(
            _shown(names),
            "\n".join(names),
            max(gpus[name] for name in names),
            place.runner,
            place.container,
            tuple(place.setup),
            own[0].allow_failure,
            "\n".join(name for name in guards if name not in unfinished and not pipeline.jobs[name].allow_failure),
            "\n".join(dict.fromkeys(path for each in wanted for path in _for_upload(each, folder))),
        )

    entries = list(map(entry, _shares(list(kinds.values()))))
    if len(json.dumps(to_builtins(entries))) > LONGEST_OUTPUT:
        cause = f"the names of {len(jobs):,} jobs are more than the 1 MB that GitHub hands from job to job"
        raise InputError(cause, file=pipeline.file, hint="shorten the values of the matrix, or split the pipeline")
    return entries


def _for_upload(pattern: str, folder: str) -> list[str]:
    """GitHub's patterns have no braces."""
    sign = "!" * pattern.startswith("!")
    return [sign + posixpath.join(folder, each) for each in patterns.alternatives(pattern.removeprefix("!"))]


def _shares(kinds: Sequence[list[str]]) -> list[list[str]]:
    """Jobs of different kinds never share a runner."""
    total = sum(map(len, kinds))
    spare = MOST_RUNNERS - len(kinds)  # once each kind has one
    shares = []
    for names in filter(None, kinds):
        runners = 1 + min(len(names) - 1, (len(names) - 1) * spare // max(total - len(kinds), 1))
        shares += [names[first::runners] for first in range(runners)]
    return shares


def _shown(names: Sequence[str]) -> str:
    return names[0][:LONGEST_NAME] + f" and {len(names) - 1} more" * (len(names) > 1)
