"""What `eb` rehearses, fetches and refuses, where that differs from `stoker build`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.api.hooks import warn_of_uncalled
from stoker.api.selecting import Selection
from stoker.api.stopping import Stopping
from stoker.errors import Fault, StokerError
from stoker.plan.model import Plan
from stoker.plan.os_packages import absent_os_packages
from stoker.report.console import warn
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.sources.gather import Gathered


def rehearse(selection: Selection, settings: Settings, say: Callable[[str], None]) -> None:
    """-x shows the named recipes whether or not they or their dependencies are installed."""
    from stoker.install.dry_run import DryRun

    plan = selection.plan(replace(settings, rebuild=True, dependencies=True))
    dry_run = DryRun(settings, say)
    for spec in plan.steps:
        dry_run.say = say if spec.requested or settings.dependencies else lambda _: None
        dry_run.plan(Plan((spec,)))


def fetch(selection: Selection, settings: Settings) -> Iterator["Gathered"]:
    """The files of the named recipes, and with --robot those of the dependencies that are not installed."""
    from stoker.api import fetching
    from stoker.recipe.edit.injection import files_of

    warn_of_uncalled(settings)
    if settings.dependencies:
        steps = [spec for spec in selection.plan(replace(settings, rebuild=True)).steps if spec.to_build]
        return fetching.fetch(list(fetching.files_of_steps(steps)), steps, settings, warn)
    sources = (file for recipe in selection.recipes for part in recipe.parts for file in files_of(recipe, part))
    return fetching.fetch(list(dict.fromkeys(sources)), [], settings, warn)


class AsEasyBuild(Stopping):
    def __init__(self, settings: Settings, stop: str | None = None) -> None:
        super().__init__(stop)
        self.settings = settings
        self.ends_despite_failures = settings.keep_going

    def needs(self, plan: Plan) -> Plan:
        """Refuses the obstacles for which `eb` has an exit status of their own."""
        for spec in plan.steps:
            if spec.to_build and spec.support.kind == "missing":
                cause = f"{spec.module} needs `eb`, which is not on PATH: {spec.support.reason}"
                raise StokerError(cause, file=spec.recipe.path, fault=Fault.NO_BUILDER)
            if spec.to_build and not (spec.host or self.settings.ignore_osdeps):
                for error in absent_os_packages(spec.recipe):
                    error.fault = Fault.NO_OS_PACKAGE
                    raise error
        return super().needs(plan)
