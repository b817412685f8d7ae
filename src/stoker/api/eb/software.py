"""What --list-software and --list-installed-software print."""

import json
from collections.abc import Iterator

from stoker.api.closure import named_row
from stoker.errors import InputError
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.versions import version_key


def software(index: RecipeIndex, settings: Settings, *, installed: bool, detailed: bool, style: str) -> Iterator[str]:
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
    if style != "txt":
        listed = [sorted(packages[name], key=_age) for name in sorted(packages, key=str.lower)]
        yield from (_as_json if style == "json" else _as_markdown)(listed, detailed)
        return
    yield from () if detailed else [""]
    for name in sorted(packages, key=str.lower):
        yield from _in_detail(packages[name]) if detailed else [f"* {name}"]
    yield from [""] if detailed else ()


def _age(recipe: Recipe) -> tuple[object, ...]:
    return version_key(recipe.version), recipe.versionsuffix


def _said(recipe: Recipe, name: str) -> str:
    return str(expand(recipe.package.parameters.get(name), recipe.package.templates)).strip()


def _toolchain(recipe: Recipe) -> str:
    return "system" if recipe.toolchain.is_system else f"{recipe.toolchain.name}/{recipe.toolchain.version}"


def _as_json(packages: list[list[Recipe]], detailed: bool) -> Iterator[str]:
    def entry(recipe: Recipe) -> dict[str, str]:
        words = {name: _said(recipe, name) for name in ("description", "homepage")}
        more = {"toolchain": _toolchain(recipe), "version": recipe.version, "versionsuffix": recipe.versionsuffix}
        return {**words, "name": recipe.name, **more} if detailed else {"name": recipe.name}

    yield json.dumps(
        [entry(recipe) for recipes in packages for recipe in (recipes if detailed else recipes[:1])], indent=4
    )


def _as_markdown(packages: list[list[Recipe]], detailed: bool) -> Iterator[str]:
    yield from ("# List of supported software", "")
    for recipes in packages:
        newest = recipes[-1]
        if not detailed:
            yield f"* {newest.name}"
            continue
        yield from (
            f"### {newest.name}",
            "",
            _said(newest, "description"),
            "",
            f"*homepage*: <{_said(newest, 'homepage')}>",
        )
        yield from ("", "version|toolchain", "-------|---------")
        yield from (f"``{each.version}{each.versionsuffix}``|``{_toolchain(each)}``" for each in recipes)
        yield ""


def _in_detail(recipes: list[Recipe]) -> Iterator[str]:
    recipes = sorted(recipes, key=_age)
    newest = recipes[-1]
    yield from (
        "",
        f"* {newest.name}",
        "",
        _said(newest, "description"),
        "",
        f"homepage: {_said(newest, 'homepage')}",
        "",
    )
    toolchains: dict[str, set[str]] = {}
    for recipe in recipes:
        suffix = recipe.versionsuffix and f" (versionsuffix: '{recipe.versionsuffix}')"
        toolchains.setdefault(f"{recipe.name} v{recipe.version}{suffix}", set()).add(_toolchain(recipe))
    yield from (f"  * {version}: {', '.join(sorted(labels))}" for version, labels in toolchains.items())
