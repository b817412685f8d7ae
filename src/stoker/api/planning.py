"""Wire the recipe index, the prefix and the builders to `resolve` and `judge`."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.api.placing import placer_for
from stoker.api.pull_requests import refuse_pulls
from stoker.lifecycle.dialect import index_for
from stoker.lifecycle.remembered import RememberedSupport
from stoker.lifecycle.site import run_hooks
from stoker.naming import Planned, hidden_name
from stoker.plan.catalog import RecipeFinder
from stoker.plan.judge import PrefixAndHost, judge
from stoker.plan.model import Plan, Spec
from stoker.plan.refusals import refuse_faults, refuse_misplaced_user_modules, refuse_stand_ins_outside, refuse_unpinned
from stoker.plan.resolve import Renewed, resolve
from stoker.plan.resolver import Resolver
from stoker.plan.scope import narrowed
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe, Source
from stoker.schedule.backends import backend_of
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.prefix import Store
from stoker.store.upstream import Layers

if TYPE_CHECKING:
    from stoker.sources.shelf import Shelf


def plan_for(names: Sequence[str], settings: Settings) -> Plan:
    index = index_for(settings)
    try:
        return plan_recipes(load_named(names, index, settings), index, settings)
    finally:
        index.save()


def joined(plans: Sequence[Plan]) -> Plan:
    """Runs in turn, as one. Of a package that several have, the first that builds it counts."""
    if len(plans) == 1:
        return plans[0]
    steps: dict[str, Spec] = {}
    for spec in (spec for plan in plans for spec in plan.steps):
        earlier = steps.setdefault(spec.module, spec)
        kept = spec if spec.to_build and not earlier.to_build else earlier
        steps[spec.module] = replace(kept, requested=earlier.requested or spec.requested)
    return Plan(tuple(steps.values()), tuple(dict.fromkeys(warning for plan in plans for warning in plan.warnings)))


def load_named(names: Sequence[str], index: RecipeIndex, settings: Settings) -> list[Recipe]:
    return as_tried([index.load(name) for name in names], index, settings)


def as_tried(recipes: list[Recipe], index: RecipeIndex, settings: Settings) -> list[Recipe]:
    """With the changes that the `--try-` options ask for, and then those of the site's `parse_hook`."""
    hooks = run_hooks(settings)
    if settings.tries:
        from stoker.api.trying import TriedRecipes

        recipes = TriedRecipes(recipes, index, settings).recipes()
    if hooks is None:
        return recipes
    hooks.recipes = index
    return list(map(hooks.parsed, recipes))


def finder_for(named: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> RecipeFinder:
    """It finds recipes as the site's `parse_hook` leaves them."""
    if (hooks := run_hooks(settings)) is None:
        return RecipeFinder(named, index, settings.recipes)
    hooks.recipes = index
    return RecipeFinder(list(map(hooks.parsed, named)), index, settings.recipes, hooks.parsed)


def plan_recipes(
    recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings, renewed: Renewed | None = None
) -> Plan:
    finder = finder_for(recipes, index, settings)
    plan = draft_plan(finder, settings, renewed)
    refuse_faults(plan, finder)
    plan = narrowed(plan, settings, Store.for_steps(settings, *plan.steps).installed)
    refuse_misplaced_user_modules(plan, settings)
    if settings.sysroot:
        refuse_stand_ins_outside(settings.sysroot, plan)
    if settings.enforce_checksums:
        refuse_unpinned(plan)
    return plan


def draft_plan(finder: RecipeFinder, settings: Settings, renewed: Renewed | None = None) -> Plan:
    """It puts up with missing dependencies and other faults."""
    refuse_pulls(settings)
    builders = RememberedSupport(settings, finder.index.stamp_of)
    placer = placer_for(finder, settings)
    try:
        resolution = resolve(finder, settings.filter_deps, _resolver(finder, settings))
        resolution = replace(resolution, renewed=renewed or {})
        return placer.placed(judge(resolution, prefix_and_host(settings, builders, placer.planned), settings))
    finally:
        builders.save()


def _resolver(finder: RecipeFinder, settings: Settings) -> Resolver:
    """Only --use-existing-modules lets the prefix have a say in what a dependency means."""
    if not settings.use_existing_modules:
        return Resolver(finder, settings=settings)
    installed = Layers(settings).installed
    return Resolver(finder, lambda module: bool(installed(module) or installed(hidden_name(module))), settings)


def prefix_and_host(settings: Settings, builders: RememberedSupport, planned: Planned) -> PrefixAndHost:
    @cache
    def shelf() -> "Shelf":
        from stoker.sources.shelf import Shelf  # only a file without a checksum needs it

        return Shelf(settings)

    def is_newer(source: Source, module: str) -> bool:
        file, manifest = shelf().locate(source), Store(settings).install_dir(module) / layout.MANIFEST
        return file is not None and file.stat().st_mtime_ns > manifest.stat().st_mtime_ns

    return PrefixAndHost(
        installed=Layers(settings, planned).installed,
        support=builders.support_for,
        identify=lambda source: shelf().identify(source),
        is_newer=is_newer,
        builds_locally=not backend_of(settings).is_remote,
    )
