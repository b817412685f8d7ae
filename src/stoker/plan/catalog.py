"""Where the planner looks for a recipe: among those named, then beside them, then in the index."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from stoker.errors import InputError
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.model import Recipe
from stoker.toolchains.hierarchy import Recipes

MAX_NEIGHBOURS_READ = 500

Hook = Callable[[Recipe], Recipe]


class Index(Recipes, Protocol):
    def load(self, name_or_path: str, /) -> Recipe: ...

    def modules_named(self, name: str, /) -> list[str]: ...

    def names(self) -> list[str]: ...

    def stamp_of(self, recipe: Recipe, /) -> str | None: ...


def _outside(roots: Sequence[Path], folders: Iterable[str]) -> list[Path]:
    """The folders that lie below none of the roots, by the path given or by their real one."""
    starts = tuple(os.path.join(root, "") for root in roots)
    others = [Path(folder).resolve() for folder in folders if not f"{folder}/".startswith(starts)]
    real_roots = [root.resolve() for root in roots] if others else []
    return [folder for folder in others if not any(map(folder.is_relative_to, real_roots))]


class RecipeFinder:
    def __init__(
        self,
        named: Sequence[Recipe],
        index: Index,
        indexed: Sequence[Path],
        hook: Hook | None = None,
        *,
        bound_for: Path | None = None,
    ) -> None:
        """`hook` changes each recipe that is found. The named ones have been through it.

        `bound_for` is a folder that they will be written to, whose recipes will then lie beside them.
        """
        self.index = index
        self._hook = hook
        self.named: dict[str, Recipe] = {}
        for recipe in named:
            other = self.named.setdefault(recipe.module, recipe)
            if other is not recipe and os.path.realpath(other.path) != os.path.realpath(recipe.path):
                cause = f"this recipe and {other.path} would both install {recipe.module}"
                raise InputError(cause, file=recipe.path, hint="name one of them, or give one a versionsuffix")
        # Inside the indexed folders their order decides, so that a site's recipes stay ahead of the public ones.
        homes = [os.path.abspath(bound_for)] if bound_for else []
        folders = _outside(indexed, dict.fromkeys([*homes, *(os.path.dirname(each.path) for each in named)]))
        self._beside = {file.name: file for folder in reversed(folders) for file in sorted(folder.glob("*.eb"))}
        self._found: dict[str, Recipe | None] = dict(self.named)

    def has(self, module: str) -> bool:
        if module in self._found or file_name_of(module) in self._beside:
            return self.find(module) is not None
        return self.index.has(module) or module in self._neighbours

    def find(self, module: str) -> Recipe | None:
        if module not in self._found:
            file = self._beside.get(file_name_of(module))
            recipe = self.index.load(str(file)) if file else None
            if recipe is None or recipe.module != module:
                recipe = self._neighbours.get(module) or self.index.find(module)
            self._found[module] = recipe and self._hooked(recipe)
        return self._found[module]

    def _hooked(self, recipe: Recipe) -> Recipe:
        new = self._hook(recipe) if self._hook else recipe
        if new.module != recipe.module:
            cause = f"this recipe is needed for {recipe.module}, but the site's parse_hook makes it {new.module}"
            hint = "have the hook change the dependency too, and name this recipe on the command line"
            raise InputError(cause, file=recipe.path, hint=hint)
        return new

    def modules_named(self, name: str) -> list[str]:
        nearby = (module for module in (*self.named, *self._neighbours) if module.startswith(f"{name}/"))
        return list(dict.fromkeys((*nearby, *self.index.modules_named(name))))

    def names(self) -> set[str]:
        return {*self.index.names(), *(recipe.name for recipe in self._neighbours.values())}

    @cached_property
    def _neighbours(self) -> dict[str, Recipe]:
        """The recipes beside the named ones, whatever their files are called. A broken one concerns nobody yet."""
        recipes: dict[str, Recipe] = {}
        for file in self._beside.values() if len(self._beside) <= MAX_NEIGHBOURS_READ else ():
            try:
                recipe = self.index.load(str(file))
            except InputError:
                continue
            recipes.setdefault(recipe.module, recipe)
        return recipes
