"""What a step's hook gets as `self` and `self.cfg`."""

import os
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from stoker.actions import CORES
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext, Loaded
from stoker.builders.parameters import ITERATED
from stoker.hooks.easyconfig import RecipeView
from stoker.hooks.toolchain import ToolchainView
from stoker.hooks.view import Facts, View
from stoker.lifecycle.hooked.generator import ModuleLines
from stoker.lifecycle.site import defaults_of
from stoker.modules.render import file_suffix
from stoker.naming import PackageId, Placement
from stoker.recipe.easyblocks import lineage
from stoker.recipe.model import Dependency, Patch, Source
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

_BEFORE_FETCHING = ("pre_easyblock_hook", "pre_fetch_hook")


class BuildRecipeView(RecipeView):
    """In a build, a value comes as a copy, with its templates resolved."""

    _called = "self.cfg"

    def __init__(self, builder: Builder, own: Container[str], notes: dict[str, Any], *, is_unpacked: bool) -> None:
        super().__init__(builder.recipe, builder.part, defaults_of, own, notes)
        self._builder = builder
        self._is_unpacked = is_unpacked
        self._resolves = True
        self._chosen: dict[str, Any] = {}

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
    def toolchain(self) -> ToolchainView:
        def choose(name: str, value: Any) -> None:
            self._chosen[name] = value

        may_choose = not (self._is_unpacked or self._builder.parent)
        return ToolchainView(
            lambda: self["toolchain"],
            lambda: (self["toolchainopts"] or {}) | self._chosen,
            choose if may_choose else None,
        )

    def chosen_options(self) -> dict[str, Any]:
        """What the hook has set in `toolchain.options`."""
        return self._chosen

    @property
    def mod_subdir(self) -> str:
        return _placement(self._builder).level

    @property
    def hidden(self) -> bool:
        return PackageId.of(self._builder.context.spec.module).hidden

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
        varied, loaded = self._recipe.package.parameters.get("multi_deps") or {}, self._builder.context.loaded
        listed = [each for each in listed if each.name not in varied or _is_loaded(each, loaded)]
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

    def __init__(
        self, builder: Builder, cfg: BuildRecipeView, own: Container[str], notes: dict[str, Any], hook: str
    ) -> None:
        super().__init__(own, notes)
        self._hook = hook
        self._lent: dict[str, tuple[Any, Any]] = {}  # each with a copy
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
    def src(self) -> Any:
        """Of an extension, the path of its archive."""
        builder = self._builder
        if builder.is_extension:
            return str(builder.context.files[builder.part.sources[0]]) if builder.part.sources else None
        if builder.components:
            raise not_offered("self.src of a bundle of components")
        folders = dict(enumerate(map(str, builder.source_dirs)))
        sources = () if self._hook in _BEFORE_FETCHING else builder.part.sources
        return self._lend(
            "src",
            [
                self._file(each, cmd=each.extract_cmd, finalpath=folders.get(at, self.builddir))
                for at, each in enumerate(sources)
            ],
        )

    @property
    def patches(self) -> Any:
        builder = self._builder
        if builder.components or builder.recipe.post_install_patches:
            raise not_offered("self.patches with components or postinstallpatches")
        patches = () if self._hook in _BEFORE_FETCHING else builder.part.patches
        return self._lend("patches", [self._file(each.file, **_how_applied(each)) for each in patches])

    @property
    def mod_filepath(self) -> str:
        return module_path(self._builder.context)

    @property
    def module_generator(self) -> ModuleLines:
        return ModuleLines(self._builder.settings, self.mod_filepath)

    @property
    def installdir_mod(self) -> str:
        return self.module_generator.get_modules_path()

    @property
    def install_subdir(self) -> str:
        return os.path.relpath(self._builder.install_dir, self._builder.settings.software_dir)

    @property
    def build_in_installdir(self) -> bool:
        return self._builder.build_dir == self._builder.install_dir

    @property
    def ext_dir(self) -> str | None:
        if not self.is_extension:
            raise AttributeError("only an extension has ext_dir")
        return str(self._builder.source_dirs[0]) if self._builder.source_dirs else None

    @property
    def initial_environ(self) -> dict[str, str]:
        """After the checks, EasyBuild only loads the new module with it."""
        if self._hook not in ("pre_module_hook", "post_module_hook"):
            raise not_offered("self.initial_environ outside the hooks of the module step")
        return dict(os.environ)

    def changed_in_place(self) -> str | None:
        """A list that would steer EasyBuild, and that the hook has changed."""
        return next((name for name, (value, copy) in self._lent.items() if value != copy), None)

    def _lend(self, name: str, value: list[dict[str, Any]]) -> Any:
        return self._lent.setdefault(name, (value, deepcopy(value)))[0]

    def _file(self, source: Source, **more: Any) -> dict[str, Any]:
        checksum = next((each.value for group in source.checksums for each in group), None)
        return {
            "name": source.filename,
            "path": str(self._builder.context.files.get(source, "")),
            "checksum": checksum,
            **more,
        }

    @property
    def easyblock_names(self) -> tuple[str, ...]:
        """What `isinstance` asks."""
        return lineage(self._builder.part.easyblock)


def _how_applied(patch: Patch) -> dict[str, Any]:
    given = {"level": patch.level, "sourcepath": patch.subdir, "copy": patch.copy_to}
    return {"postinstall": False, **{key: value for key, value in given.items() if value is not None}}


def _is_loaded(dependency: Dependency, loaded: Mapping[str, Loaded]) -> bool:
    return dependency.name in loaded and loaded[dependency.name].version == dependency.version


def module_path(context: BuildContext) -> str:
    store = Store.for_steps(context.settings, context.spec)
    path = store.tree.root / store.place(context.spec.module).placement.path
    return f"{path}{file_suffix(context.settings.module_syntax)}"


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
