"""The shapes of the module trees of EasyBuild's own schemes. `plan/placement.py` says where a recipe belongs."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from stoker.naming import CATEGORIZED, CATEGORIZED_HIERARCHY, PackageId, Placement, Planned
from stoker.store.schemes.glance import Glance
from stoker.store.schemes.placed import PlacedScheme
from stoker.store.schemes.renamed import notes_in
from stoker.system.files import names_in

_DEPTHS = {"Core": 0, "Compiler": 2, "Toolchain": 2, "MPI": 4}  # the names and versions that follow in a level
_INTEL = ("intel-compilers", "iccifort", "icc")
_LEVEL = re.compile(r".*/((?:Compiler|Toolchain|MPI)/.*)")


def built_in_scheme(name: str, root: str, planned: Planned | None) -> PlacedScheme:
    return (CategorizedScheme if name == CATEGORIZED else HierarchicalScheme)(name, root, planned)


class BuiltInScheme(PlacedScheme):
    """With `modaltsoftname`, a module has another name than its package."""

    @cached_property
    def _other_names(self) -> dict[PackageId, str]:
        return notes_in(self.root)

    def names_of(self, name: str) -> list[str]:
        return list(dict.fromkeys([name, *(other for each, other in self._other_names.items() if each.name == name)]))

    def renamed_at(self, path: str) -> PackageId | None:
        name = os.path.basename(os.path.dirname(path))
        glance = Glance.at(f"{self.root}/{path}") if name in self._other_names.values() else None
        return glance.package if glance and glance.package and self._other_names.get(glance.package) == name else None


class CategorizedScheme(BuiltInScheme):
    """CLASS/NAME/VERSION, which is also what is loaded."""

    def placement_at(self, path: str) -> Placement | None:
        return Placement("", path) if path.count("/") == 2 else None

    def identify(self, path: str) -> PackageId | None:
        package = PackageId.of(path.partition("/")[2])
        return self.renamed_at(path) or (package._replace(hidden=False) if package.is_plain else None)

    def nowhere(self, package: PackageId) -> Placement:
        own = (each for each in self.folders_of_versions(package.name) if each.endswith(f"/{package.name}"))
        folder = next(own, f"base/{package.name}")
        return Placement("", f"{folder}/{package.version}")

    def folders_of_versions(self, name: str) -> list[str]:
        folders = (f"{each}/{own}" for each in names_in(self.root) for own in self.names_of(name))
        return [folder for folder in folders if os.path.isdir(f"{self.root}/{folder}")]

    def top_levels(self) -> list[str]:
        return [""]

    def may_open(self, level: str) -> list[str]:
        return []


class HierarchicalScheme(BuiltInScheme):
    """Core, Compiler/GCC/12.3.0 and MPI/GCC/12.3.0/OpenMPI/4.1.5. Each may be divided by class."""

    is_hierarchical = True

    @property
    def _by_class(self) -> bool:
        return self.easybuild_name == CATEGORIZED_HIERARCHY

    def placement_at(self, path: str) -> Placement | None:
        parts = path.split("/")
        if parts[0] not in _DEPTHS or len(parts) != 3 + _DEPTHS[parts[0]] + self._by_class:
            return None
        return Placement("/".join(parts[:-2]), "/".join(parts[-2:]), in_class=False)

    def identify(self, path: str) -> PackageId | None:
        """The path lacks the toolchain, so the install folder tells. An alias takes after the files beside it."""
        if renamed := self.renamed_at(path):
            return renamed
        parts = path.split("/")
        short = PackageId.of("/".join(parts[-2:]))._replace(hidden=False)
        if parts[0] == "Core" or not short.is_plain:
            return short if short.is_plain else None
        glance = Glance.at(f"{self.root}/{path}")
        if glance and (package := glance.package) and package.name == short.name and package != short:
            return package
        for other in () if glance else self.paths_in(os.path.dirname(path)):
            beside, version = Glance.at(f"{self.root}/{other}"), os.path.basename(other).removeprefix(".")
            if beside and (package := beside.package) and package.version.startswith(f"{version}-"):
                return short._replace(version=short.version + package.version.removeprefix(version))
        return short._replace(version="-".join([short.version, *parts[1 : 1 + _DEPTHS[parts[0]]]]))

    def could_be(self, path: str, package: PackageId) -> bool:
        return package.dotted_version.startswith(os.path.basename(path).partition("-")[0])

    def nowhere(self, package: PackageId) -> Placement:
        return Placement("Core" + "/base" * self._by_class, f"{package.name}/{package.version}", in_class=False)

    def folders_of_versions(self, name: str) -> list[str]:
        levels = (level for top, depth in _DEPTHS.items() for level in self._below(top, depth + self._by_class))
        folders = (f"{level}/{own}" for level in levels for own in self.names_of(name))
        return [folder for folder in folders if os.path.isdir(f"{self.root}/{folder}")]

    def top_levels(self) -> list[str]:
        return list(self._below("Core", self._by_class))

    def may_open(self, level: str) -> Iterator[str]:
        parts = level.split("/")
        if depth := _DEPTHS.get(parts[0]):
            name = parts[depth - 1]
            for each in _INTEL if name == "intel" else dict.fromkeys([name, *name.split("-")]):
                yield from (path for folder in self.folders_of_versions(each) for path in self.paths_in(folder))

    def level_of(self, folder: str) -> str:
        """The tree may be known by another path."""
        level = super().level_of(folder)
        return found[1] if level == folder and (found := _LEVEL.fullmatch(folder)) else level

    def _below(self, folder: str, depth: int) -> Iterator[str]:
        if not depth:
            yield folder
        elif os.access(f"{self.root}/{folder}", os.R_OK):
            for name in names_in(f"{self.root}/{folder}"):
                yield from self._below(f"{folder}/{name}", depth - 1)
