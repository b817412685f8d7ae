"""A module tree of no known shape, as a site's own scheme makes it. Its files tell whose they are."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stoker.naming import FlatScheme, PackageId, Placement
from stoker.store.module_tree import ModuleTree, is_module_name
from stoker.store.schemes.glance import Glance
from stoker.store.schemes.placed import PlacedScheme


class _TreeIndex(NamedTuple):
    folders: dict[str, dict[str, None]]  # by the name of a package
    openers: dict[str, list[str]]  # the paths of module files, by level
    levels: dict[str, None]


class ScannedScheme(PlacedScheme):
    is_hierarchical = True  # it may be

    def placement_at(self, path: str) -> Placement | None:
        """A module conflicts with its own name, less the version."""
        folder = os.path.dirname(path)
        glance = Glance.at(f"{self.root}/{path}") or next(iter(self._beside(path).values()), None)
        name = glance.conflict if glance else ""
        if not (name and f"/{folder}".endswith(f"/{name}")):
            name = os.path.basename(folder)
        level = folder.removesuffix(name).rstrip("/")
        return Placement(level, f"{name}/{os.path.basename(path)}") if folder else None

    def identify(self, path: str) -> PackageId | None:
        glance, version = Glance.at(f"{self.root}/{path}"), os.path.basename(path).removeprefix(".")
        if glance and glance.is_generated and glance.package:
            return glance.package
        for other, beside in () if glance else self._beside(path).items():  # an alias takes after these
            its_version = os.path.basename(other).removeprefix(".")
            if (package := beside.package) and package.version.lower().startswith(its_version.lower()):
                return package._replace(version=version + package.version[len(its_version) :])
        package = PackageId.of(path)
        return package._replace(hidden=False) if package.is_plain else None

    def nowhere(self, package: PackageId) -> Placement:
        return Placement("", f".none/{package.name}/{package.version}")

    def likely_paths(self, package: PackageId) -> list[str]:
        return [path for path in (str(package), str(package).lower()) if Glance.at(f"{self.root}/{path}")]

    def folders_of_versions(self, name: str) -> list[str]:
        return list(self._contents.folders.get(name, ()))

    def top_levels(self) -> list[str]:
        return [level for level in self._contents.levels if level not in self._contents.openers]

    def may_open(self, level: str) -> list[str]:
        return self._contents.openers.get(level, []) if level else []

    def _beside(self, path: str) -> dict[str, Glance]:
        glances = {other: Glance.at(f"{self.root}/{other}") for other in self.paths_in(os.path.dirname(path))}
        return {other: glance for other, glance in glances.items() if glance and glance.is_generated}

    @cached_property
    def _contents(self) -> _TreeIndex:
        contents = _TreeIndex({}, {}, {})
        for file in sorted(filter(is_module_name, ModuleTree(Path(self.root), FlatScheme()).files())):
            path = file.removesuffix(".lua")
            if (package := self.identify(path)) and (placement := self.placement_at(path)):
                contents.folders.setdefault(package.name, {})[os.path.dirname(path)] = None
                contents.levels[placement.level] = None
                for folder in (Glance.at(f"{self.root}/{path}") or Glance("")).opens:
                    contents.openers.setdefault(self.level_of(folder), []).append(path)
        return contents
