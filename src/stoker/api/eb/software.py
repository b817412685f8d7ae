"""What --list-software and --list-installed-software print."""

from collections.abc import Iterator

from stoker.api.closure import named_row
from stoker.errors import InputError
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.versions import version_key


def software(index: RecipeIndex, settings: Settings, *, installed: bool, detailed: bool) -> Iterator[str]:
    packages: dict[str, list[Recipe]] = {}
    for path in index.paths():
        try:
            recipe = index.load(path)
        except InputError as error:
            warn(f"left out: {error}")
        else:
            packages.setdefault(recipe.name, []).append(recipe)
    yield f"== Found {len(packages)} different software packages"
    if installed:
        kept = {
            name: [r for r in recipes if named_row(r, index, settings).installed] for name, recipes in packages.items()
        }
        packages = {name: recipes for name, recipes in kept.items() if recipes}
        yield f"== Retained {len(packages)} installed software packages"
    yield from () if detailed else [""]
    for name in sorted(packages, key=str.lower):
        yield from _in_detail(packages[name]) if detailed else [f"* {name}"]
    yield from [""] if detailed else ()


def _in_detail(recipes: list[Recipe]) -> Iterator[str]:
    recipes = sorted(recipes, key=lambda recipe: (version_key(recipe.version), recipe.versionsuffix))
    newest = recipes[-1].package
    description, homepage = (
        expand(newest.parameters.get(name), newest.templates) for name in ("description", "homepage")
    )
    yield from ("", f"* {newest.name}", "", str(description).strip(), "", f"homepage: {homepage}", "")
    toolchains: dict[str, set[str]] = {}
    for recipe in recipes:
        toolchain, suffix = recipe.toolchain, recipe.versionsuffix and f" (versionsuffix: '{recipe.versionsuffix}')"
        label = "system" if toolchain.is_system else f"{toolchain.name}/{toolchain.version}"
        toolchains.setdefault(f"{recipe.name} v{recipe.version}{suffix}", set()).add(label)
    yield from (f"  * {version}: {', '.join(sorted(labels))}" for version, labels in toolchains.items())
