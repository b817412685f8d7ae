"""Tell of every dependency that has no recipe, all at once, and of the likely reason."""

import os
import re
from collections.abc import Sequence

from stoker.errors import InputError, did_you_mean
from stoker.naming import PackageId
from stoker.plan.catalog import RecipeFinder
from stoker.plan.model import Edge, Spec
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.model import Recipe, ToolchainName
from stoker.toolchains.table import SUBTOOLCHAINS
from stoker.versions import VersionKey, version_key

Missing = Sequence[tuple[Recipe, Edge]]

MAX_SUGGESTED = 100
NEXT_STEP = "change the version, add the recipe's folder with --recipes, or take it from the host with --filter-deps"


class MissingDependencyError(InputError):
    pass


def toolchain_in_file_name(recipe: Recipe) -> ToolchainName | None:
    stem = os.path.basename(recipe.path).removesuffix(".eb").removeprefix(f"{recipe.name}-")
    names = "|".join(sorted(SUBTOOLCHAINS, key=len, reverse=True))
    match = re.search(rf"-({names})-([0-9].*)", stem.removesuffix(recipe.versionsuffix))
    return ToolchainName(match[1], match[2]) if match else None


def name_mismatch(recipe: Recipe) -> InputError | None:
    """A file name that has the form NAME-VERSION... but tells of another module than the contents do."""
    name, expected = os.path.basename(recipe.path), file_name_of(recipe.module)
    if name == expected or not re.match(rf"{re.escape(recipe.name)}-v?[0-9]", name):
        return None
    promised, actual = toolchain_in_file_name(recipe), recipe.toolchain
    if promised and (promised.name != actual.name or not f"{promised.version}-".startswith(f"{actual.version}-")):
        line = recipe.lines.get("toolchain")
        inside = "system" if actual.is_system else f"{actual.name}/{actual.version}"
        cause = f"the file is named for {promised.name}/{promised.version}, but its toolchain is {inside}"
    else:
        line = recipe.lines.get("version")
        cause = f"the file's name does not match its contents, which make {recipe.module}"
    return InputError(cause, file=recipe.path, line=line, hint=f"correct the recipe, or rename it to {expected}")


def missing_in(steps: Sequence[Spec]) -> Missing:
    """Those of the named recipes come first."""
    return [(spec.recipe, edge) for spec in reversed(steps) for edge in spec.missing]


def missing_errors(missing: Missing, catalog: RecipeFinder) -> list[InputError]:
    """One error for each module that is missing, at the first recipe that wants it."""
    resolver = Resolver(catalog)
    wanted: dict[str, list[tuple[Recipe, Edge]]] = {}
    for recipe, edge in missing:
        wanted.setdefault(edge.module, []).append((recipe, edge))
    errors: list[InputError] = []
    for (recipe, edge), *others in wanted.values():
        cause = f"missing {_describe(recipe, edge)}" + (f", here and in {len(others)} more" if others else "")
        hint = _suggestion(recipe, edge, catalog, resolver) if len(errors) < MAX_SUGGESTED else None
        errors.append(InputError(cause, file=recipe.path, line=edge.dependency.line, hint=hint))
    return errors


def missing_error(missing: Missing, catalog: RecipeFinder) -> InputError:
    first, *others = errors = missing_errors(missing, catalog)
    hints = "\n  hint: ".join([*_mismatch_hints(missing, catalog, Resolver(catalog)), NEXT_STEP])
    if not others:
        return MissingDependencyError(
            first.cause, file=first.file, line=first.line, hint=f"{first.hint}\n  hint: {hints}"
        )
    lines = [f"{len(errors)} dependencies have no recipe and are not installed"]
    for error in errors:
        lines += [f"  {error.file}:{error.line}: {error.cause}", *([f"      {error.hint}"] if error.hint else [])]
    return MissingDependencyError("\n".join(lines), hint=hints)


def _describe(recipe: Recipe, edge: Edge) -> str:
    if edge.is_toolchain:
        return f"toolchain {edge.module}"
    anywhere_below = edge.dependency.toolchain is None and SUBTOOLCHAINS.get(recipe.toolchain.name)
    return f"dependency {edge.module}" + (" (or with a subtoolchain)" if anywhere_below else "")


def _mismatch_hints(missing: Missing, catalog: RecipeFinder, resolver: Resolver) -> list[str]:
    hints = []
    for recipe in {recipe.path: recipe for recipe, _ in missing}.values():
        if mismatch := name_mismatch(recipe):
            own = [edge.dependency for other, edge in missing if other is recipe and not edge.is_toolchain]
            promised = toolchain_in_file_name(recipe) or recipe.toolchain
            found = sum(catalog.has(resolver.module_of(dependency, promised)) for dependency in own)
            cure = f"; with {promised.name}/{promised.version}, {found} of these {len(own)} exist" if found else ""
            hints.append(f"{recipe.path}:{mismatch.line}: {mismatch.cause}{cure}")
    return hints


def _suggestion(recipe: Recipe, edge: Edge, catalog: RecipeFinder, resolver: Resolver) -> str:
    dependency = edge.dependency
    modules = catalog.modules_named(dependency.name)
    if not modules:
        meant = did_you_mean(dependency.name, catalog.names() - {dependency.name})
        return f"no recipe is called {dependency.name}" + (f"; {meant}" if meant else "")
    levels = resolver.hierarchy(dependency.toolchain or recipe.toolchain)
    usable = [f"-{level.name}-{level.version}" for level in levels]

    wanted = f"{dependency.version}-"

    def closeness(module: str) -> tuple[int, VersionKey, int]:
        version = PackageId.of(module).version
        shared = sum(version.startswith(wanted[:end]) for end in range(1, len(wanted) + 1))
        return shared, version_key(version.partition("-")[0]), -len(version)

    ranked = sorted(modules, key=closeness, reverse=True)
    fitting = [module for module in ranked if any(toolchain in module for toolchain in usable)]
    same_version = [module for module in ranked if f"{module}-".startswith(f"{dependency.name}/{wanted}")]
    nearest = list(dict.fromkeys(fitting[:2] + same_version + fitting)) or ranked
    return f"nearest: {', '.join(map(file_name_of, nearest[:3]))}"
