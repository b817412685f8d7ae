"""The recipe by which an install is judged and rebuilt: the one in the folders, or else its own copy."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from stoker.api.upkeep.unpacking import unpacked
from stoker.errors import InputError
from stoker.lifecycle.dialect import dialect_of
from stoker.naming import PackageId, visible_name
from stoker.recipe.collection.index import RecipeIndex, default_collection, file_name_of
from stoker.recipe.collection.layout import is_recipe, names_in
from stoker.recipe.model import Recipe
from stoker.recipe.reading.checksums import CHECKSUMS_FILE
from stoker.settings import Settings
from stoker.store.layout import RECORDS
from stoker.store.manifest import Manifest
from stoker.store.query.survey import Survey
from stoker.system.files import read_if_there
from stoker.toolchains.table import SUBTOOLCHAINS

_USUAL_NAME = re.compile(r"-v?[0-9]")
_TRIED = re.compile(r"/tried/[0-9a-f]{12,16}/[^/]+$")  # where the --try options write, in any user's cache
_PULLED = re.compile(r"/github/[^/]+/[^/]+/[^/]+/[0-9a-f]{40}[/-]")  # and where --from-pr and --from-commit do
_MOST_READ_FOR_THEIR_NAMES = 500


class RecipesOfInstalls(RecipeIndex):
    """With `to_build`, an install's own copy is handed out from another folder, as its own is about to move."""

    def __init__(self, settings: Settings, survey: Survey, *, to_build: bool = False) -> None:
        super().__init__(settings.recipes, settings.index_dir, dialect_of(settings), lenient=True)
        self._settings = settings
        self._survey = survey
        self._to_build = to_build
        self._public = f"{default_collection()}/"
        self._has_checksums: dict[str, bool] = {}  # by folder
        self._searched = tuple(f"{folder}/" for folder in self.folders)

    def find(self, module: str) -> Recipe | None:
        installed = self._survey.twin_of(module)
        if installed is None or (path := self.source_of(installed)) is None:
            return super().find(module)
        if not self.is_own_copy(path, installed):
            recipe = self.load(path)
            if recipe.module == visible_name(module):
                return recipe
        return self.own_recipe(installed) or super().find(module)

    def has(self, module: str) -> bool:
        """An install does not sway which subtoolchain a dependency is taken from, but it may be that toolchain."""
        is_toolchain = PackageId.of(module).name in SUBTOOLCHAINS and (name := self._survey.twin_of(module))
        return super().has(module) or bool(is_toolchain and name and self.own_copy(name))

    def source_of(self, module: str) -> str | None:
        """A public recipe does not take the place of a site's that only lies in a folder which is not searched now."""
        manifest = self._survey.member(module).manifest
        found, origin = self.by_file_name.get(file_name_of(visible_name(module))), ""
        if manifest:
            found, origin = found or self.by_file_name.get(manifest.recipe), manifest.recipe_origin
        if manifest and origin and _is_a_variant(manifest) and not (found and _PULLED.search(found)):
            return self.own_copy(module)
        if origin and not origin.startswith(self._searched) and (found is None or found.startswith(self._public)):
            is_there = not origin.startswith(f"{self.index_dir}/") and os.path.isfile(origin)
            found = origin if is_there else None
        return found or self.own_copy(module)

    def is_own_copy(self, path: str, module: str) -> bool:
        return path.startswith(f"{self._survey.store.root(module)}/{RECORDS}/")

    def own_copy(self, module: str) -> str | None:
        records, manifest = f"{self._survey.store.root(module)}/{RECORDS}", self._survey.member(module).manifest
        for name in (*([manifest.recipe] if manifest else []), file_name_of(visible_name(module))):
            if os.path.isfile(f"{records}/{name}"):
                return f"{records}/{name}"
        copies = [name for name in names_in(records) if name.endswith(".eb")]
        return f"{records}/{copies[0]}" if len(copies) == 1 else None

    def own_recipe(self, module: str) -> Recipe | None:
        if (path := self.own_copy(module)) is None:
            return None
        recipe = self.load(path)
        return self.load(self._exported(module, recipe)) if self._to_build else recipe

    @cached_property
    def by_file_name(self) -> dict[str, str]:
        """Paths. Going by names spares reading each recipe; one with an unusual name is listed under the usual one."""
        found: dict[str, str] = {}
        for layout in self.layouts:
            loose = {path: path.rpartition("/")[2] for path in layout.loose}
            odd = [path for path, name in loose.items() if not _USUAL_NAME.search(name)]
            for path, name in loose.items():
                found.setdefault(name, path)
            for folder in layout.package_folders():
                self._has_checksums[folder] = CHECKSUMS_FILE in (names := names_in(folder))
                for name in filter(is_recipe, names):
                    found.setdefault(name, f"{folder}/{name}")
            for path in odd[:_MOST_READ_FOR_THEIR_NAMES]:
                with suppress(InputError):
                    found.setdefault(file_name_of(self.load(path).module), path)
        return found

    def has_checksums_file(self, folder: str) -> bool:
        if (is_there := self._has_checksums.get(folder)) is None:
            is_there = self._has_checksums[folder] = os.path.exists(f"{folder}/{CHECKSUMS_FILE}")
        return is_there

    def _exported(self, module: str, recipe: Recipe) -> Path:
        """The copies of patches have lost their folders, and the file of checksums was never copied."""
        records, manifest = os.path.dirname(recipe.path), self._survey.member(module).manifest
        patches = (*(patch for part in recipe.parts for patch in part.patches), *recipe.post_install_patches)
        names = (os.path.basename(recipe.path), *(patch.file.filename for patch in patches))
        inside = (name for name in names if not name.startswith("/") and ".." not in name.split("/"))
        copies = {name: read_if_there(f"{records}/{os.path.basename(name)}") for name in inside}
        files = {name: content for name, content in copies.items() if content is not None}
        inputs = (each for part in (manifest.packages if manifest else ()) for each in (*part.sources, *part.patches))
        if checksums := {each.filename: each.sha256 for each in inputs if each.sha256}:
            files[CHECKSUMS_FILE] = json.dumps(checksums).encode()
        shelf = "tried" if manifest and _is_a_variant(manifest) else "unpacked"
        return unpacked(files, self._settings, shelf) / os.path.basename(recipe.path)


def _is_a_variant(manifest: Manifest) -> bool:
    """Its recipe was amended or pulled in place of the one of its name, which would undo that."""
    origin = manifest.recipe_origin
    return bool(_TRIED.search(origin) or (manifest.requested and _PULLED.search(origin)))
