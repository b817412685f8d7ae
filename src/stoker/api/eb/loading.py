"""The recipes that EasyBuild's command line names."""

import os
from collections.abc import Sequence
from pathlib import Path

from stoker.api.planning import as_tried
from stoker.errors import Fault, InputError
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.settings import Settings


def load_recipes(names: Sequence[str], index: RecipeIndex, settings: Settings) -> list[Recipe]:
    """Each once. A folder stands for all the recipes below it."""
    recipes = []
    for name in names:
        try:
            paths = RecipeIndex([Path(name)], None).paths() if os.path.isdir(name) else []
            recipes += [index.load(path) for path in list(map(str, paths)) or [name]]
        except InputError as error:
            if not error.file:
                error.fault = Fault.NO_RECIPE
            raise
    return as_tried(list({recipe.path: recipe for recipe in recipes}.values()), index, settings)
