"""Where a recipe's module belongs under each of EasyBuild's naming schemes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.naming import CATEGORIZED, CATEGORIZED_HIERARCHY, FLAT, MODULE_CLASSES, PackageId, Placement
from stoker.plan.model import Plan, Spec
from stoker.recipe.model import Recipe, ToolchainName
from stoker.settings import Settings
from stoker.site.naming import is_the_sites
from stoker.toolchains.hierarchy import Recipes, hierarchy
from stoker.toolchains.table import COMPILERS

_MPI_LIBRARIES = ("OpenMPI", "impi", "MPICH", "MPICH2", "MVAPICH2", "psmpi", "SpectrumMPI", "MPItrampoline")
_LEVEL_NAMES = dict.fromkeys(("intel-compilers", "iccifort", "icc", "ifort"), "intel")
_NVIDIA = "nvidia-compilers"


class _Basis(NamedTuple):
    """Of a toolchain, each as NAME/VERSION."""

    compiler_module: str = ""
    mpi: str = ""

    @property
    def compiler(self) -> str:
        """As levels call it."""
        name, slash, version = self.compiler_module.partition("/")
        return f"{_LEVEL_NAMES.get(name, name)}{slash}{version}"


class Placer:
    def __init__(self, scheme: str, recipes: Recipes, settings: Settings) -> None:
        self._scheme = scheme
        self._recipes = recipes
        self._classes = tuple(dict.fromkeys((*MODULE_CLASSES, *settings.moduleclasses)))
        self._toolchains: dict[ToolchainName, _Basis] = {}
        self._site = None
        if is_the_sites(scheme, settings):
            from stoker.site.naming.asking import SiteNaming

            self._site = SiteNaming(scheme, settings)

    def planned(self, module: str) -> Placement | None:
        """None without a recipe that tells."""
        with suppress(InputError):
            return self.of(recipe) if (recipe := self._recipes.find(module)) else None
        return None

    def placed(self, plan: Plan) -> Plan:
        if self._scheme == FLAT and not (self._site or any(spec.recipe.module_alias for spec in plan.steps)):
            return plan
        return replace(plan, steps=tuple(replace(spec, placement=self._of_step(spec)) for spec in plan.steps))

    def of(self, recipe: Recipe) -> Placement:
        module_class = recipe.package.parameters.get("moduleclass") or "base"
        if self._site:
            from stoker.site.naming.bases import InHierarchy

            in_hierarchy = InHierarchy(
                level=lambda: self._level(recipe),
                opens=lambda: list(self._opened(recipe, module_class)),
                compiler=lambda: self._parts(recipe).compiler_module,
                mpi=lambda: self._parts(recipe).mpi,
                classes=self._classes,
            )
            return self._site.placement(recipe, in_hierarchy)
        if self._scheme == FLAT:
            return Placement("", recipe.package.templates["module_name"] if recipe.module_alias else recipe.module)
        name = recipe.module_alias or recipe.name
        if self._scheme == CATEGORIZED:
            return Placement("", f"{module_class}/{PackageId.of(recipe.module)._replace(name=name)}")
        level = self._level(recipe) + (f"/{module_class}" if self._scheme == CATEGORIZED_HIERARCHY else "")
        toolchain = "" if recipe.toolchain.is_system else f"{recipe.toolchain.name}/{recipe.toolchain.version}"
        opens = self._by_class(*self._opened(recipe, module_class))
        return Placement(level, f"{name}/{_short_version(recipe)}", opens, toolchain, in_class=False)

    def _of_step(self, spec: Spec) -> Placement | None:
        if spec.missing:  # the plan is refused for that
            placement = self.planned(spec.recipe.module)
            return placement and placement.named_as(PackageId.of(spec.module))
        placement = self.of(spec.recipe).named_as(PackageId.of(spec.module))
        if spec.host and spec.recipe.name == "GCC" and placement.opens:  # a stand-in loads no GCCcore to do that
            core = self.of(replace(spec.recipe, package=replace(spec.recipe.package, name="GCCcore"))).opens
            return placement._replace(opens=(*core, *placement.opens))
        return placement

    def _by_class(self, *levels: str) -> tuple[str, ...]:
        if self._scheme != CATEGORIZED_HIERARCHY:
            return levels
        return tuple(f"{level}/{each}" for level in levels for each in self._classes)

    def _level(self, recipe: Recipe) -> str:
        if recipe.toolchain.is_system:
            return "Core"
        compiler, mpi = self._parts(recipe).compiler, self._parts(recipe).mpi
        if not compiler:
            return f"Toolchain/{recipe.toolchain.name}/{recipe.toolchain.version}"
        return f"MPI/{compiler}/{mpi}" if mpi else f"Compiler/{compiler}"

    def _opened(self, recipe: Recipe, module_class: str) -> Iterator[str]:
        name, version = recipe.name, _short_version(recipe)
        below, _, its_version = self._parts(recipe).compiler.partition("/")
        if name == "CUDA" and below:
            yield f"Compiler/{below.removesuffix('core')}-CUDA/{its_version}-{version}"
        elif module_class == "compiler" and name == "Clang" and below in ("GCC", "GCCcore"):
            yield f"Compiler/Clang-GCC/{version}-{its_version}"
        elif module_class == "compiler" or name == "iccifort":
            yield f"Compiler/{_LEVEL_NAMES.get(name, name)}/{version}"
        elif module_class == "mpi":
            if not below:
                cause = f"{recipe.module} is of the class mpi, so its level needs a toolchain with a compiler"
                raise InputError(cause, file=recipe.path, line=recipe.lines.get("moduleclass"))
            yield f"MPI/{below}/{its_version}/{name}/{version}"
        elif name == "NVHPC" and (compilers := _versions_in(recipe).get(_NVIDIA)):
            yield f"MPI/{_NVIDIA}/{compilers}/NVHPC/{version}"
        elif module_class == "toolchain" and name.startswith(("Cray", "cpe")):
            yield f"Toolchain/{name}/{version}"

    def _parts(self, user: Recipe) -> _Basis:
        toolchain = user.toolchain
        if toolchain not in self._toolchains:
            self._toolchains[toolchain] = _Basis() if toolchain.is_system else self._read_parts(toolchain, user)
        return self._toolchains[toolchain]

    def _read_parts(self, toolchain: ToolchainName, user: Recipe) -> _Basis:
        module = f"{toolchain.name}/{toolchain.version}"
        recipe = self._recipes.find(module)
        if recipe is None and toolchain.name not in COMPILERS:
            cause = f"the level of {user.module} depends on the parts of {module}, which has no recipe"
            raise InputError(cause, file=user.path, hint="add its folder to --recipes, or to --robot-paths")
        versions = _versions_in(recipe) if recipe else {}
        mpi = next((f"{name}/{versions[name]}" for name in _MPI_LIBRARIES if name in versions), "")
        if _NVIDIA in versions:
            return _Basis(f"{_NVIDIA}/{versions[_NVIDIA]}", module if toolchain.name == "NVHPC" else mpi)
        compiler = next((each for each in hierarchy(toolchain, self._recipes) if each.name in COMPILERS), None)
        if compiler is None or (compiler.name == "NVHPC" and compiler != toolchain):
            return _Basis()
        if "CUDA" in versions and compiler != toolchain:
            name = _LEVEL_NAMES.get(compiler.name, compiler.name)
            return _Basis(f"{name}-CUDA/{compiler.version}-{versions['CUDA']}", mpi)
        return _Basis(f"{compiler.name}/{compiler.version}", mpi)


def _short_version(recipe: Recipe) -> str:
    return f"{recipe.versionprefix}{recipe.version}{recipe.versionsuffix}"


def _versions_in(recipe: Recipe) -> dict[str, str]:
    return {each.name: each.version + each.versionsuffix for each in recipe.dependencies if not each.build_only}
