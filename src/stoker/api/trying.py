"""Write the recipes that the --try options ask for. They are files, so that `eb` and Slurm jobs can read them too."""

import ast
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stoker.errors import InputError, did_you_mean
from stoker.lifecycle.registry import builder_class
from stoker.plan.catalog import RecipeFinder
from stoker.plan.graph import edges_of
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.collection.index import RecipeIndex, file_name_of
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.injection import files_of
from stoker.recipe.edit.new_version import refuse_old_source, with_version
from stoker.recipe.model import SYSTEM, Recipe, ToolchainName
from stoker.recipe.parameters import COMMON
from stoker.recipe.reading.checksums import CHECKSUMS_FILE
from stoker.recipe.reading.reader import recipe_text, with_text
from stoker.report.console import warn
from stoker.settings import Settings
from stoker.sources.shelf import Shelf
from stoker.store.upstream import Layers
from stoker.system.atomic import replace_file
from stoker.toolchains.mapping import map_hierarchy

Moves = Mapping[ToolchainName, ToolchainName]


class TriedRecipes:
    """All new recipes go into one folder, where the planner finds the dependencies beside the named ones."""

    def __init__(self, named: Sequence[Recipe], index: RecipeIndex, settings: Settings) -> None:
        self.named = named
        self.index = index
        self.settings = settings
        self.catalog = RecipeFinder(named, index, settings.recipes)
        self.installed = Layers(settings).installed
        self.resolver = Resolver(self.catalog, lambda module: self.installed(module) is not None, settings)
        self.filters = DependencyFilter(settings.filter_deps)
        self.made: dict[str, tuple[Recipe, str]] = {}  # by module: as read in the original's place, and its text

    def recipes(self) -> list[Recipe]:
        modules = [self._try(recipe) for recipe in self.named]
        contents = sorted((recipe.path, text) for recipe, text in self.made.values())
        folder = self.settings.index_dir / "tried" / hashlib.sha256(ascii(contents).encode()).hexdigest()[:12]
        folder.mkdir(parents=True, exist_ok=True)
        for recipe, text in self.made.values():
            _place(recipe, text, folder)
        for original in self.named:
            self._link_neighbours(original, folder)
        return [self.index.load(folder / file_name_of(module)) for module in modules]

    def _try(self, recipe: Recipe) -> str:
        text, moves = recipe_text(recipe.path), dict[ToolchainName, ToolchainName]()
        if self.settings.try_update_deps:
            text = self._ported(recipe)
        elif self.settings.try_toolchain:
            target = self._target(recipe)
            if self.settings.map_toolchains:
                moves = map_hierarchy(self.resolver.hierarchy(recipe.toolchain), self.resolver.hierarchy(target))
            text = self._moved(text, recipe, moves.get(recipe.toolchain, target), moves)
        if version := self.settings.try_software_version:
            text = _with_version(text, recipe, version)
        for amendment in self.settings.try_amend:
            text = _amended(text, recipe, *amendment.split("=", 1))
        new = with_text(recipe, text)
        refuse_old_source(recipe, new, Shelf(self.settings).locate)
        self.made[new.module] = (new, text)
        if moves:
            self._move_dependencies(recipe, moves)
        return new.module

    def _ported(self, recipe: Recipe) -> str:
        """As `stoker port` would write it."""
        from stoker.authoring.port.generation import Generation
        from stoker.authoring.port.porter import Porter

        target = self._target(recipe) if self.settings.try_toolchain else recipe.toolchain
        porter = Porter(Generation.of(target, self.catalog, self.resolver), self.catalog)
        if self.settings.map_toolchains and not recipe.toolchain.is_system:
            target = map_hierarchy([recipe.toolchain], self.resolver.hierarchy(target))[recipe.toolchain]
        own = porter.port(recipe, toolchain=target)
        for port in porter.ports.values():
            if port is not own:
                self.made.setdefault(port.new.module, (port.new, port.text))
        return own.text

    def _target(self, recipe: Recipe) -> ToolchainName:
        name, version = self.settings.try_toolchain
        target = ToolchainName(name or recipe.toolchain.name, version or recipe.toolchain.version)
        if target.is_system:
            return SYSTEM
        if not self.catalog.has(module := f"{target.name}/{target.version}"):
            hint = did_you_mean(module, self.catalog.modules_named(target.name))
            raise InputError(f"there is no recipe of the toolchain {module}", hint=hint)
        return target

    def _move_dependencies(self, root: Recipe, moves: Moves) -> None:
        """A dependency that the new toolchains have already stays as it is, and so does all below it."""
        pending, seen = [root], {root.module}
        while pending:
            for edge in edges_of(pending.pop(), self.resolver, self.filters):
                recipe = None if edge.is_toolchain or edge.module in seen else self.catalog.find(edge.module)
                seen.add(edge.module)
                if recipe is None or recipe.toolchain not in moves or self._is_replaced(recipe, moves):
                    continue
                text = self._moved(recipe_text(recipe.path), recipe, moves[recipe.toolchain], moves)
                new = with_text(recipe, text)
                if not (self.catalog.has(new.module) or self.installed(new.module)):
                    self.made.setdefault(new.module, (new, text))
                    pending.append(recipe)

    def _is_replaced(self, recipe: Recipe, moves: Moves) -> bool:
        return recipe.name == "binutils" and self._binutils(moves) is not None

    def _binutils(self, moves: Moves) -> str | None:
        """It goes with the compiler: the version that the new GCCcore was built with."""
        cores = [level for level in moves.values() if level.name == "GCCcore"]
        core = self.catalog.find(f"GCCcore/{cores[0].version}") if cores else None
        return next((each.version for each in core.dependencies if each.name == "binutils"), None) if core else None

    def _moved(self, text: str, recipe: Recipe, target: ToolchainName, moves: Moves) -> str:
        editor = Editor(text, recipe.path)
        editor.assign(
            "toolchain", "SYSTEM" if target.is_system else repr({"name": target.name, "version": target.version})
        )
        binutils = self._binutils(moves)
        for statement in (*editor.assignments("dependencies"), *editor.assignments("builddependencies")):
            for node in ast.walk(statement):
                words = [getattr(item, "value", None) for item in node.elts] if isinstance(node, ast.Tuple) else []
                if not isinstance(node, ast.Tuple) or len(words) < 2:
                    continue
                if binutils and words[0] == "binutils":
                    editor.replace(node.elts[1], repr(binutils))
                for old, new in moves.items():
                    if words == [old.name, old.version]:
                        editor.replace(node, repr((new.name, new.version)))
        return editor.result()

    def _link_neighbours(self, original: Recipe, folder: Path) -> None:
        """The recipes beside a named one still count, unless its folder is one of those that are searched anyway."""
        beside = Path(original.path).parent
        if not any(beside.resolve().is_relative_to(root.resolve()) for root in self.settings.recipes):
            for file in beside.glob("*.eb"):
                with suppress(InputError):
                    if (recipe := self.index.load(file)).module not in self.made:
                        _place(recipe, recipe_text(file), folder)


def _with_version(text: str, recipe: Recipe, version: str) -> str:
    old = with_text(recipe, text)
    text = with_version(text, old, version)
    if _checked(old) > _checked(with_text(recipe, text)):
        warn(f"the files of {old.name} {version} are not verified, as the checksums are those of {old.version}")
    return text


def _checked(recipe: Recipe) -> int:
    return sum(bool(file.checksums) for part in recipe.parts for file in files_of(recipe, part))


def _amended(text: str, recipe: Recipe, name: str, value: str) -> str:
    if name == "version":
        return _with_version(text, recipe, value)
    package = with_text(recipe, text).package
    known = {**COMMON, **(parameters_of(package.easyblock) or {}), **package.parameters}
    editor = Editor(text, recipe.path)
    if name not in known and not editor.assignments(name) and builder_class(package.easyblock):
        raise InputError(f"--try-amend: {package.easyblock} has no parameter {name}", hint=did_you_mean(name, known))
    items, current = value.split(","), package.parameters.get(name, COMMON.get(name))
    added = list(filter(None, items))
    if len(items) > 1 and not (items[0] and items[-1]) and isinstance(package.parameters.get(name), list):
        editor.append(f"{name} = {added!r} + {name}" if items[0] else f"{name} = {name} + {added!r}")
    elif isinstance(current, list) or (len(items) > 1 and not isinstance(current, str)):
        editor.assign(name, repr(added))
    else:
        is_number = value.isascii() and value.isdecimal() and ("parallel" in name or type(current) is int)
        editor.assign(
            name, value if value in ("True", "False", "None") else str(int(value)) if is_number else repr(value)
        )
    return editor.result()


def _place(recipe: Recipe, text: str, folder: Path) -> None:
    """Write a recipe, with links to the files that it has beside it."""
    file = folder / file_name_of(recipe.module)
    if not file.exists() or recipe_text(file) != text:
        replace_file(file, text.encode())
    names = [source.filename for part in recipe.parts for source in files_of(recipe, part)]
    tests = recipe.package.parameters.get("tests")  # scripts, or WIEN2k's cases, which each have a structure
    names += [test if isinstance(test, str) else f"{test[0]}.struct" for test in (tests is not True and tests) or ()]
    for name in (*names, CHECKSUMS_FILE):
        first = Path(name).parts[0]
        if first not in ("/", "..") and (original := Path(recipe.path).with_name(first)).exists():
            with suppress(FileExistsError):
                (folder / first).symlink_to(original)
