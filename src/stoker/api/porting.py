"""Move recipes to another generation of toolchains, or to another release."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from stoker.api.planning import draft_plan
from stoker.authoring.output import unified_diff, write_recipes
from stoker.authoring.port.generation import Generation, variant_of
from stoker.authoring.port.porter import Port, Porter
from stoker.authoring.port.written import PatchTrial, WrittenRecipe
from stoker.errors import InputError
from stoker.lifecycle.dialect import index_for
from stoker.plan.catalog import RecipeFinder
from stoker.plan.conflicts import version_conflicts
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.model import Recipe, ToolchainName
from stoker.recipe.reading.reader import recipe_text
from stoker.settings import Settings
from stoker.toolchains.table import SUBTOOLCHAINS


class Porting(Struct):
    written: list[WrittenRecipe]  # dependencies first
    modules: dict[str, str]  # for each name that was given
    faults: list[str]  # why a written recipe can't be built as it is


def port(
    names: Sequence[str],
    to: str | None,
    version: str | None,
    output: Path,
    settings: Settings,
    *,
    overwrite: bool = False,
) -> Porting:
    """The recipes that are in `output` already count as part of the generation; those in its subfolders don't."""
    if version and len(names) != 1:
        raise InputError("--version is for one recipe at a time")
    index = index_for(settings, lenient=True)
    try:
        named = [index.load(name) for name in names]
        finder = RecipeFinder(named, index, settings.recipes, bound_for=output)
        target = Generation.called(to, finder, Resolver(finder)) if to else None
        ports, mine = _moved(named, target, finder)
        trials: list[PatchTrial] = []
        if version:
            from stoker.api.porting_release import move_release

            own = mine[named[0].module]
            generation = Generation.of(own.new.toolchain, finder, Resolver(finder))
            steps = draft_plan(_finder_of(ports, finder, output, settings), settings).steps
            earlier = (spec.recipe for spec in steps if Path(spec.recipe.path).parent.resolve() == output.resolve())
            others = {each.module: each for each in (*earlier, *(each.new for each in ports))}
            del others[own.new.module]
            trials = move_release(own, version, list(others.values()), generation, index, settings)
        ports = [each for each in ports if each.new.module != each.old.module]
        for each in (each for each in ports if each.old.module in mine):
            generation = target or Generation.of(each.new.toolchain, finder, Resolver(finder))
            each.notes += _rivals(each.new, generation, finder)
            if target and target.asked_for and not target.lowest_above({target.asked_for, each.new.toolchain}):
                each.notes.append(f"it stays with {each.new.toolchain.name}; --try-toolchain changes the compiler")
        faults = _clashes(_finder_of(ports, finder, output, settings), settings)
    finally:
        index.save()
    modules = {name: _counterpart(mine[old.module].new, target) for name, old in zip(names, named, strict=True)}
    if not ports:
        hint = "name another generation with --to, or another release with --version"
        if toolchains := [file_name_of(module) for module in modules.values() if module not in mine]:
            hint = f"{to} has toolchains of its own: {', '.join(toolchains)}"
        raise InputError(f"there is nothing to change in {', '.join(names)}", hint=hint)
    write_recipes([(each.new, each.text) for each in ports], output, overwrite=overwrite)
    written = [_written(each, output, each.old.module in mine, trials) for each in ports]
    return Porting(written, modules, faults)


def _moved(named: list[Recipe], target: Generation | None, finder: RecipeFinder) -> tuple[list[Port], dict[str, Port]]:
    """All ports, and those of the named recipes. One that has no toolchain, or is there already, stays as it is."""
    mine = {recipe.module: Port(recipe, recipe, recipe_text(recipe.path), []) for recipe in named}
    if target is None:
        return list(mine.values()), mine
    porter = Porter(target, finder)
    staying = [each for each in mine.values() if each.old.toolchain.is_system or target.has(each.old.toolchain)]
    mine |= {recipe.module: porter.port(recipe) for recipe in named if mine[recipe.module] not in staying}
    return [*porter.ports.values(), *staying], mine


def _rivals(recipe: Recipe, generation: Generation, finder: RecipeFinder) -> list[str]:
    """Notes on the recipes of the same package that the generation has."""
    if finder.has(recipe.module):
        return [f"there is a recipe of {recipe.module} already"]
    usual = generation.usual(recipe.name, recipe.toolchain)
    if usual and usual.version != recipe.version and generation.users[variant_of(usual)]:
        return [f"other recipes depend on {usual.module}, which can't be loaded with it"]
    return []


def _counterpart(recipe: Recipe, target: Generation | None) -> str:
    """The module that takes its place. A toolchain is not ported: the generation has its own."""
    if target and recipe.toolchain.is_system and recipe.name in SUBTOOLCHAINS:
        new = target.toolchain_for(ToolchainName(recipe.name, recipe.version + recipe.versionsuffix))
        return f"{new.name}/{new.version}"
    return recipe.module


def _finder_of(ports: list[Port], old: RecipeFinder, output: Path, settings: Settings) -> RecipeFinder:
    return RecipeFinder([each.new for each in ports], old.index, settings.recipes, bound_for=output)


def _clashes(finder: RecipeFinder, settings: Settings) -> list[str]:
    steps = draft_plan(finder, settings).steps
    requested = [spec for spec in steps if spec.requested]
    return [f"{spec.module}: {error.cause}" for spec in requested for error in version_conflicts(steps, [spec])]


def _written(each: Port, output: Path, requested: bool, trials: list[PatchTrial]) -> WrittenRecipe:
    file = os.path.abspath(output / file_name_of(each.new.module))
    diff = unified_diff(recipe_text(each.old.path), each.text, os.path.basename(each.old.path), os.path.basename(file))
    return WrittenRecipe(file, each.old.path, each.new.module, requested, each.notes, trials * requested, diff)
