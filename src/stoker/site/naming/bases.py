"""The classes from which a site's scheme derives, with the methods that EasyBuild documents for them."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from stoker.site.interface.errors import not_offered
from stoker.site.interface.importer import offer
from stoker.site.interface.log import SiteLog

PACKAGE = "easybuild.tools.module_naming_scheme"

Software = dict[str, Any]


class InHierarchy(NamedTuple):
    """What stoker's own hierarchy makes of a recipe. Each is worked out only if the site's code asks."""

    level: Callable[[], str]
    opens: Callable[[], list[str]]
    compiler: Callable[[], str]  # NAME/VERSION, or empty
    mpi: Callable[[], str]
    classes: tuple[str, ...]


class NamedRecipe:
    """The `ec` of a scheme's methods."""

    def __init__(self, parameters: Mapping[str, Any], in_hierarchy: InHierarchy) -> None:
        self._parameters = parameters
        self.in_hierarchy = in_hierarchy
        self.name, self.version = parameters["name"], parameters["version"]

    def __getitem__(self, key: str) -> Any:
        if key not in self._parameters:
            raise not_offered(f"ec[{key!r}] in a naming scheme")
        return self._parameters[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key]

    def __contains__(self, key: str) -> bool:
        return self[key] is not NotImplemented

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise not_offered(f"ec.{name} in a naming scheme")


def det_full_ec_version(ec: Any) -> str:
    toolchain = ec["toolchain"]
    middle = "" if toolchain["name"] == "system" else f"-{toolchain['name']}-{toolchain['version']}"
    return f"{ec.get('versionprefix') or ''}{ec['version']}{middle}{ec.get('versionsuffix') or ''}"


def _software(module: str) -> Software | None:
    name, _, version = module.partition("/")
    if "-" in version:  # where its suffix starts is not known any more
        raise not_offered(f"description of {module} as a part of a toolchain")
    return {"name": name, "version": version, "versionsuffix": ""} if module else None


def det_toolchain_compilers(ec: NamedRecipe) -> list[Software] | None:
    return [compiler] if (compiler := _software(ec.in_hierarchy.compiler())) else None


def det_toolchain_mpi(ec: NamedRecipe) -> Software | None:
    return _software(ec.in_hierarchy.mpi())


class ModuleNamingScheme:
    REQUIRED_KEYS: list[str] | None = None
    log = SiteLog()

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("det_", "is_", "requires_", "categorize_")):
            raise not_offered(f"{name} of a naming scheme")
        raise AttributeError(name)

    def det_full_module_name(self, ec: NamedRecipe) -> str:
        raise NotImplementedError("the scheme has no det_full_module_name")

    def det_short_module_name(self, ec: NamedRecipe) -> str:
        return self.det_full_module_name(ec)

    def det_module_subdir(self, ec: NamedRecipe) -> str:
        return ""

    def det_module_symlink_paths(self, ec: NamedRecipe) -> list[str]:
        return [ec["moduleclass"]]

    def det_modpath_extensions(self, ec: NamedRecipe) -> list[str]:
        return []

    def det_user_modpath_extensions(self, ec: NamedRecipe) -> list[str]:
        return self.det_modpath_extensions(ec)

    def det_init_modulepaths(self, ec: NamedRecipe) -> list[str]:
        return []

    def expand_toolchain_load(self, ec: NamedRecipe | None = None) -> bool:
        return False


class EasyBuildMNS(ModuleNamingScheme):
    def det_full_module_name(self, ec: NamedRecipe) -> str:
        return f"{ec['name']}/{det_full_ec_version(ec)}"


class CategorizedModuleNamingScheme(ModuleNamingScheme):
    def det_full_module_name(self, ec: NamedRecipe) -> str:
        return f"{ec['moduleclass']}/{ec['name']}/{det_full_ec_version(ec)}"


class HierarchicalMNS(ModuleNamingScheme):
    def __init_subclass__(cls) -> None:
        """In EasyBuild these shape the levels too, which here come ready-made."""
        for name in {"det_full_version", "det_toolchain_compilers_name_version", "categorize_paths"} & set(vars(cls)):
            raise not_offered(f"HierarchicalMNS.{name} for overriding")

    def det_full_module_name(self, ec: NamedRecipe) -> str:
        return os.path.join(self.det_module_subdir(ec), self.det_short_module_name(ec))

    def det_short_module_name(self, ec: NamedRecipe) -> str:
        return f"{ec['name']}/{self.det_full_version(ec)}"

    def det_full_version(self, ec: Any) -> str:
        return f"{ec.get('versionprefix') or ''}{ec['version']}{ec['versionsuffix']}"

    def det_module_subdir(self, ec: NamedRecipe) -> str:
        return ec.in_hierarchy.level()

    def det_module_symlink_paths(self, ec: NamedRecipe) -> list[str]:
        return []

    def det_modpath_extensions(self, ec: NamedRecipe) -> list[str]:
        return ec.in_hierarchy.opens()

    def det_init_modulepaths(self, ec: NamedRecipe) -> list[str]:
        return ["Core"]

    def expand_toolchain_load(self, ec: NamedRecipe | None = None) -> bool:
        return True


class CategorizedHMNS(HierarchicalMNS):
    def det_module_subdir(self, ec: NamedRecipe) -> str:
        return f"{ec.in_hierarchy.level()}/{ec['moduleclass']}"

    def det_modpath_extensions(self, ec: NamedRecipe) -> list[str]:
        return [f"{level}/{each}" for level in ec.in_hierarchy.opens() for each in ec.in_hierarchy.classes]

    def det_user_modpath_extensions(self, ec: NamedRecipe) -> list[str]:
        return ec.in_hierarchy.opens()

    def det_init_modulepaths(self, ec: NamedRecipe) -> list[str]:
        return [f"Core/{each}" for each in ec.in_hierarchy.classes]


class MigrateFromEBToHMNS(HierarchicalMNS):
    pass


def offer_bases() -> None:
    levels = {"CORE": "Core", "COMPILER": "Compiler", "MPI": "MPI", "TOOLCHAIN": "Toolchain"}
    classes = {"MODULECLASS_COMPILER": "compiler", "MODULECLASS_MPI": "mpi"}
    offer(f"{PACKAGE}.mns", ModuleNamingScheme=ModuleNamingScheme)
    offer(f"{PACKAGE}.utilities", det_full_ec_version=det_full_ec_version)
    offer(f"{PACKAGE}.toolchain", det_toolchain_compilers=det_toolchain_compilers, det_toolchain_mpi=det_toolchain_mpi)
    offer(f"{PACKAGE}.easybuild_mns", EasyBuildMNS=EasyBuildMNS)
    offer(f"{PACKAGE}.categorized_mns", CategorizedModuleNamingScheme=CategorizedModuleNamingScheme)
    offer(f"{PACKAGE}.hierarchical_mns", HierarchicalMNS=HierarchicalMNS, **levels, **classes)
    offer(f"{PACKAGE}.categorized_hmns", CategorizedHMNS=CategorizedHMNS)
    offer(f"{PACKAGE}.migrate_from_eb_to_hmns", MigrateFromEBToHMNS=MigrateFromEBToHMNS)
