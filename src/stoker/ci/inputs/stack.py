"""The software that jobs load: recipes to build, and modules that are there."""

from collections.abc import Sequence
from functools import cache

from stoker.ci.model import Job, Pipeline
from stoker.errors import InputError, StokerError
from stoker.modules.environment import load_order
from stoker.plan.model import Plan
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.store.prefix import Store


def recipes_of(pipeline: Pipeline, jobs: Sequence[Job]) -> list[str]:
    """A recipe beside the pipeline goes before one of that name in the folders of recipes."""
    return [str(file) if (file := pipeline.root / recipe).is_file() else recipe for recipe in _as_written(jobs)]


def _as_written(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(recipe for job in jobs for recipe in job.recipes))


class Stack:
    def __init__(
        self, pipeline: Pipeline, jobs: Sequence[Job], settings: Settings, plan: Plan, recipes: Sequence[Recipe]
    ) -> None:
        """`recipes` are those that `recipes_of` names, and `plan` is theirs."""
        self.pipeline = pipeline
        self.store = Store(settings)
        self.plan = plan
        module_of = {spec.recipe.module: spec.module for spec in plan.steps}
        self._module_of = {
            name: module_of[recipe.module] for name, recipe in zip(_as_written(jobs), recipes, strict=True)
        }
        self._specs = {spec.module: spec for spec in self.plan.steps}
        self._closure = cache(self._with_dependencies)

    def built_for(self, job: Job) -> list[str]:
        return [self._module_of[recipe] for recipe in job.recipes]

    def modules_of(self, job: Job) -> tuple[str, ...]:
        return (*self.built_for(job), *job.modules)

    def closure_of(self, job: Job) -> dict[str, str]:
        """All the modules that the job stands on. One that is still to be built has its build key, any other ""."""
        try:
            return self._closure(self.modules_of(job))
        except StokerError as error:
            cause = f"the modules of the job {job.group!r}: {error.cause}"
            raise InputError(cause, file=self.pipeline.file, line=job.line, hint=error.hint) from None

    def _with_dependencies(self, modules: tuple[str, ...]) -> dict[str, str]:
        steps = self.plan_of([module for module in modules if module in self._specs]).steps
        present = [module for module in modules if module not in self._specs]
        present += [need.module for spec in steps for need in spec.needs if need.external and not need.build_only]
        keys = {}
        if present:
            from stoker.execute.environment import Catalogue

            keys = {module.name: "" for module in load_order(present, Catalogue(self.store).module)}
        return keys | {spec.module: spec.key if spec.to_build else "" for spec in steps}

    def plan_of(self, modules: Sequence[str]) -> Plan:
        """The part of the plan that these modules stand on."""
        wanted = set(modules)
        for spec in reversed(self.plan.steps):
            if spec.module in wanted:
                wanted.update(need.module for need in spec.all_needs)
        return Plan(tuple(spec for spec in self.plan.steps if spec.module in wanted), self.plan.warnings)
