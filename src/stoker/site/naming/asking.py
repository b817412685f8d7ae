"""Run a site's scheme, and ask it where a recipe's module belongs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from stoker.errors import InputError, StokerError
from stoker.naming import Placement
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.site.interface import importer
from stoker.site.interface.errors import place_of
from stoker.site.interface.session import SiteSession
from stoker.site.naming.bases import PACKAGE, InHierarchy, ModuleNamingScheme, NamedRecipe, offer_bases
from stoker.site.naming.files import defined_schemes, scheme_files

_PLAIN_PATH = re.compile(r"[^/.\s][^/\s]*(/[^/.\s][^/\s]*)*")


class SiteNaming:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._has_user_modules = bool(settings.subdir_user_modules)
        self._session = SiteSession(settings)
        self._texts = scheme_files(settings.include_module_naming_schemes)
        self._file = defined_schemes(settings.include_module_naming_schemes)[name]
        offer_bases()
        with self._running():
            self._scheme = getattr(self._load(self._file, set()), name)()
        if not isinstance(self._scheme, ModuleNamingScheme):
            raise InputError(f"{name} does not derive from ModuleNamingScheme", file=self._file)

    def placement(self, recipe: Recipe, in_hierarchy: InHierarchy) -> Placement:
        scheme, ec = self._scheme, NamedRecipe(_parameters(recipe), in_hierarchy)
        with self._running():
            whole, name = scheme.det_full_module_name(ec), scheme.det_short_module_name(ec)
            level = scheme.det_module_subdir(ec) or ""
            opens, links = tuple(scheme.det_modpath_extensions(ec)), list(scheme.det_module_symlink_paths(ec))
            expands = scheme.expand_toolchain_load(ec=ec) and not recipe.toolchain.is_system
            at_the_start = set(map(os.path.normpath, scheme.det_init_modulepaths(ec))) if opens else set()
            for_users = tuple(scheme.det_user_modpath_extensions(ec)) if self._has_user_modules else opens
        for path in (whole, name, *filter(None, [level]), *opens):
            if not (isinstance(path, str) and _PLAIN_PATH.fullmatch(path.removesuffix("/"))):
                raise self._fault(recipe, f"the path {path!r}, which is not a plain relative one")
        if "/" not in name or os.path.join(level, name) != whole:
            raise self._fault(recipe, f"the module {whole!r}, which is not its folder {level!r} and a NAME/VERSION")
        if links not in ([], [ec["moduleclass"]]):
            raise self._fault(recipe, f"links in {links}, and stoker makes them only in the folder of its class")
        if both := sorted(at_the_start.intersection(map(os.path.normpath, opens))):
            raise self._fault(recipe, f"the level {both[0]} to open, which det_init_modulepaths has open already")
        if for_users != opens:
            what = "other levels in det_user_modpath_extensions than in det_modpath_extensions"
            raise self._fault(recipe, f"{what}, and stoker can't do that for --subdir-user-modules")
        toolchain = f"{recipe.toolchain.name}/{recipe.toolchain.version}" if expands else ""
        return Placement(level.removesuffix("/"), name, tuple(map(os.path.normpath, opens)), toolchain, bool(links))

    def _fault(self, recipe: Recipe, what: str) -> InputError:
        return InputError(f"{self._name} gives {recipe.module} {what}", file=self._file)

    def _load(self, file: Path, begun: set[Path]) -> ModuleType:
        """After those of the site's other files that it imports."""
        begun.add(file)
        for other in self._texts:
            if other not in begun and re.search(rf"{PACKAGE}(\.| import ){re.escape(other.stem)}\b", self._texts[file]):
                self._load(other, begun)
        module = importer.load(file)
        public = {key: value for key, value in vars(module).items() if key[0] != "_" and key != "module"}
        importer.offer(f"{PACKAGE}.{file.stem}", **public)
        return module

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with importer.serving(self._session):
                yield
        except StokerError:
            raise
        except (Exception, SystemExit) as error:
            file, line = place_of(error)
            cause = f"the naming scheme {self._name} failed: {type(error).__name__}: {error}"
            raise InputError(cause, file=file or self._file, line=line) from None


def _parameters(recipe: Recipe) -> dict[str, Any]:
    return {
        "name": recipe.module_alias or recipe.name,
        "version": recipe.version,
        "versionprefix": recipe.versionprefix,
        "versionsuffix": recipe.versionsuffix,
        "toolchain": {"name": recipe.toolchain.name, "version": recipe.toolchain.version},
        "moduleclass": recipe.package.parameters.get("moduleclass") or "base",
        "modaltsoftname": recipe.package.parameters.get("modaltsoftname"),
    }
