"""Run a pipeline, or say what would run."""

import os
import sys
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from msgspec.structs import replace

from stoker.api.building import build, recover
from stoker.api.goal import Goal
from stoker.api.selecting import select
from stoker.ci.assignment import Assignment, assign
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.choice import JobChoice
from stoker.ci.file.reader import read_pipeline
from stoker.ci.forecast import Forecast, Forecaster
from stoker.ci.ingredients import printable
from stoker.ci.inputs.own_prefix import is_own_prefix, sparing
from stoker.ci.inputs.project import PipelineProject
from stoker.ci.inputs.stack import Stack, recipes_of
from stoker.ci.model import Job, Pipeline
from stoker.ci.shield import Shield
from stoker.ci.state.folder import only_run
from stoker.errors import InputError, StokerError
from stoker.plan.model import Plan
from stoker.report.console import remark, warn
from stoker.report.style import listed
from stoker.report.summary import elapsed
from stoker.schedule.backends import backend_of
from stoker.schedule.record import RunRecord
from stoker.settings import Settings
from stoker.system import machine

if TYPE_CHECKING:
    from stoker.ci.work import PipelineWork
    from stoker.install.stack import StackWork

__all__ = ["JobChoice", "find_pipeline", "plan_pipeline", "run_pipeline", "supply_needs"]

FILE_NAME = "stoker.toml"
NO_BASE = "0"  # as for a new branch: every file counts as changed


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
        self.pipeline, self.choice = pipeline, choice
        self.jobs = choice.jobs(pipeline)
        self.afresh = choice.jobs_afresh(pipeline)
        self.streamed = choice.job_to_stream(pipeline)
        self._warn = cache(warn)
        self.project = PipelineProject(pipeline, settings, choice.base, self._warn)
        self.selection = select(recipes_of(pipeline, self.jobs), settings)
        self._site_settings = settings
        self.settings = sparing(self.selection.plan(settings), settings, pipeline.root, self._warn)

    def needs(self, plan: Plan) -> Plan:
        """Settles each job's key. No software is built for a job that the cache has."""
        stack = Stack(self.pipeline, self.jobs, self.settings, plan, self.selection.recipes)
        self.assignments = self._with_shard_plans(assign(self.jobs, self.project, stack, self.afresh))
        if not any(spec.to_build for spec in plan.steps):
            return Plan(())
        here = not backend_of(self.settings).is_remote  # other hardware has other keys
        cached = {each.name for each in self.forecasts() if each.state == "cached" and here}
        jobs = [job for job in self.jobs if job.name not in cached or not job.run]
        return stack.plan_of([module for job in jobs for module in stack.built_for(job)])

    def _with_shard_plans(self, assignments: dict[str, Assignment]) -> dict[str, Assignment]:
        if not any(job.shard for job in self.jobs):
            return assignments
        from stoker.ci.shards.planning import plan_shards

        history, apart = self.settings.history, self.choice.apart
        plans = plan_shards(self.jobs, self.project, history, self.afresh, self._warn, apart=apart)
        return {name: replace(each, shard_plan=plans.get(name)) for name, each in assignments.items()}

    def title(self, plan: Plan) -> str:
        return self.pipeline.name

    def work(self, builds: "StackWork | None") -> "PipelineWork":
        from stoker.ci.work import PipelineWork

        state, built = self.project.state, builds.specs if builds else {}
        self.assignments = {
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
        return PipelineWork(
            self.assignments, JobLookup(state, self.settings, self._warn), builds, machine.usable_gpus()
        )

    def logs(self) -> dict[str, Path]:
        return {name: each.log for name, each in self.assignments.items()}

    def introduce(self, record: RunRecord) -> RunRecord:
        record = replace(record, root=str(self.pipeline.root))
        if not self.settings.html:  # asking git takes a good part of a cached run's time
            return record
        changed = {}
        with suppress(StokerError):  # a base that is not to be had matters only to those who compare with it
            changed = {job.name: listed(list(map(printable, self.project.changed_inputs(job))), 4) for job in self.jobs}
        return replace(record, revision=self.project.revision, origin=self.project.origin, changed=changed)

    def review(self, record: RunRecord, interrupted_by: int | None) -> tuple[RunRecord, int | None]:
        """Blames the failed tests, and shares what the history has learnt."""
        if any(job.shard for job in self.jobs):
            from stoker.ci.shards.ledger import audited

            record = replace(record, outcomes=audited(self.assignments, record.outcomes))
        outcomes = {job.name: record.outcomes[job.name] for job in self.jobs if job.name in record.outcomes}
        tested = [self.pipeline.jobs[name] for name, each in outcomes.items() if each.tests and each.state != "cached"]
        if interrupted_by or not tested:
            return record, interrupted_by
        from stoker.ci.cache.shared_history import SharedHistory

        shared = SharedHistory(self.pipeline, self.settings, self._warn)
        if red := {name: each for name, each in outcomes.items() if not all(test.excused for test in each.failures)}:
            from stoker.ci.blame.review import Review

            shared.take(job for job in self.pipeline.jobs.values() if job.tests)
            review = Review(self.pipeline, self.choice, self._site_settings, supply_needs, remark)
            record = replace(record, outcomes=record.outcomes | review.of(red, self.assignments, elapsed(record)))
            interrupted_by = review.interrupted_by
        shared.give(tested)
        if self.pipeline.test_policy:
            from stoker.api.tests_quarantine import propose_releases

            propose_releases(self.pipeline, self.settings, remark)
        return record, interrupted_by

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


class _NeedsOfAJob(PipelineRun):
    """All that comes before one job."""

    def __init__(
        self, pipeline: Pipeline, job: str, settings: Settings, may_build: bool, shield: Shield | None
    ) -> None:
        super().__init__(pipeline, JobChoice([job], base=NO_BASE), settings)
        self._job, self._may_build, self._shield = job, may_build, shield
        self.assignment: Assignment | None = None

    def needs(self, plan: Plan) -> Plan:
        plan = super().needs(plan)
        self.assignments = {name: replace(each, shield=self._shield) for name, each in self.assignments.items()}
        self.assignment = self.assignments.pop(self._job)
        if self._may_build:
            return plan
        if any(spec.to_build for spec in plan.steps) or any(each.state != "cached" for each in self.forecasts()):
            self.assignment, self.assignments = None, {}
            return Plan(())
        return plan

    def work(self, builds: "StackWork | None") -> "PipelineWork | None":  # type: ignore[override]
        if not (self.assignments or builds):
            return None
        work = super().work(builds)
        work.restores_all_here = True
        return work

    def review(self, record: RunRecord, interrupted_by: int | None) -> tuple[RunRecord, int | None]:
        return record, interrupted_by


def supply_needs(
    pipeline: Pipeline, job: str, settings: Settings, *, may_build: bool, shield: Shield | None
) -> Assignment | None:
    """For an experiment on a job, in a work tree of its own. None if it may not build what the cache lacks."""
    jobs: dict[str, Job] = {}
    for name, each in pipeline.jobs.items():  # other tests only guard it, and may fail for the very same reason
        needs = (jobs[need].needs if jobs[need].tests and not jobs[need].outputs else (need,) for need in each.needs)
        jobs[name] = replace(each, needs=tuple(dict.fromkeys(chain.from_iterable(needs))))
    jobs[job] = replace(jobs[job], cache=False, inputs=())
    with only_run(pipeline.root, warn):
        run = _NeedsOfAJob(replace(pipeline, jobs=jobs), job, settings, may_build, shield)
        record = build(run.selection, run.settings, sys.stdout, run).record
    for name, outcome in record.outcomes.items() if record else ():
        if outcome.state == "failed":
            raise StokerError(f"{name} fails there: {outcome.cause}")
    return run.assignment


def run_pipeline(pipeline: Pipeline, choice: JobChoice, settings: Settings, stream: TextIO) -> tuple[RunRecord, int]:
    """The record of its jobs and builds, and the exit status."""
    from stoker.install.preflight import faulty_files

    for error in faulty_files(settings):
        raise error
    if pipeline.test_policy:
        from stoker.results.policy import read_policy

        read_policy(pipeline.test_policy)  # a mistake in it shows now, and not after the tests
    with only_run(pipeline.root, warn):
        if any(job.recipes for job in pipeline.jobs.values()):
            recover(settings)  # an install that a kill left aside must not look absent
        if settings.history and not settings.history.exists() and any(job.tests for job in pipeline.jobs.values()):
            from stoker.ci.cache.shared_history import SharedHistory

            SharedHistory(pipeline, settings, warn).take(job for job in pipeline.jobs.values() if job.tests)
        run = PipelineRun(pipeline, choice, settings)
        try:
            _, record, status = build(run.selection, run.settings, stream, run)
        finally:
            run.project.state.digests.save()
        assert record
        if is_own_prefix(run.settings, pipeline.root):
            _prune_own_prefix(run.settings)
        if any(outcome.log for outcome in record.outcomes.values()):
            run.warn_of_undeclared_files()
    return record, status


def _prune_own_prefix(settings: Settings) -> None:
    """Nobody rolls back there, or runs `stoker prune`. Only jobs that an earlier run submitted may need an old tree."""
    from stoker.api.prefix_upkeep import prune
    from stoker.store.commit.usage import LONGEST_JOB_DAYS

    if settings.software_dir.is_dir():
        prune(settings, LONGEST_JOB_DAYS if backend_of(settings).is_remote else 0)


def plan_pipeline(pipeline: Pipeline, choice: JobChoice, settings: Settings) -> tuple[list[Forecast], list[str]]:
    """What would become of each job, and the modules that would be built."""
    run = PipelineRun(pipeline, choice, settings)
    plan = run.selection.plan(run.settings)
    for warning in plan.warnings:
        warn(warning)
    builds = [spec.module for spec in run.needs(plan).steps if spec.to_build]
    return run.forecasts(), builds
