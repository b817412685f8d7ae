"""A job with all that was fixed for it as the run began; enough for a worker on any node."""

import os
import re
from collections.abc import Container, Sequence
from pathlib import Path

from msgspec import Struct

from stoker.ci.ingredients import JobIngredients
from stoker.ci.inputs import keys
from stoker.ci.inputs.project import InputListings, PipelineProject
from stoker.ci.inputs.stack import Stack
from stoker.ci.model import Job, ShardPlan
from stoker.ci.shield import Shield
from stoker.ci.state.folder import file_name, state_dir
from stoker.results.model import CommitOrigin
from stoker.settings import Settings


def project_of_tests(pipeline: str, job: Job) -> str:
    """The name under which the history and the policy know a job's tests."""
    return f"{pipeline}: {job.suite}"


class Assignment(Struct, frozen=True, kw_only=True):
    job: Job
    pipeline_file: Path
    project: str
    settings: Settings
    use_cache: bool

    ingredients: JobIngredients  # those of the project
    inputs: InputListings
    awaited: tuple[str, ...]  # patterns of inputs that the jobs above it are to fill
    not_sources: str  # see `PipelineProject.not_sources`
    changed: tuple[bytes, ...]  # a path may be in any encoding

    feeders: tuple[str, ...]  # the nearest jobs with outputs above it
    farther: tuple[str, ...]  # those above the feeders whose outputs may be among its inputs or its own
    shared_feeders: tuple[str, ...]  # the feeders whose outputs a job beside them may overwrite
    turn: str | None  # it does not run beside a job with the same

    modules: tuple[str, ...]  # to load
    stack: dict[str, str]  # see `Stack.closure_of`

    policies: tuple[Path, ...] = ()  # the site's and the pipeline's
    prepares: bool = False  # others need it, though it has no outputs or tests: it may install something for them
    shard_plan: ShardPlan | None = None
    shield: Shield | None = None  # for a job in a work tree
    revision: str = ""
    origin: CommitOrigin | None = None
    gpus: tuple[str, ...] | None = None  # None: the batch system has set them

    @property
    def root(self) -> Path:
        return self.pipeline_file.parent

    @property
    def log(self) -> Path:
        return state_dir(self.root) / "logs" / f"{file_name(self.job.name)}.log"

    @property
    def test_project(self) -> str:
        return project_of_tests(self.project, self.job)

    @property
    def has_no_work(self) -> bool:
        return self.job.changed is not None and not self.changed


def _turn_at_bazel(job: Job) -> str | None:
    """A workspace has one server, which serves one command at a time and ends with the job that started it."""
    return "bazel shards" if job.shard and re.search(r"\bbazel", job.run) else None


def assign(
    jobs: Sequence[Job], project: PipelineProject, stack: Stack, afresh: Container[str]
) -> dict[str, Assignment]:
    """The inputs of all jobs are hashed now, before any job can touch them. The jobs `afresh` pass the cache by."""
    graph, turns = project.graph, project.graph.turns()
    needed = {need for job in project.pipeline.jobs.values() for need in job.needs}
    assignments = {}
    for job in jobs:
        project.refuse_ways_out(job)
        changed = project.changed_files(job)
        inputs = project.inputs_of(job) if job.cache else InputListings("", "")
        feeders = graph.names(graph.feeders[job.name])
        farther = graph.makers_above[job.name] & ~graph.feeders[job.name]
        assignments[job.name] = Assignment(
            job=job,
            pipeline_file=project.pipeline.file,
            project=project.pipeline.name,
            settings=stack.store.settings,
            use_cache=job.cache and job.name not in afresh,
            ingredients=tuple(keys.of_project(job, inputs.early, changed)),
            inputs=inputs,
            awaited=project.awaited_inputs(job),
            not_sources=project.not_sources,
            changed=tuple(map(os.fsencode, changed)),
            feeders=feeders,
            farther=graph.names(farther & (graph.may_make(job.inputs or ()) | graph.may_make(job.products))),
            shared_feeders=tuple(name for name in feeders if name in turns),
            turn=turns.get(job.name) or _turn_at_bazel(job),
            prepares=job.name in needed and not (job.outputs or job.tests),
            modules=stack.modules_of(job),
            stack=stack.closure_of(job),
            policies=tuple(filter(None, [stack.store.settings.test_policy, project.pipeline.test_policy])),
        )
    return assignments
