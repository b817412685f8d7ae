"""Run a pipeline, or say what would run."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from msgspec.structs import replace

from stoker.api.building import build
from stoker.api.goal import Goal
from stoker.api.selecting import select
from stoker.ci.cache import JobCache
from stoker.ci.file.reader import read_pipeline
from stoker.ci.forecast import Forecast, Forecaster, assign
from stoker.ci.inputs.keys import printable
from stoker.ci.inputs.project import Project, only_run
from stoker.ci.model import Job, Pipeline
from stoker.ci.stack import Stack, recipes_of
from stoker.errors import InputError, did_you_mean
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.schedule.backends import backend_of
from stoker.schedule.record import RunRecord
from stoker.settings import Settings
from stoker.system import machine

if TYPE_CHECKING:
    from stoker.install.stack import StackWork
    from stoker.schedule.scheduler import Workload

FILE_NAME = "stoker.toml"


def find_pipeline(named: str | None) -> Pipeline:
    """Without a name, the file in this folder or the nearest one above, within the checkout."""
    if named:
        return read_pipeline(Path(named, FILE_NAME) if os.path.isdir(named) else Path(named))
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / FILE_NAME).exists():
            return read_pipeline(Path(os.path.relpath(folder / FILE_NAME)))
        if (folder / ".git").exists():
            break
    raise InputError(f"there is no {FILE_NAME} here", hint='write one with a table [jobs.NAME] and run = "COMMAND"')


def _named(pipeline: Pipeline, words: Sequence[str]) -> set[str]:
    known = {*pipeline.jobs, *(job.group for job in pipeline.jobs.values())}
    for word in words:
        if word not in known:
            raise InputError(f"there is no job {word!r}", file=pipeline.file, hint=did_you_mean(word, known))
    return {job.name for job in pipeline.jobs.values() if job.name in words or job.group in words}


def _chosen(pipeline: Pipeline, only: set[str], left_out: set[str]) -> list[Job]:
    left_out = set(left_out)
    for job in pipeline.jobs.values():
        if left_out.intersection(job.needs):
            left_out.add(job.name)
    return pipeline.with_needs((only or set(pipeline.jobs)) - left_out)


class JobChoice(NamedTuple):
    only: Sequence[str] = ()  # jobs or groups; none: all
    left_out: Sequence[str] = ()
    base: str | None = None  # what `changed` compares with
    afresh: bool = False


class PipelineRun(Goal):
    """A build whose goal is a pipeline's jobs."""

    kind = "pipeline"

    def __init__(self, pipeline: Pipeline, choice: JobChoice, settings: Settings) -> None:
        super().__init__()
        self.pipeline = pipeline
        self.settings = settings
        only = _named(pipeline, choice.only)
        self.jobs = _chosen(pipeline, only, _named(pipeline, choice.left_out))
        self.afresh = (only or set(pipeline.jobs)) if choice.afresh else set()
        self.project = Project(pipeline, settings, choice.base or os.environ.get("GITHUB_BASE_REF") or None)
        self.cache = JobCache(settings, cache(warn))
        self.selection = select(recipes_of(pipeline, self.jobs), settings)

    def needs(self, plan: Plan) -> Plan:
        """Settles each job's key. No software is built for a job that the cache has."""
        stack = Stack(self.pipeline, self.jobs, self.settings, plan, self.selection.recipes)
        self.assignments = assign(self.jobs, self.project, stack, self.afresh)
        for job in self.jobs:
            for pattern in self.project.unmatched_inputs(job):
                warn(f"{self.pipeline.file}:{job.line}: the input {pattern!r} of {job.name} matches no file")
        if not any(spec.to_build for spec in plan.steps):
            return Plan(())
        here = not backend_of(self.settings).is_remote  # other hardware has other keys
        cached = {each.name for each in self.forecasts() if each.state == "cached" and here}
        jobs = [job for job in self.jobs if job.name not in cached or not job.run]
        return stack.plan_of([module for job in jobs for module in stack.built_for(job)])

    def title(self, plan: Plan) -> str:
        return self.pipeline.name

    def work(self, builds: "StackWork | None") -> "Workload":
        from stoker.ci.work import PipelineWork

        assignments = {
            name: replace(each, revision=self.project.revision) if each.job.tests else each
            for name, each in self.assignments.items()
        }
        self.project.listings.save()
        self.project.digests.save()  # for the workers
        return PipelineWork(self.project, assignments, self.cache, builds, machine.usable_gpus())

    def forecasts(self) -> list[Forecast]:
        return list(map(Forecaster(self.project, self.cache).of, self.assignments.values()))

    def warn_of_undeclared_files(self) -> None:
        """After a run in which something ran."""
        if any(job.cache and job.inputs is None for job in self.jobs) and (files := self.project.undeclared_files()):
            more = f" (and {len(files) - 1} more)" * (len(files) > 1)
            warn(
                f"{printable(files[0])}{more} appeared, so jobs without `inputs` will run again; "
                "name it in `outputs`, or let git ignore it"
            )


def run_pipeline(pipeline: Pipeline, choice: JobChoice, settings: Settings, stream: TextIO) -> tuple[RunRecord, int]:
    """The record of its jobs and builds, and the exit status."""
    from stoker.install.preflight import faulty_files

    for error in faulty_files(settings):
        raise error
    with only_run(pipeline.root, warn):
        run = PipelineRun(pipeline, choice, settings)
        try:
            _, record, status = build(run.selection, settings, stream, run)
        finally:
            run.project.digests.save()
        assert record
        if any(outcome.log for outcome in record.outcomes.values()):
            run.warn_of_undeclared_files()
    return record, status


def plan_pipeline(pipeline: Pipeline, choice: JobChoice, settings: Settings) -> tuple[list[Forecast], list[str]]:
    """What would become of each job, and the modules that would be built."""
    run = PipelineRun(pipeline, choice, settings)
    plan = run.selection.plan(settings)
    for warning in plan.warnings:
        warn(warning)
    builds = [spec.module for spec in run.needs(plan).steps if spec.to_build]
    return run.forecasts(), builds
