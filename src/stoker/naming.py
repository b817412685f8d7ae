"""Which package an install is, and what its folder and its module are called."""

from abc import ABC, abstractmethod
from functools import cache
from typing import NamedTuple, Self

from stoker.errors import InputError


class PackageId(NamedTuple):
    """Its text, NAME/VERSION, stands for the package in plans, manifests and output. A hidden one is NAME/.VERSION."""

    name: str
    version: str  # in full, with toolchain and suffix; empty where only a name was given
    hidden: bool = False

    @classmethod
    @cache  # a plan or a survey asks thousands of times
    def of(cls, text: str) -> Self:
        name, _, version = text.partition("/")
        return cls(name, version.removeprefix("."), version.startswith("."))

    @classmethod
    @cache
    def checked(cls, text: str) -> Self:
        """For a name and a version that are to be names of files."""
        package = cls.of(text)
        if not package.is_plain:
            raise InputError(f"{text!r} is not the name of a module", hint="write NAME/VERSION, as `stoker list` does")
        return package

    @property
    def is_plain(self) -> bool:
        return all(
            part and part[0] != "." and "/" not in part and "\0" not in part for part in (self.name, self.version)
        )

    @property
    def dotted_version(self) -> str:
        return "." * self.hidden + self.version

    def __str__(self) -> str:
        return f"{self.name}/{self.dotted_version}" if self.version else self.name


@cache
def visible_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=False))


@cache
def hidden_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=True))


class NamingScheme(ABC):
    """Where a package lies in a prefix, and how it is loaded. Paths are relative, and text as that is quick to join.

    The last two parts of a module file's path are the name that loads it, and the last is the dotted version.
    """

    install_depth: int  # how many parts the path of an install folder has
    easybuild_name: str  # of the scheme with which `eb` gives the same paths

    @abstractmethod
    def install_folder(self, package: PackageId) -> str:
        """Below the software folder. A hidden package shares it with its visible twin."""

    @abstractmethod
    def module_file(self, package: PackageId) -> str:
        """Below the root of the module tree, and without a suffix."""

    @abstractmethod
    def package_in(self, install_folder: str) -> PackageId:
        """The reverse of `install_folder`."""

    @abstractmethod
    def package_of(self, module_file: str) -> PackageId | None:
        """The reverse of `module_file`. None for a path that the scheme gives to no package."""

    def load_name(self, package: PackageId) -> str:
        """As `module load` takes it."""
        return "/".join(self.module_file(package).split("/")[-2:])

    def module_path_additions(self, package: PackageId) -> tuple[str, ...]:
        """The folders of the module tree that loading it puts on $MODULEPATH."""
        return ()

    def folder_of_versions(self, name: str) -> str:
        """A folder of the module tree below which all versions of a package lie. The deeper, the less is searched."""
        return ""


class FlatScheme(NamingScheme):
    """EasyBuild's default: everything is called NAME/VERSION."""

    install_depth = 2
    easybuild_name = "EasyBuildMNS"

    def install_folder(self, package: PackageId) -> str:
        return f"{package.name}/{package.version}"

    def module_file(self, package: PackageId) -> str:
        return str(package)

    def package_in(self, install_folder: str) -> PackageId:
        return PackageId.of(install_folder)

    def package_of(self, module_file: str) -> PackageId | None:
        package = PackageId.of(module_file)
        return package if package.is_plain else None

    def folder_of_versions(self, name: str) -> str:
        return name
