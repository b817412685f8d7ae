"""Which package an install is, and what its folder and its module are called."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Self

from stoker.errors import InputError

FLAT = "EasyBuildMNS"
HIERARCHY = "HierarchicalMNS"
CATEGORIZED = "CategorizedModuleNamingScheme"
CATEGORIZED_HIERARCHY = "CategorizedHMNS"
MIGRATION = "MigrateFromEBToHMNS"  # a hierarchy with flat install folders, which every scheme has here
SCHEMES = (CATEGORIZED_HIERARCHY, CATEGORIZED, FLAT, HIERARCHY, MIGRATION)

MODULE_CLASSES = (
    "base", "ai", "astro", "bio", "cae", "chem", "compiler", "data", "dataset", "debugger", "devel", "geo", "ide",
    "lang", "lib", "math", "mpi", "numlib", "perf", "quantum", "phys", "system", "toolchain", "tools", "vis",
)  # fmt: skip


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
        name, version, _ = self
        both = name + version
        return bool(name and version) and "." not in (name[0], version[0]) and "/" not in both and "\0" not in both

    @property
    def dotted_version(self) -> str:
        return "." * self.hidden + self.version

    def __str__(self) -> str:
        name, version, hidden = self
        return f"{name}/{'.' * hidden}{version}" if version else name


@cache
def visible_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=False)) if "/." in module or module.endswith("/") else module


@cache
def hidden_name(module: str) -> str:
    return str(PackageId.of(module)._replace(hidden=True))


class Placement(NamedTuple):
    """Where a module lies in a tree."""

    level: str  # the folder that must be on $MODULEPATH, below the tree's root
    name: str  # as `module load` takes it
    opens: tuple[str, ...] = ()  # the levels that loading it puts on $MODULEPATH
    toolchain: str = ""  # a module in whose place it loads that one's parts
    in_class: bool = True  # whether the folder of its class gets a link to it

    @property
    def path(self) -> str:
        """Of its file, without a suffix."""
        return f"{self.level}/{self.name}" if self.level else self.name

    def named_as(self, package: PackageId) -> Self:
        """Hidden, if the package is."""
        above, slash, version = self.name.rpartition("/")
        return self._replace(name=f"{above}{slash}{'.' * package.hidden}{version.removeprefix('.')}")


Planned = Callable[[str], Placement | None]
"""Where a plan puts the module of a package, given its visible name."""


class NamingScheme(ABC):
    """Where a package lies in a prefix, and how it is loaded. Paths are relative, and text as that is quick to join."""

    install_depth = 2  # how many parts the path of an install folder has
    easybuild_name: str  # of the scheme with which `eb` gives the same paths
    is_hierarchical = False

    def install_folder(self, package: PackageId) -> str:
        """Below the software folder. A hidden package shares it with its visible twin."""
        return f"{package.name}/{package.version}"

    def package_in(self, install_folder: str) -> PackageId:
        """The reverse of `install_folder`."""
        return PackageId.of(install_folder)

    @abstractmethod
    def placement(self, package: PackageId) -> Placement: ...

    @abstractmethod
    def package_of(self, module_file: str) -> PackageId | None:
        """The reverse of `module_file`. None for a path that the scheme gives to no package."""

    @abstractmethod
    def folders_of_versions(self, name: str) -> list[str]:
        """The folders of the module tree in which the versions of a package lie."""

    def module_file(self, package: PackageId) -> str:
        """Below the root of the module tree, and without a suffix."""
        return self.placement(package).path

    def load_name(self, package: PackageId) -> str:
        return self.placement(package).name

    def occupant(self, package: PackageId, placement: Placement) -> PackageId | None:
        """Another package whose module file lies there."""
        return None

    def at(self, root: str) -> Self:
        """The same scheme for another module tree."""
        return self


class FlatScheme(NamingScheme):
    """EasyBuild's default: everything is called NAME/VERSION."""

    easybuild_name = FLAT

    def placement(self, package: PackageId) -> Placement:
        return Placement("", str(package))

    def module_file(self, package: PackageId) -> str:
        return str(package)

    def package_of(self, module_file: str) -> PackageId | None:
        package = PackageId.of(module_file)
        return package if package.is_plain else None

    def folders_of_versions(self, name: str) -> list[str]:
        return [name]
