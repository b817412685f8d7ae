"""What `eb` does with the named recipes other than build them."""

import ast
import os
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from stoker.api.planning import plan_recipes
from stoker.errors import InputError
from stoker.plan.conflicts import version_conflicts
from stoker.recipe.collection.index import RecipeIndex, file_name_of
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.model import Recipe
from stoker.recipe.parameters import ALTERNATIVE_NAMES
from stoker.settings import Settings


def without(recipes: Sequence[Recipe], patterns: Sequence[str]) -> list[Recipe]:
    """For --filter-ecs."""
    return [r for r in recipes if not any(fnmatchcase(os.path.basename(r.path), pattern) for pattern in patterns)]


def copy_recipes(recipes: Sequence[Recipe], target: Path) -> str:
    """One recipe may get another name. Several go into a folder."""
    try:
        if len(recipes) > 1:
            target.mkdir(parents=True, exist_ok=True)
        for recipe in recipes:
            copy = target / os.path.basename(recipe.path) if target.is_dir() else target
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not (copy.exists() and copy.samefile(recipe.path)):
                shutil.copyfile(recipe.path, copy)
    except OSError as error:
        raise InputError(f"--copy-ec: {error.strerror}", file=error.filename) from None
    return f"{recipes[0].path if len(recipes) == 1 else f'{len(recipes)} file(s)'} copied to {target}"


def conflicts(recipes: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> list[InputError]:
    """In each recipe and all that it needs, and among the named ones if they were loaded together."""
    whole = replace(settings, rebuild=True, dependencies=True, enforce_checksums=False)
    steps = plan_recipes(recipes, index, whole).steps
    found = list(version_conflicts(steps, steps))
    specs, queue = {spec.module: spec for spec in steps}, [spec for spec in steps if spec.requested]
    first: dict[str, str] = {}
    seen = {spec.module for spec in queue}
    for spec in queue if len(queue) > 1 and not found else ():
        is_alias = spec.host or spec.recipe.package.easyblock == "ModuleRC"
        if not is_alias and first.setdefault(spec.recipe.name, spec.module) != spec.module:
            found.append(InputError(f"together they would load {first[spec.recipe.name]} and {spec.module}"))
        needed = [need.module for need in spec.needs if not need.build_only and need.module in specs.keys() - seen]
        seen.update(needed)
        queue += map(specs.__getitem__, needed)
    return found


def refuse_other_name(recipe: Recipe) -> None:
    if os.path.basename(recipe.path) != (expected := file_name_of(recipe.module)):
        raise InputError(f"by its contents, this file should be called {expected}", file=recipe.path)


def refuse_own_variables(recipe: Recipe) -> None:
    """For --local-var-naming-check=error. Only `eb` knows the parameters of a site's own easyblock."""
    known = parameters_of(recipe.package.easyblock)
    for name in _assigned(ast.parse(Path(recipe.path).read_bytes())) if known else ():
        is_marked = len(name.id) == 1 or name.id.startswith(("local_", "_"))
        if not (is_marked or name.id in (known or ()) or name.id in ALTERNATIVE_NAMES):
            hint = f"if it is a variable of your own, call it local_{name.id}"
            raise InputError(f"{name.id} is no parameter", file=recipe.path, line=name.lineno, hint=hint)


def _assigned(node: ast.AST) -> Iterator[ast.Name]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node
    elif not isinstance(node, ast.comprehension | ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from _assigned(child)
