"""The recipes that a command is about."""

from collections.abc import Sequence

from msgspec import Struct

from stoker.api.planning import load_named, plan_recipes
from stoker.lifecycle.dialect import index_for
from stoker.plan.model import Plan
from stoker.plan.resolve import Renewed
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.settings import Settings


class Selection(Struct, frozen=True):
    recipes: Sequence[Recipe]
    index: RecipeIndex  # where their dependencies are found
    renewed: Renewed = {}

    @property
    def named(self) -> list[str]:
        """The modules that someone has asked for."""
        return [recipe.module for recipe in self.recipes if recipe.module not in self.renewed]

    def plan(self, settings: Settings) -> Plan:
        try:
            return plan_recipes(self.recipes, self.index, settings, self.renewed) if self.recipes else Plan(())
        finally:
            self.index.save()


def select(names: Sequence[str], settings: Settings) -> Selection:
    """Each name is a recipe's path or file name."""
    index = index_for(settings)
    try:
        return Selection(load_named(names, index, settings), index)
    finally:
        index.save()
