"""Set a pipeline up from the command line, for `stoker ci`."""

import argparse
import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from stoker.ci.cache import JobCache
from stoker.ci.file.reader import read_pipeline
from stoker.ci.forecast import Forecast, Forecaster, assign
from stoker.ci.inputs.keys import printable
from stoker.ci.inputs.project import Project, state_dir
from stoker.ci.model import Job, Pipeline
from stoker.ci.stack import Stack
from stoker.cli.options import argument_choices, read_choices
from stoker.config.choices import settings_from
from stoker.config.standing import choose, standing_choices
from stoker.config.table import OPTIONS
from stoker.errors import InputError, did_you_mean
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.settings import Settings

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


def _plan_recipes(settings: Settings, names: Sequence[str]) -> tuple[Plan, list[str]]:
    from stoker.api.planning import load_named, plan_recipes
    from stoker.recipe.collection.index import RecipeIndex

    index = RecipeIndex(settings.recipes, settings.index_dir)
    recipes = load_named(names, index, settings)
    plan = plan_recipes(recipes, index, settings)
    index.save()
    module_of = {spec.recipe.module: spec.module for spec in plan.steps}
    return plan, [module_of[recipe.module] for recipe in recipes]


class Setup:
    def __init__(self, pipeline: Pipeline, arguments: argparse.Namespace) -> None:
        self.pipeline = pipeline
        history = choose(OPTIONS["history"], str(state_dir(pipeline.root) / "history.db"), "the default")
        builds = any(job.recipes for job in pipeline.jobs.values())  # or else EasyBuild's settings have no bearing
        choices = read_choices(arguments) if builds else [*standing_choices(), *argument_choices(arguments)]
        self.settings = settings_from([history, *choices])
        only = _named(pipeline, arguments.job)
        self.jobs = _chosen(pipeline, only, _named(pipeline, arguments.left_out))
        self.project = Project(pipeline, self.settings, arguments.base or os.environ.get("GITHUB_BASE_REF") or None)
        self.stack = Stack(pipeline, self.jobs, self.settings, partial(_plan_recipes, self.settings))
        self.cache = JobCache(self.settings, cache(warn))
        afresh = (only or set(pipeline.jobs)) if arguments.afresh else set()
        self.assignments = assign(self.jobs, self.project, self.stack, afresh)
        for job in self.jobs:
            for pattern in self.project.unmatched_inputs(job):
                warn(f"{pipeline.file}:{job.line}: the input {pattern!r} of {job.name} matches no file")
        for warning in self.stack.plan.warnings:
            warn(warning)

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

    def builds(self) -> Plan:
        """No software is built for a job that the cache has."""
        if not any(spec.to_build for spec in self.stack.plan.steps):
            return Plan(())
        here = self.settings.backend == "local"  # other hardware has other keys
        cached = {each.name for each in self.forecasts() if each.state == "cached" and here}
        jobs = [job for job in self.jobs if job.name not in cached or not job.run]
        return self.stack.plan_of([module for job in jobs for module in self.stack.built_for(job)])
