"""The flat scheme where `modaltsoftname` gives some modules another name than their packages have."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from stoker.naming import FlatScheme, PackageId, Placement, Planned
from stoker.system.files import names_in, read_if_there

NOTES = ".stoker-renamed"
"""In the module tree: a file NAME@VERSION with each other name. It counts while that module leads to the install."""


def note_for(root: str | Path, package: PackageId) -> Path:
    return Path(root, NOTES, f"{package.name}@{package.version}")


def notes_in(root: str) -> dict[PackageId, str]:
    noted = {}
    for file in names_in(f"{root}/{NOTES}"):
        name, _, version = file.partition("@")
        with suppress(PermissionError):
            other = os.fsdecode(read_if_there(f"{root}/{NOTES}/{file}") or b"")
            if PackageId(other, version).is_plain:
                noted[PackageId(name, version)] = other
    return noted


class RenamingScheme(FlatScheme):
    def __init__(self, root: str, planned: Planned | None) -> None:
        self._root = root
        self._planned = planned
        self._names: dict[PackageId, str] = {}

    def at(self, root: str) -> Self:
        return type(self)(root, self._planned)

    def name_for(self, package: PackageId) -> str:
        """What is installed goes before what a plan wants."""
        if package not in self._names:
            visible = package._replace(hidden=False) if package.hidden else package
            planned = self._planned(str(visible)) if self._planned and package.version else None
            wanted = planned.name.partition("/")[0] if planned else package.name
            self._names[package] = self._noted.get(visible, wanted)
        return self._names[package]

    def module_file(self, package: PackageId) -> str:
        name = self.name_for(package)
        return str(package if name == package.name else package._replace(name=name))

    def placement(self, package: PackageId) -> Placement:
        return Placement("", self.module_file(package))

    def package_of(self, module_file: str) -> PackageId | None:
        named = super().package_of(module_file)
        for package, name in self._noted.items() if named else ():
            if named and (name, package.version) == (named.name, named.version):
                return package._replace(hidden=named.hidden)
        return named

    def folders_of_versions(self, name: str) -> list[str]:
        return list(dict.fromkeys([name, *(other for package, other in self._noted.items() if package.name == name)]))

    def occupant(self, package: PackageId, placement: Placement) -> PackageId | None:
        named = PackageId.of(placement.name)._replace(hidden=False)
        if named.name == package.name:
            other = self.package_of(str(named))
        else:
            other = self._installed_as(named, otherwise=named)
        return None if other == package._replace(hidden=False) else other

    @cached_property
    def _noted(self) -> dict[PackageId, str]:
        noted = notes_in(self._root).items()
        return {
            package: other for package, other in noted if self._installed_as(package._replace(name=other)) == package
        }

    def _installed_as(self, named: PackageId, otherwise: PackageId | None = None) -> PackageId | None:
        """The package that a module leads to. `otherwise` stands for one that its file does not tell."""
        from stoker.store.schemes.glance import Glance

        glance = Glance.at(f"{self._root}/{named}") or Glance.at(f"{self._root}/{named._replace(hidden=True)}")
        return (glance.package or otherwise) if glance else None
