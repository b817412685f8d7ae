"""The toolchains below a toolchain, with the versions that their recipes give them."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from stoker.recipe.model import Recipe, ToolchainName, full_version
from stoker.toolchains.table import COMPILERS, SUBTOOLCHAINS


class Recipes(Protocol):
    """Recipes by the name of their module."""

    def find(self, module: str) -> Recipe | None: ...

    def has(self, module: str) -> bool: ...


def hierarchy(
    toolchain: ToolchainName, recipes: Recipes, families: Mapping[str, tuple[str, ...]] = SUBTOOLCHAINS
) -> tuple[ToolchainName, ...]:
    """The toolchain and all below it, level by level, as in foss, gompi, gfbf, GCC, GCCcore."""
    found = {toolchain.name: toolchain}
    queue = [toolchain]
    for current in queue:
        for below in _subtoolchains(current, recipes, families.get(current.name)):
            if below.name not in found:
                found[below.name] = below
                queue.append(below)
    return tuple(queue)


def _subtoolchains(
    toolchain: ToolchainName, recipes: Recipes, names: tuple[str, ...] | None
) -> Iterator[ToolchainName]:
    if names == () or (recipe := recipes.find(f"{toolchain.name}/{toolchain.version}")) is None:
        return
    versions = dict(reversed(list(_mentions(recipe))))
    if names is None:  # a site's own toolchain stands on whichever known ones its recipe mentions
        known = [name for name in versions if name in SUBTOOLCHAINS and name != "system"]
        names = tuple(sorted(known, key=_height, reverse=True))
    for name in names:
        if name in versions:
            yield ToolchainName(name, versions[name])
        elif name not in COMPILERS and recipes.has(f"{name}/{toolchain.version}"):
            yield ToolchainName(name, toolchain.version)
        elif version := _mentioned_by_dependencies(name, recipe, recipes):
            yield ToolchainName(name, version)


def _height(name: str) -> int:
    return 1 + max(map(_height, SUBTOOLCHAINS[name]), default=0)


def _mentions(recipe: Recipe) -> Iterator[tuple[str, str]]:
    """The names and versions of a recipe's dependencies and of their toolchains."""
    for dependency in recipe.dependencies:
        if not dependency.build_only:
            yield dependency.name, dependency.version + dependency.versionsuffix
            if dependency.toolchain:
                yield dependency.toolchain.name, dependency.toolchain.version


def _mentioned_by_dependencies(name: str, recipe: Recipe, recipes: Recipes) -> str | None:
    if name not in COMPILERS:
        return None
    for dependency in recipe.dependencies:
        version = full_version(dependency.version, dependency.toolchain or recipe.toolchain, dependency.versionsuffix)
        if (inner := recipes.find(f"{dependency.name}/{version}")) and (found := dict(_mentions(inner)).get(name)):
            return found
    return None
