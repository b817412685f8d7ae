"""Which shard gets which test.

Shards run each test once only if they all follow one plan. So the history, which differs from machine to machine,
balances them only when they are all in one run. Otherwise the plan rests on the checkout alone.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from stoker.ci.assignment import project_of_tests
from stoker.ci.ingredients import digest
from stoker.ci.inputs.project import PipelineProject
from stoker.ci.model import Job, ShardPlan
from stoker.ci.shards.times import read_times
from stoker.ci.state.folder import file_name, state_dir
from stoker.errors import StokerError
from stoker.results.history import open_history
from stoker.results.timeline import TIMES_PER_TEST, durations, recent_failures
from stoker.system.atomic import replace_file

LEAST_SECONDS = 0.001  # runners round, and a thousand tests of no time still take some
MOST_FIRST = 200


class UnfinishedPlan(msgspec.Struct, frozen=True):
    """That of shards which have not all passed. While nothing changes, those that did stay cached under it."""

    revision: str
    count: int
    placed: dict[str, int]


def balanced(seconds: Mapping[str, float], count: int) -> dict[str, int]:
    """The longest test first, each to the shard that has least so far."""
    loads, placed = [(0.0, index) for index in range(1, count + 1)], {}
    for name in sorted(seconds, key=lambda name: (-seconds[name], name)):
        load, placed[name] = loads[0]
        heapq.heapreplace(loads, (load + seconds[name] + LEAST_SECONDS, placed[name]))
    return placed


def unfinished_file(root: Path, suite: str) -> Path:
    return state_dir(root) / "shards" / f"{file_name(suite)}.json"


def keep_unfinished(root: Path, suite: str, plan: UnfinishedPlan) -> None:
    unfinished_file(root, suite).parent.mkdir(exist_ok=True)
    replace_file(unfinished_file(root, suite), msgspec.json.encode(plan))


def plan_shards(
    jobs: Sequence[Job],
    project: PipelineProject,
    history: Path | None,
    afresh: Container[str],
    warn: Callable[[str], None],
    *,
    apart: bool,
) -> dict[str, ShardPlan]:
    """By the name of each shard among `jobs`. With `apart`, as if each were to run on a machine of its own."""
    pipeline = project.pipeline
    suites: defaultdict[str, list[Job]] = defaultdict(list)
    for job in pipeline.jobs.values():
        if job.shard and not job.splits_itself:
            suites[job.suite].append(job)
    chosen = {job.name for job in jobs}
    plans: dict[str, ShardPlan] = {}
    in_checkout = read_times(pipeline.test_times) if pipeline.test_times else {}
    for suite, shards in suites.items():
        if chosen.isdisjoint(job.name for job in shards):
            continue
        count = len(shards)
        seconds, first = _recorded(history, project_of_tests(pipeline.name, shards[0]), count, warn)
        placed = None
        if suite in in_checkout or apart or not chosen.issuperset(job.name for job in shards):
            seconds = in_checkout.get(suite, {})
        elif all(job.cache and job.name not in afresh for job in shards):
            placed = _unfinished(project, suite, count)
        placed = balanced(seconds, count) if placed is None else placed
        plan = ShardPlan(placed, first, tuple(shards), digest(sorted(placed.items()))[:16])
        plans |= {job.name: plan for job in shards}
    return plans


def _recorded(
    file: Path | None, project: str, count: int, warn: Callable[[str], None]
) -> tuple[dict[str, float], tuple[str, ...]]:
    if file and file.exists():
        try:
            with open_history(file) as history:
                runs = TIMES_PER_TEST * count
                return durations(history, project, runs), tuple(recent_failures(history, project, runs)[:MOST_FIRST])
        except StokerError as error:
            warn(f"the shards are not balanced by time: {error}")
    return {}, ()


def _unfinished(project: PipelineProject, suite: str, count: int) -> dict[str, int] | None:
    with suppress(OSError, ValueError):
        plan = msgspec.json.decode(unfinished_file(project.root, suite).read_bytes(), type=UnfinishedPlan)
        if (plan.revision, plan.count) == (project.revision, count) and all(
            1 <= index <= count for index in plan.placed.values()
        ):
            return plan.placed
    return None
