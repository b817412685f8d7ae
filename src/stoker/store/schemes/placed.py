"""A scheme for one module tree. A plan tells where its modules belong, and the others are looked for."""

import os
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from stoker.naming import NamingScheme, PackageId, Placement, Planned
from stoker.store.module_tree import RC_FILES, is_module_name
from stoker.store.schemes.glance import Glance
from stoker.system.files import names_in


class PlacedScheme(NamingScheme):
    def __init__(self, name: str, root: str, planned: Planned | None) -> None:
        self.easybuild_name = name
        self.root = root
        self._planned = planned or (lambda module: None)
        self._settled: dict[PackageId, Placement] = {}
        self._meant: dict[str, PackageId] = {}  # what a plan puts at a path

    @abstractmethod
    def placement_at(self, path: str) -> Placement | None:
        """None for a path that the scheme gives to no package."""

    @abstractmethod
    def identify(self, path: str) -> PackageId | None:
        """The visible package whose file or alias has this path."""

    @abstractmethod
    def nowhere(self, package: PackageId) -> Placement:
        """For a package that is neither planned nor installed: a place that is no other's."""

    @abstractmethod
    def top_levels(self) -> list[str]:
        """Those that a user has on $MODULEPATH from the start."""

    @abstractmethod
    def may_open(self, level: str) -> Iterable[str]:
        """The paths of the module files that could put a level on $MODULEPATH, the likeliest first."""

    def level_of(self, folder: str) -> str:
        """For a folder on $MODULEPATH."""
        return folder.removeprefix(f"{self.root}/")

    def at(self, root: str) -> Self:
        return type(self)(self.easybuild_name, root, self._planned)

    def placement(self, package: PackageId) -> Placement:
        if package not in self._settled:
            if (found := self._as_planned(package) or self._search(package)) is None:
                return self.nowhere(package).named_as(package)
            self._settled[package] = found
        return self._settled[package]

    def package_of(self, module_file: str) -> PackageId | None:
        package = self._package_at(module_file)
        if package is None or (here := self.placement_at(module_file)) is None:
            return None
        if self._settled.setdefault(package, self._as_planned(package) or here).path != module_file:
            # After a change of class, two files lead to one install. The newer counts.
            self._settled[package] = self._as_planned(package) or self._search(package) or here
        return package if self._settled[package].path == module_file else None

    def occupant(self, package: PackageId, placement: Placement) -> PackageId | None:
        path = placement.named_as(package).path
        glance = Glance.at(f"{self.root}/{path}")
        other = glance.package if glance else None
        return other if other not in (None, package._replace(hidden=False)) and other == self.identify(path) else None

    def paths_in(self, folder: str) -> list[str]:
        """Of its module files and aliases."""
        names = names_in(f"{self.root}/{folder}") if os.access(f"{self.root}/{folder}", os.R_OK) else []
        versions = [name.removesuffix(".lua") for name in names if is_module_name(name)]
        if any(name in RC_FILES for name in names):
            from stoker.modules.modulerc import read_aliases

            above = Path(self.root, folder)
            versions += filter(is_module_name, map(os.path.basename, read_aliases(above.parent, above.name)))
        return [f"{folder}/{version}" for version in dict.fromkeys(versions)]

    def _package_at(self, path: str) -> PackageId | None:
        if self.placement_at(path) is None:
            return None
        if path in self._meant:
            return self._meant[path]
        package = self.identify(path)
        return package and package._replace(hidden=os.path.basename(path).startswith("."))

    def _as_planned(self, package: PackageId) -> Placement | None:
        planned = self._planned(str(package._replace(hidden=False)))
        if planned is None or self.occupant(package, planned):
            return None
        placement = planned.named_as(package)
        self._meant.setdefault(placement.path, package)
        return placement

    def _search(self, package: PackageId) -> Placement | None:
        for path in self.likely_paths(package):
            if self._package_at(path) == package:
                return self.placement_at(path)
        paths = (path for folder in self.folders_of_versions(package.name) for path in self.paths_in(folder))
        found = [path for path in paths if self.could_be(path, package) and self._package_at(path) == package]
        return self.placement_at(max(found, key=self._written_at)) if found else None

    def likely_paths(self, package: PackageId) -> list[str]:
        """Files that spare a search."""
        return []

    def could_be(self, path: str, package: PackageId) -> bool:
        """Spares reading most files."""
        return True

    def _written_at(self, path: str) -> float:
        files = filter(os.path.isfile, (f"{self.root}/{path}.lua", f"{self.root}/{path}"))
        return max(map(os.path.getmtime, files), default=0)
