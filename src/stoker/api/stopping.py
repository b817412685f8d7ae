"""A build that stops after a step, and leaves its build folder."""

from msgspec.structs import replace

from stoker.api.goal import Goal
from stoker.errors import InputError
from stoker.phases import STOPS, stop_in
from stoker.plan.model import Plan
from stoker.settings import Settings


def settings_for_a_stop(settings: Settings) -> Settings:
    """A cache has only whole installs."""
    if settings.backend != "local" or settings.skip or settings.module_only or settings.sanity_check_only:
        raise InputError("--stop does not go with Slurm, --skip, --module-only or --sanity-check-only")
    return replace(settings, caches=())


class Stopping(Goal):
    """The named recipes stop after the step, if one is given. What they lack is installed."""

    def __init__(self, step: str | None) -> None:
        super().__init__(STOPS[step] if step else None)

    def needs(self, plan: Plan) -> Plan:
        stopped = {
            spec.module: spec
            for spec in plan.steps
            if spec.to_build and ((self.stop_before and spec.requested) or stop_in(spec.recipe.package.parameters))
        }
        for spec in stopped.values():
            if spec.support.kind != "native":
                raise InputError(f"--stop: stoker does not build {spec.module} itself: {spec.support.reason}")
        for spec in plan.steps if stopped else ():
            if spec.to_build and (need := next((need for need in spec.needs if need.module in stopped), None)):
                raise InputError(f"--stop: {spec.module} needs {need.module}, which would not be installed")
        return plan
