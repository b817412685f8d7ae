"""What recipes mean, with templates and dependencies resolved."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stoker.errors import InputError
from stoker.lifecycle.dialect import index_for
from stoker.naming import hidden_name
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.bulk import map_on_all_cores
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Dependency, Recipe
from stoker.recipe.templates import expand
from stoker.settings import Settings
from stoker.system.secrets import Secrets


def show(
    names: Sequence[str], settings: Settings, render: Callable[[dict[str, Any]], str], *, with_parameters: bool
) -> Iterator[tuple[bool, str]]:
    """For each recipe, whether it could be read, and its text or the error. No name means the whole collection."""
    index = index_for(settings)
    resolver = Resolver(index)

    def shown(item: str | Path) -> tuple[bool, str]:
        try:
            return True, render(describe(_load(item, index), resolver, with_parameters))
        except InputError as error:
            return False, str(error)

    items: Sequence[str | Path] = names or index.paths()
    if not items:
        raise InputError(f"there is no recipe in {', '.join(map(str, settings.recipes))}", hint="see --recipes")
    if not names:
        index.names()  # reads what the index lacks once, rather than in every worker
        index.save()
    yield from map_on_all_cores(shown, items)
    index.save()


def _load(item: str | Path, index: RecipeIndex) -> Recipe:
    if isinstance(item, str):
        return index.load(item)
    from stoker.recipe.reading.reader import read_recipe

    # Past the index, which would keep the whole collection in memory.
    return read_recipe(item, dialect=index.dialect)


def describe(recipe: Recipe, resolver: Resolver, with_parameters: bool) -> dict[str, Any]:
    def module_of(dependency: Dependency) -> str:
        module = resolver.module_of(dependency, recipe.toolchain)
        return hidden_name(module) if dependency.hidden else module

    package = recipe.package
    facts = {
        "file": recipe.path.rpartition("/")[2],
        "name": recipe.name,
        "version": recipe.version,
        "versionsuffix": recipe.versionsuffix,
        "toolchain": {"name": recipe.toolchain.name, "version": recipe.toolchain.version},
        "easyblock": package.easyblock,
        "module": hidden_name(recipe.module) if package.parameters.get("hidden") else recipe.module,
        "dependencies": [module_of(entry) for entry in recipe.dependencies if not entry.build_only],
        "builddependencies": [module_of(entry) for entry in recipe.dependencies if entry.build_only],
        "sources": [source.written_as or source.filename for source in package.sources],
        "patches": [patch.file.filename for patch in package.patches],
        "extensions": [[part.name, part.version or None] for part in recipe.extensions],
        "components": [[part.name, part.version or None] for part in recipe.components],
        "description": recipe.description,
        "homepage": expand(package.parameters.get("homepage"), package.templates),
        "path": recipe.path,
        "warnings": list(recipe.warnings),
    }
    if with_parameters:
        facts["parameters"] = expand(package.parameters, package.templates)
    return Secrets().hide_in(facts) if recipe.varies else facts  # it may have read a token from the environment
