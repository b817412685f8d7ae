"""Find recipes by file name or by module, in folders that are searched in order."""

import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import InputError, did_you_mean
from stoker.naming import PackageId, visible_name
from stoker.recipe.collection.bulk import map_on_all_cores
from stoker.recipe.collection.cache import Cache, stamp_of
from stoker.recipe.collection.layout import Layout
from stoker.recipe.collection.layout import default_collection as default_collection
from stoker.recipe.model import STANDARD, Dialect, Recipe
from stoker.versions import version_key


def file_name_of(module: str) -> str:
    return module.replace("/", "-") + ".eb"


class RecipeIndex:
    """A view of the folders as they are at first use. Make a new one to see later changes."""

    def __init__(
        self, folders: Iterable[Path], index_dir: Path | None, dialect: Dialect = STANDARD, *, lenient: bool = False
    ) -> None:
        self.dialect = STANDARD if dialect == STANDARD else dialect
        self.lenient = lenient
        self._dialect_stamp = "" if self.dialect is STANDARD else f" {zlib.crc32(ascii(dialect).encode()):x}"
        self.folders = tuple(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
        self.index_dir = index_dir
        self._cache = Cache(index_dir, "recipes")
        self._recipes: dict[str, Recipe] = {}
        self._stamps: dict[str, str | None] = {}
        self._paths: dict[str, str | None] = {}
        self._loose: dict[int, dict[str, str]] = {}
        self._shelved: dict[tuple[int, str], dict[str, str]] = {}

    @cached_property
    def layouts(self) -> list[Layout]:
        return [Layout(str(folder)) for folder in self.folders]

    def load(self, name_or_path: str | Path) -> Recipe:
        """A recipe by its path, its file name (`.eb` may be left out) or its module."""
        name = str(name_or_path)
        if os.path.isfile(name):
            return self._read(os.path.abspath(name))
        path = self._path_of(name) if name.count("/") == 1 else self._path_of_file(name.removesuffix(".eb") + ".eb")
        return self._read(path or self._meant_by(name))

    def _meant_by(self, name: str) -> str:
        """The path of the one recipe that a package's name, perhaps with a version, can mean."""
        from stoker.recipe.collection.guessing import choices_text, guesses

        found = [] if name.endswith(".eb") or os.path.isdir(name) else guesses(name[:200], self)
        if len(found) > 1 or (found and found[0].holds):
            cause = f"{name} could mean {'several recipes' if found[1:] else 'this recipe'}:{choices_text(found)}"
            raise InputError(cause, hint=f"name one of them; `stoker search {name.partition('/')[0]}` lists all")
        if path := found and self._path_of(found[0].module):
            return path
        package, _, version = name.partition("/")
        if version.replace(".", "").isdigit() and (others := guesses(package[:200], self)):
            cause = f"there is no recipe of {package} {version:.80}; there are:{choices_text(others)}"
            own = [each for each in others if not each.holds]
            below = next((each for each in own if version_key(each.version) < version_key(version)), None)
            hint = below and f"`stoker port {file_name_of(below.module)} --version {version:.80}` writes one"
            raise InputError(cause, hint=hint or "name one of them")
        raise self._not_found(name)

    def find(self, module: str) -> Recipe | None:
        path = self._path_of(module)
        if path is None:
            return None
        recipe = self._read(path)
        if recipe.module != visible_name(module):
            cause = f"the file is named for {module}, but describes {recipe.module}"
            raise InputError(cause, file=path, line=recipe.lines["version"], hint="rename the file, or correct it")
        return recipe

    def has(self, module: str) -> bool:
        """A broken recipe counts as the module that it is named for, so that `find` can say what is wrong with it."""
        return self._path_of(module) is not None

    def modules_named(self, name: str) -> list[str]:
        modules: list[str] = []
        for at in range(len(self.layouts)):
            modules += [module for module in self._loose_modules(at) if module.startswith(f"{name}/")]
            modules += self._shelved_modules(at, name)
        return list(dict.fromkeys(modules))

    def names(self) -> list[str]:
        """The names of all packages."""
        names: set[str] = set()
        for at, layout in enumerate(self.layouts):
            names.update(layout.shelved, (PackageId.of(key).name for key in self._loose_modules(at) if "/" in key))
        return sorted(names)

    def paths(self) -> list[Path]:
        """Every recipe, less those that a file of the same name in an earlier folder hides."""
        first: dict[str, str] = {}
        for layout in self.layouts:
            for path in layout.paths():
                first.setdefault(os.path.basename(path), path)
        return list(map(Path, first.values()))

    def stamp_of(self, recipe: Recipe) -> str | None:
        """That of its files when they were read. None for a recipe that was changed since, or came from elsewhere."""
        return self._stamps[recipe.path] if self._recipes.get(recipe.path) is recipe and not recipe.varies else None

    def stamp_files(self, *paths: str) -> str | None:
        """Changes with the files, and with the dialect that they are read in."""
        return (stamp := stamp_of(*paths)) and stamp + self._dialect_stamp

    def _stamp(self, path: str) -> str | None:
        return self.stamp_files(path, os.path.dirname(path) + "/checksums.json")

    def save(self) -> None:
        self._cache.save()

    def _path_of(self, module: str) -> str | None:
        if (module := visible_name(module)) not in self._paths:
            self._paths[module] = self._search(module)
        return self._paths[module]

    def _search(self, module: str) -> str | None:
        name = PackageId.of(module).name
        for at in range(len(self.layouts)):
            loose = self._loose_modules(at)
            if path := loose.get(module) or loose.get(file_name_of(module)):
                return path
            if path := self.layouts[at].usual_path(name, file_name_of(module)):
                return path
            if path := self._shelved_modules(at, name).get(module):
                return path
        return None

    def _path_of_file(self, filename: str) -> str | None:
        names, ending = [filename[:at] for at, letter in enumerate(filename) if letter in "-."], f"/{filename}"
        for layout in self.layouts:
            shelved = (path for name in names if name in layout.shelved for path in layout.shelved_recipes(name))
            for path in chain(layout.loose, shelved):
                if path.endswith(ending):
                    return path
        return next((str(path) for path in self.paths() if path.name == filename), None)

    def _loose_modules(self, at: int) -> dict[str, str]:
        """Paths by module; for a broken recipe, by file name."""
        if at not in self._loose:
            modules: dict[str, str] = {}
            for path, module in self._modules_by_path(at).items():
                if module not in modules or path.endswith("/" + file_name_of(module)):
                    modules[module or os.path.basename(path)] = path
            self._loose[at] = modules
        return self._loose[at]

    def _modules_by_path(self, at: int) -> dict[str, str]:
        stamps = {path: self._stamp(path) for path in self.layouts[at].loose}
        known = self._cache.labels(str(self.folders[at])) if stamps else {}
        stale = [path for path, stamp in stamps.items() if path not in known or known[path][0] != stamp]
        if stale:
            self._cache.save()
        for path, (module, data) in zip(stale, map_on_all_cores(partial(_packed, self.dialect), stale), strict=True):
            known[path] = ("", module)
            if data is not None:
                self._cache.put(path, stamps[path], module, data)
        if stale:
            self._cache.save()
        return {path: known[path][1] for path in stamps}

    def _shelved_modules(self, at: int, name: str) -> dict[str, str]:
        if (at, name) not in self._shelved:
            self._shelved[at, name] = dict(self._named_modules(self.layouts[at].shelved_recipes(name), name))
        return self._shelved[at, name]

    def _named_modules(self, paths: list[str], name: str) -> Iterator[tuple[str, str]]:
        for path in paths:
            filename = path.rpartition("/")[2]
            if filename.startswith(f"{name}-"):
                yield f"{name}/{filename[len(name) + 1 : -len('.eb')]}", path
            elif (module := self._module_in(path)).startswith(f"{name}/"):
                yield module, path

    def _module_in(self, path: str) -> str:
        try:
            return self._read(path).module
        except InputError:
            return ""

    def _read(self, path: str) -> Recipe:
        if path not in self._recipes:
            self._stamps[path] = stamp = self._stamp(path)
            self._recipes[path] = self._cached(path, stamp) or self._read_anew(path, stamp)
        if not self.lenient:
            self._recipes[path].refuse_doubts()
        return self._recipes[path]

    def _cached(self, path: str, stamp: str | None) -> Recipe | None:
        from stoker.recipe.collection.packing import unpack  # a search never needs it

        recipe = unpack(data) if (data := self._cache.data(path, stamp)) else None
        return replace(recipe, dialect=self.dialect) if recipe and self._dialect_stamp else recipe

    def _read_anew(self, path: str, stamp: str | None) -> Recipe:
        from stoker.recipe.collection.packing import pack
        from stoker.recipe.reading.reader import read_recipe  # a warm index never needs it

        recipe = read_recipe(path, dialect=self.dialect, lenient=True)
        if self.index_dir and not recipe.varies:
            self._cache.put(path, stamp, recipe.module, pack(recipe))
        return recipe

    def _not_found(self, name: str) -> InputError:
        if os.path.isdir(name):
            return InputError(f"{name} is a folder, not a recipe", hint="name a .eb file in it")
        filename = file_name_of(name) if name.count("/") == 1 and not name.endswith(".eb") else os.path.basename(name)
        filenames = [path.name for path in self.paths()]
        if not filenames:
            searched = ", ".join(map(str, self.folders)) or "no folder"
            return InputError(f"there is no recipe {name!r}", hint=f"no .eb file lies in {searched}; see --recipes")
        start = filename[:100].removesuffix(".eb").lower()
        alike = [other for other in filenames if other.lower().startswith(start + "-")]
        if alike:
            newest = max(alike, key=lambda other: (other[len(start) + 1].isdigit(), version_key(other)))
            hint = f"give the whole name, such as {newest}; `stoker search {start.partition('-')[0]}` lists all"
            return InputError(f"there is no recipe {name!r}", hint=hint)
        near = [other for other in filenames if other[:1].lower() == start[:1]]
        hint = (
            did_you_mean(start + ".eb", near)
            or did_you_mean(name[:100], self.names())
            or "`stoker search WORD` finds recipes"
        )
        return InputError(f"there is no recipe {name!r}", hint=hint)


def may_vary(path: str) -> bool:
    """Of a recipe that could not be read: whether the environment may be the cause."""
    from stoker.recipe.reading.reader import recipe_text

    try:
        return "import" in recipe_text(path)
    except InputError:
        return False


def _packed(dialect: Dialect, path: str) -> tuple[str, bytes | None]:
    """None for what must not be kept."""
    from stoker.recipe.collection.packing import pack
    from stoker.recipe.reading.reader import read_recipe

    try:
        recipe = read_recipe(path, dialect=dialect, lenient=True)
    except InputError:
        return "", None if may_vary(path) else b""
    return recipe.module, None if recipe.varies else pack(recipe)
