"""Run a pipeline, or say what would run."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from msgspec.structs import replace

from stoker.api.building import build, recover
from stoker.api.goal import Goal
from stoker.api.selecting import select
from stoker.ci.assignment import assign
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.choice import JobChoice
from stoker.ci.file.reader import read_pipeline
from stoker.ci.forecast import Forecast, Forecaster
from stoker.ci.ingredients import printable
from stoker.ci.inputs.own_prefix import sparing
from stoker.ci.inputs.project import PipelineProject
from stoker.ci.inputs.stack import Stack, recipes_of
from stoker.ci.model import Pipeline
from stoker.ci.state.folder import only_run
from stoker.errors import InputError
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.schedule.backends import backend_of
from stoker.schedule.record import RunRecord
from stoker.settings import Settings
from stoker.system import machine

if TYPE_CHECKING:
    from stoker.install.stack import StackWork
    from stoker.schedule.scheduler import Workload

__all__ = ["JobChoice", "find_pipeline", "plan_pipeline", "run_pipeline"]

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


class PipelineRun(Goal):
    """A build whose goal is a pipeline's jobs."""

    kind = "pipeline"

    def __init__(self, pipeline: Pipeline, choice: JobChoice, settings: Settings) -> None:
        super().__init__()
        self.pipeline = pipeline
        self.jobs = choice.jobs(pipeline)
        self.afresh = choice.jobs_afresh(pipeline)
        self._warn = cache(warn)
        self.project = PipelineProject(pipeline, settings, choice.base, self._warn)
        self.selection = select(recipes_of(pipeline, self.jobs), settings)
        self.settings = sparing(self.selection.plan(settings), settings, pipeline.root, self._warn)

    def needs(self, plan: Plan) -> Plan:
        """Settles each job's key. No software is built for a job that the cache has."""
        stack = Stack(self.pipeline, self.jobs, self.settings, plan, self.selection.recipes)
        self.assignments = assign(self.jobs, self.project, stack, self.afresh)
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

        state, built = self.project.state, builds.specs if builds else {}
        assignments = {
            name: replace(
                each,
                revision=self.project.revision if each.job.tests else "",
                origin=self.project.origin if each.job.tests else None,
                stack={module: "" if module in built else key for module, key in each.stack.items()},
            )
            for name, each in self.assignments.items()
        }
        state.listings.save()
        state.digests.save()  # for the workers
        return PipelineWork(assignments, JobLookup(state, self.settings, self._warn), builds, machine.usable_gpus())

    def forecasts(self) -> list[Forecast]:
        forecaster = Forecaster(JobLookup(self.project.state.for_suppositions(), self.settings, self._warn))
        return list(map(forecaster.of, self.assignments.values()))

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
        if any(job.recipes for job in pipeline.jobs.values()):
            recover(settings)  # an install that a kill left aside must not look absent
        run = PipelineRun(pipeline, choice, settings)
        try:
            _, record, status = build(run.selection, run.settings, stream, run)
        finally:
            run.project.state.digests.save()
        assert record
        if any(outcome.log for outcome in record.outcomes.values()):
            run.warn_of_undeclared_files()
    return record, status


def plan_pipeline(pipeline: Pipeline, choice: JobChoice, settings: Settings) -> tuple[list[Forecast], list[str]]:
    """What would become of each job, and the modules that would be built."""
    run = PipelineRun(pipeline, choice, settings)
    plan = run.selection.plan(run.settings)
    for warning in plan.warnings:
        warn(warning)
    builds = [spec.module for spec in run.needs(plan).steps if spec.to_build]
    return run.forecasts(), builds
