"""What a step's hook gets as `self` and `self.cfg`."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from stoker.actions import CORES
from stoker.builders.base import Builder
from stoker.builders.parameters import ITERATED
from stoker.hooks.easyconfig import RecipeView
from stoker.hooks.toolchain import ToolchainView
from stoker.hooks.view import Facts, View
from stoker.lifecycle.site import defaults_of
from stoker.naming import Placement
from stoker.recipe.easyblocks import lineage
from stoker.recipe.model import Dependency
from stoker.recipe.templates import expand
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.log import SiteLog
from stoker.store.prefix import Store

_OF_THE_PLAN = frozenset({
    "name", "version", "versionprefix", "versionsuffix", "toolchain", "toolchainopts", "easyblock", "hidden", "group",
    "dependencies", "builddependencies", "hiddendependencies", "multi_deps", "osdependencies", "source_deps",
    "sources", "source_urls", "data_sources", "patches", "postinstallpatches", "checksums", "crates", "tests",
    "exts_list", "exts_defaultclass", "exts_default_options", "exts_classmap", "components", "default_easyblock",
    "default_component_specs", "buildininstalldir", "keeppreviousinstall", "cuda_compute_capabilities", "moduleclass",
    "modaltsoftname", "accept_eula", "start_dir",
})  # fmt: skip
"""The parameters that have had their effect before a build begins."""


class BuildRecipeView(RecipeView):
    """In a build, a value comes as a copy, with its templates resolved."""

    _called = "self.cfg"

    def __init__(self, builder: Builder, own: Container[str], notes: dict[str, Any], *, is_unpacked: bool) -> None:
        super().__init__(builder.recipe, builder.part, defaults_of, own, notes)
        self._builder = builder
        self._is_unpacked = is_unpacked
        self._resolves = True

    @property
    def name(self) -> str:
        return self._builder.name

    @property
    def version(self) -> str:
        return self._builder.version

    @property
    def parallel(self) -> int:
        limits = (self._values.get("maxparallel"), self._builder.core_limit(), self._builder.settings.jobs)
        return max(1, min(int(limit) for limit in limits if limit is not None))

    @parallel.setter
    def parallel(self, cores: int) -> None:
        if cores > self.parallel:
            raise not_offered("raising of parallel")
        self["maxparallel"] = cores

    @property
    def full_mod_name(self) -> str:
        return _placement(self._builder).path

    @property
    def short_mod_name(self) -> str:
        return _placement(self._builder).name

    @property
    def template_values(self) -> Facts:
        return Facts(self._templates())

    def _templates(self) -> dict[str, str]:
        return {**self._builder.templates(), "parallel": str(self.parallel)}

    def generate_template_values(self) -> None:
        """They are always up to date."""

    def get_cuda_cc_template_value(self, key: str, required: bool = True) -> str:
        if not key.startswith(("cuda_cc_", "cuda_compute_", "cuda_int_", "cuda_sm_")):
            raise EasyBuildError(f"{key} is not a template value based on the CUDA compute capabilities")
        if key not in (values := self._templates()) and required:
            raise EasyBuildError(f"Template value '{key}' is not defined: set --cuda-compute-capabilities")
        return values.get(key, "")

    def __getitem__(self, key: str) -> Any:
        if key in ("dependencies", "builddependencies"):
            return [each for each in self.dependencies() if each["build_only"] == (key != "dependencies")]
        if key == "parallel":
            return self.parallel
        if key == "start_dir" and self._builder.is_extension and not self._builder.source_dirs:
            raise not_offered("start_dir of an extension that is not unpacked")
        if key == "start_dir" and self._is_unpacked:
            return str(self._builder.start_dir)
        value = self.get_ref(key)
        return _with_cores(expand(deepcopy(value), self._templates()), self.parallel) if self._resolves else value

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "parallel":
            self.parallel = value
        elif self.is_settled(key) and value != self[key]:
            raise not_offered(f"changing of {key} during a build")
        elif not self.is_settled(key):
            if key in ITERATED:
                self.get_ref(key)  # which refuses a list
            super().__setitem__(key, value)

    def get_ref(self, key: str) -> Any:
        value = super().get_ref(key)
        if key in ITERATED and not isinstance(value, str):
            raise not_offered(f"list for {key} during a build")
        return value

    def is_settled(self, key: str) -> bool:
        return key in _OF_THE_PLAN

    def dependencies(self, build_only: bool = False, runtime_only: bool = False) -> list[dict[str, Any]]:
        listed = sorted(self._recipe.dependencies, key=lambda dependency: not dependency.build_only)
        kept = (each for each in listed if each.name not in self._builder.settings.filter_deps)
        return [_facts(each, self._builder) for each in kept if not (runtime_only if each.build_only else build_only)]

    def builddependencies(self) -> list[dict[str, Any]]:
        return self.dependencies(build_only=True)

    def dependency_names(self, build_only: bool = False, runtime_only: bool = False) -> set[str]:
        return {each["name"] for each in self.dependencies(build_only, runtime_only) if each["name"]}

    @contextmanager
    def disable_templating(self) -> Iterator[None]:
        before, self._resolves = self._resolves, False
        try:
            yield
        finally:
            self._resolves = before

    def _default(self, key: str) -> Any:
        if key in ("name", "version"):
            return getattr(self, key)
        if self._builder.parent:
            for value in self._builder.written(key):
                return value
        return super()._default(key)


class BuilderView(View):
    _called = "self"
    _absent = frozenset({"parallel"})
    _easybuilds = frozenset({
        "all_patches_paths", "build_in_installdir", "checksums", "dry_run", "ext_instances", "exts", "group",
        "initial_environ", "install_subdir", "installdir_mod", "mod_filepath", "module_generator", "modules_footer",
        "modules_header", "module_load_environment", "patches", "postmsg", "rpath_filter_dirs", "rpath_include_dirs",
        "set_default_module", "skip", "src", "options", "ext_dir", "sanity_check_fail_msgs",
    })  # fmt: skip

    def __init__(self, builder: Builder, cfg: BuildRecipeView, own: Container[str], notes: dict[str, Any]) -> None:
        super().__init__(own, notes)
        self._builder = builder
        self._cfg = cfg

    @property
    def cfg(self) -> BuildRecipeView:
        return self._cfg

    @property
    def name(self) -> str:
        return self._builder.name

    @property
    def version(self) -> str:
        return self._builder.version

    @property
    def toolchain(self) -> ToolchainView:
        return self._cfg.toolchain

    @property
    def log(self) -> SiteLog:
        return SiteLog()

    @property
    def installdir(self) -> str:
        return str(self._builder.install_dir)

    @property
    def builddir(self) -> str:
        return str(self._builder.build_dir)

    @property
    def start_dir(self) -> Any:
        return self._cfg["start_dir"]

    @property
    def full_mod_name(self) -> str:
        return self._cfg.full_mod_name

    @property
    def short_mod_name(self) -> str:
        return self._cfg.short_mod_name

    @property
    def is_extension(self) -> bool:
        return self._builder.is_extension

    @property
    def iter_idx(self) -> int:
        return self._builder.iteration

    @property
    def dry_run(self) -> bool:
        return False

    @property
    def easyblock_names(self) -> tuple[str, ...]:
        """What `isinstance` asks."""
        return lineage(self._builder.part.easyblock)


def _placement(builder: Builder) -> Placement:
    spec = builder.context.spec
    return Store.for_steps(builder.settings, spec).place(spec.module).placement


def _facts(dependency: Dependency, builder: Builder) -> dict[str, Any]:
    is_external = dependency.external_module is not None
    needs = (need for need in builder.context.spec.needs if need.name == dependency.name and not need.is_toolchain)
    modules = {need.module for need in needs if need.build_only == dependency.build_only}
    store = Store(builder.settings)
    named: dict[str, str] = {}
    if len(modules) == 1 and store.levels is None:  # in a hierarchy it may lie in another prefix's
        named = dict.fromkeys(("full_mod_name", "short_mod_name"), modules.pop())
    return Facts(
        **named,
        name=None if is_external else dependency.name,
        version=None if is_external else dependency.version,
        versionsuffix=dependency.versionsuffix,
        build_only=dependency.build_only,
        external_module=is_external,
    )


def _with_cores(value: Any, cores: int) -> Any:
    return value.replace(CORES, str(cores)) if isinstance(value, str) else value
