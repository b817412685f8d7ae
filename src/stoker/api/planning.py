"""Wire the recipe index, the prefix and the builders to the planner."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from stoker.lifecycle.registry import support_for
from stoker.plan.model import Plan
from stoker.plan.planner import Planner
from stoker.plan.scope import narrowed
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings
from stoker.store.prefix import Store
from stoker.store.upstream import Layers


def plan_for(names: Sequence[str], settings: Settings) -> Plan:
    index = RecipeIndex(settings.recipes, settings.index_dir)
    try:
        return plan_recipes(load_named(names, index, settings), index, settings)
    finally:
        index.save()


def load_named(names: Sequence[str], index: RecipeIndex, settings: Settings) -> list[Recipe]:
    recipes = [index.load(name) for name in names]
    if not settings.tries:
        return recipes
    from stoker.api.trying import TriedRecipes

    return TriedRecipes(recipes, index, settings).recipes()


def plan_recipes(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> Plan:
    return narrowed(planner_for(recipes, index, settings).plan(), settings, Store(settings).installed)


def planner_for(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> Planner:
    return Planner(
        recipes,
        index,
        settings,
        installed=Layers(settings).installed,
        support=lambda recipe, host: support_for(recipe, host, settings),
        locate=partial(_locate, settings),
    )


def _locate(settings: Settings, source: Source) -> Path | None:
    from stoker.sources.fetch import Fetcher

    return Fetcher(settings).locate(source)
