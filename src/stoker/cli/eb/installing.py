"""Build or fetch for `stoker eb`, with EasyBuild's rules on what is left alone."""

import sys
from collections.abc import Sequence

from msgspec.structs import replace

from stoker import api
from stoker.api.goal import Goal
from stoker.api.planning import plan_recipes
from stoker.api.selecting import Selection
from stoker.cli.eb import statuses
from stoker.cli.eb.statuses import Exit
from stoker.errors import StokerError
from stoker.plan.model import Plan
from stoker.plan.os_packages import absent_os_packages
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe, Source
from stoker.report.console import complain, warn
from stoker.settings import Settings

_LABELS = {"passed": "[SUCCESS]", "cached": "[SUCCESS]", "failed": "[FAILED] "}


def rehearse(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> int:
    """-x shows the named recipes whether or not they or their dependencies are installed."""
    plan = plan_recipes(recipes, index, replace(settings, rebuild=True, dependencies=True))
    shown = {spec.module for spec in plan.steps if spec.requested or settings.dependencies}
    from stoker.install.dry_run import DryRun

    dry_run = DryRun(settings, print)
    for spec in plan.steps:
        dry_run.say = print if spec.module in shown else lambda _: None
        dry_run.plan(Plan((spec,)))
    return 0


def fetch(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> int:
    from stoker.api import fetching
    from stoker.recipe.edit.injection import files_of

    sources: list[Source] = [file for recipe in recipes for part in recipe.parts for file in files_of(recipe, part)]
    steps = []
    if settings.dependencies:
        steps = [spec for spec in plan_recipes(recipes, index, replace(settings, rebuild=True)).steps if spec.to_build]
        sources = list(fetching.files_of_steps(steps))
    status = 0
    for outcome in fetching.fetch(list(dict.fromkeys(sources)), steps, settings, warn):
        if outcome.error:
            complain(outcome.error)
            status = status or statuses.OF_FAULT.get(outcome.error.fault, statuses.NO_SOURCE)
        else:
            print(f"== {outcome.state}: {outcome.path}", flush=True)
    return status


def install(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> int:
    plan, record, status = api.build(Selection(recipes, index), settings, sys.stdout, _AsEasyBuild(settings))
    outcomes = record.outcomes if record else {}
    steps = [(spec, outcomes[spec.module]) for spec in plan.steps if spec.module in outcomes]
    if steps:
        print(f"== Build succeeded for {sum(outcome.ok for _, outcome in steps)} out of {len(steps)}\n== Summary:")
        for spec, outcome in steps:
            print(f"   * {_LABELS.get(outcome.state, '[SKIPPED]')} {spec.module}")
    if status != statuses.FAILED or settings.keep_going:
        return status
    return statuses.failure_status((outcome, spec.support.kind == "eb") for spec, outcome in steps)


class _AsEasyBuild(Goal):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def needs(self, plan: Plan) -> Plan:
        """Refuses the obstacles for which `eb` has an exit status of their own."""
        for spec in plan.steps:
            if spec.to_build and spec.support.kind == "missing":
                cause = f"{spec.module} needs `eb`, which is not on PATH: {spec.support.reason}"
                raise Exit(StokerError(cause, file=spec.recipe.path), statuses.NO_EASYBLOCK)
            if spec.to_build and not (spec.host or self.settings.ignore_osdeps):
                for error in absent_os_packages(spec.recipe):
                    raise Exit(error, statuses.NO_OS_PACKAGE)
        return plan
