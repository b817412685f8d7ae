"""The options of `stoker eb` that answer a question, and build nothing."""

from collections.abc import Sequence
from pathlib import Path

from stoker.api.eb import recipe_files
from stoker.cli.eb import statuses
from stoker.config.easybuild.table import Configuration, OptionError
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.report.console import complain
from stoker.settings import Settings
from stoker.system.text import decode


def answer(option: str, configuration: Configuration, settings: Settings) -> int:
    style = configuration.value("output-format", "txt")
    if style not in (("txt", "json", "md") if option.endswith("-software") else ("txt",)) and option.startswith(
        ("list-", "avail-")
    ):
        raise OptionError(f"stoker does not print --{option} as {style}", hint="run `eb` itself for this")
    if not option.endswith("-software"):
        from stoker.api.eb.reference import ANSWERS

        print("\n".join(ANSWERS[option](configuration, settings)))
        return 0
    from stoker.api.eb.software import software
    from stoker.lifecycle.dialect import index_for

    index, is_detailed = index_for(settings, lenient=True), configuration.value(option) == "detailed"
    try:
        print("\n".join(software(index, settings, installed="installed" in option, detailed=is_detailed, style=style)))
    finally:
        index.save()
    return 0


def show_recipes(recipes: Sequence[Recipe]) -> int:
    for recipe in recipes:
        print(f"== Contents of {recipe.path}:\n{decode(Path(recipe.path).read_bytes())}")
    return 0


def check_conflicts(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> int:
    found = recipe_files.conflicts(recipes, index, settings)
    for conflict in found:
        complain(conflict)
    if not found:
        print("\nNo conflicts detected!\n")
    return statuses.FAILED if found else 0
