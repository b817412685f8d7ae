"""Which installs are stale and why, which have a newer recipe, and which stand on something that was rebuilt."""

from collections.abc import Collection, Sequence
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct

from stoker.api.prefix import open_prefix
from stoker.api.upkeep.newer import NewerRecipes
from stoker.api.upkeep.options import RESOLVING, InheritedSettings
from stoker.api.upkeep.recipes import RecipesOfInstalls
from stoker.errors import StokerError
from stoker.naming import hidden_name, visible_name
from stoker.plan.changes import describe_changes
from stoker.plan.ingredients import NEEDS, Ingredients, Kind, from_stored
from stoker.plan.keys import MADE_BY_EB
from stoker.plan.model import Need
from stoker.plan.resolver import Resolver
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.model import ToolchainName
from stoker.settings import Settings
from stoker.store.layout import RECORDS
from stoker.store.manifest import Manifest
from stoker.store.query.footing import Footing
from stoker.store.query.survey import Survey
from stoker.system.files import read_if_there
from stoker.toolchains.table import SUBTOOLCHAINS

if TYPE_CHECKING:
    from stoker.api.upkeep.appraisal import Appraiser

NO_KEY = "it has no build key to compare with its recipe"

_NOT_OF_THE_RECIPE = frozenset({Kind.OPTION, Kind.BUILDER, Kind.HOOKS, Kind.SITE_EASYBLOCKS, Kind.VARIABLE})
_OF_THE_HOST = frozenset({Kind.HOST_PROGRAM, Kind.HOST_VERSION})


class Standing(Struct, frozen=True, kw_only=True, gc=False):
    module: str
    stale: bool
    changes: tuple[str, ...]  # why it is stale
    rebuilt: tuple[str, ...]  # its dependencies that were built after it
    newer: list[str]  # the file names of recipes
    recipe: str | None  # the one that it is judged by
    made_by: str
    note: str  # what could not be judged


def outdated(settings: Settings, chosen: Collection[str], words: Sequence[str]) -> list[Standing]:
    survey = Survey(open_prefix(settings))
    assessor = Assessor(settings, chosen, survey)
    try:
        return list(map(assessor.standing, survey.select(words) or survey.modules))
    finally:
        assessor.save()


class Assessor:
    """Reading a recipe takes ten times as long as all else. So it is spared where its text is that of the copy."""

    def __init__(self, settings: Settings, chosen: Collection[str], survey: Survey) -> None:
        self.inherited = InheritedSettings(settings, chosen, survey)
        self._settings = settings
        self._survey = survey
        self._recipes = RecipesOfInstalls(settings, survey)
        self._footing = Footing(survey)
        self._newer = NewerRecipes(self._recipes.by_file_name)
        self._installed = cache(survey.installed)
        self._resolvers: dict[int, Resolver] = {}
        self._rivals: dict[str, list[str]] = {}  # by module
        self._sound_kinds: set[object] = set()  # of installs: the builders and options of today suit one of each
        self._appraiser: Appraiser | None = None
        site = (settings.hooks, settings.include_easyblocks, settings.include_toolchains, settings.keep_env)
        self._reads_all = any((*site, settings.amdgcn_capabilities, settings.eb_options))

    def standing(self, module: str) -> Standing:
        member = self._survey.member(module)
        path = self._recipes.source_of(module) if member.made_by != "other" else None
        shifts = self._footing.shifts(module)
        changes, note = [shift.words for shift in shifts if shift.is_another_build], ""
        if member.state == "changing":
            note = "it is being changed, or a run that changed it was killed"
        elif member.state != "installed":
            lost = {"damaged": "its manifest is damaged", "no module": "its module file is missing"}
            changes += [lost.get(member.state, "its install is missing")] if member.made_by != "other" else []
        elif member.manifest and member.manifest.key != MADE_BY_EB:
            if built_in := self._survey.store.moved_from(module, member.manifest):
                changes.append(f"it was built in {built_in}, and its module still leads there")
            try:
                changes[:0] = self._changes(module, member.manifest, path)
            except StokerError as error:
                note = f"it can't be compared with its recipe: {error}".partition("\n")[0]
        elif member.made_by != "other":
            note = NO_KEY
        return Standing(
            module=module,
            stale=bool(changes),
            changes=tuple(changes),
            rebuilt=tuple([shift.module for shift in shifts if not shift.is_gone]),
            newer=self._newer.than(module) if not member.alias_of else [],
            recipe=path,
            made_by=member.made_by,
            note=note,
        )

    def save(self) -> None:
        (self._appraiser or self._recipes).save()

    def _changes(self, module: str, manifest: Manifest, path: str | None) -> Sequence[str]:
        if path is None:
            raise StokerError("there is none, and its own copy is gone")
        then, now = self.inherited.both(module)
        toolchain = manifest.needs[0] if manifest.needs and manifest.needs[0].is_toolchain else None
        easyblocks = frozenset([package.easyblock for package in manifest.packages])
        builder = None if manifest.adopted else manifest.ingredients.get(Kind.BUILDER, "")
        kind = (id(now), easyblocks, toolchain and toolchain.name, builder)
        is_plain = manifest.is_as_its_recipe and not (self._reads_all or manifest.host)
        if is_plain and kind in self._sound_kinds and self._is_untouched(module, manifest, path, toolchain, now):
            return ()
        changes, is_sound = self._compared(module, manifest, now)
        if is_sound and is_plain and all(getattr(then, each) == getattr(now, each) for each in RESOLVING):
            self._sound_kinds.add(kind)
        return changes

    def _compared(self, module: str, manifest: Manifest, settings: Settings) -> tuple[Sequence[str], bool]:
        """Also whether its builders and options are those of today."""
        recipe = self._recipes.find(module)
        assert recipe is not None
        spec = self.appraiser().spec_of(module, recipe, settings, self._resolver(settings))
        old, new = from_stored(manifest.ingredients), spec.ingredients
        ignored = {each.subject for each in old if each.kind in NEEDS or each.kind is Kind.CPU}
        ignored |= {(Kind.BUILDER, "")} if manifest.adopted else set()
        if not settings.include_toolchains:  # as with hooks, leaving them out asks for no rebuild
            old = tuple(each for each in old if each.subject != (Kind.OPTION, "include-toolchains"))
        if self._recipes.is_own_copy(recipe.path, module) and not self._reads_all:
            # The copy lacks the files that lay beside the recipe, and can't have changed.
            old, new = (_only(_NOT_OF_THE_RECIPE | _OF_THE_HOST, side) for side in (old, new))
        others = describe_changes(_only(_NOT_OF_THE_RECIPE, old), _only(_NOT_OF_THE_RECIPE, new), ignored=ignored)
        return describe_changes(old, new, ignored=ignored, asked_for=manifest.has_full_key), not others

    def appraiser(self) -> "Appraiser":
        from stoker.api.upkeep.appraisal import Appraiser

        self._appraiser = self._appraiser or Appraiser(self._recipes, self._settings, self._installed)
        return self._appraiser

    def _resolver(self, settings: Settings) -> Resolver:
        def is_installed(module: str) -> bool:
            return bool(self._installed(module) or self._installed(hidden_name(module)))

        if id(settings) not in self._resolvers:
            self._resolvers[id(settings)] = Resolver(self.appraiser().finder, is_installed, settings)
        return self._resolvers[id(settings)]

    def _is_untouched(self, module: str, manifest: Manifest, path: str, toolchain: Need | None, now: Settings) -> bool:
        records, folder = f"{self._survey.store.root(module)}/{RECORDS}", path.rpartition("/")[0]
        if folder == records:
            return True
        if self._recipes.has_checksums_file(folder) or f"\0{Kind.CONTENTS}" in "\0".join(manifest.ingredients):
            return False
        patches = [each.filename for part in manifest.packages for each in part.patches]
        if manifest.recipe_sha256:
            if sha256(read_if_there(path, is_regular=True) or b"").hexdigest() != manifest.recipe_sha256:
                return False
        elif not _is_same(path, f"{records}/{manifest.recipe}"):
            return False
        if patches and not all(_is_same(f"{folder}/{name}", f"{records}/{name}") for name in patches):
            return False
        # Another subtoolchain may have a recipe for a dependency by now.
        if not toolchain or SUBTOOLCHAINS.get(toolchain.name) == ():
            return True
        if not (rivals := [file for need in manifest.needs[1:] for file in self._rivals_of(need)]):
            return True
        levels = self._resolver(now).hierarchy(ToolchainName(toolchain.name, toolchain.version))
        return not any(f"-{each.name}-{each.version}" in file for each in levels for file in rivals)

    def _rivals_of(self, need: Need) -> list[str]:
        if (rivals := self._rivals.get(need.module)) is None:
            own, alike = file_name_of(visible_name(need.module)), self._newer.of_package(need.name)
            start = f"{need.name}-{need.version}-"
            rivals = self._rivals[need.module] = [file for file in alike if file != own and file.startswith(start)]
        return rivals


def _is_same(original: str, copy: str) -> bool:
    return (text := read_if_there(original, is_regular=True)) is not None and text == read_if_there(
        copy, is_regular=True
    )


def _only(kinds: frozenset[Kind], ingredients: Ingredients) -> Ingredients:
    return tuple(each for each in ingredients if each.kind in kinds)
