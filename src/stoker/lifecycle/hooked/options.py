"""The build options that a hook changes for its own build."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.phases import Phase
from stoker.settings import Settings
from stoker.site.interface.errors import not_offered
from stoker.store.prefix import Store
from stoker.toolchains.optarch import GENERIC

_SETTINGS: dict[str, Callable[[Any], object]] = {
    "cuda_compute_capabilities": tuple,
    "keep_debug_symbols": bool,
    "optarch": lambda value: value or "",
    "rpath_override_dirs": lambda value: tuple(map(Path, filter(None, (value or "").split(":")))),
}
_SKIPPING = {Phase.TEST: "skip_test_step", Phase.SANITY: "skip_sanity_check"}
_BEFORE_ANY_WORK = ("pre_easyblock_hook", "pre_fetch_hook", "post_fetch_hook", "pre_ready_hook", "post_ready_hook")
_AFTER_ALL_WORK = ("post_module_hook", "post_easyblock_hook")


def checked(key: str, value: Any, builder: Builder, sites: Settings, hook: str) -> Any:
    is_text = isinstance(value, str | None)
    match key:
        case "rpath_override_dirs":
            fits = is_text
        case "optarch":
            fits = is_text and _fits(value, builder, sites)
        case "cuda_compute_capabilities":
            fits = isinstance(value, list) and bool(value) and all(isinstance(each, str) for each in value)
        case "keep_debug_symbols" | "force" | "rebuild":
            fits, value = True, bool(value)
        case "skip_test_step" | "skip_sanity_check":
            fits, value = bool(value) or not (sites.skip_tests or sites.skip_sanity_check), bool(value)
        case "module_only":  # `eb` would keep the files of an earlier install, which a transaction replaces
            is_new = not Store(sites).module_file(builder.context.spec.module) and builder.context.spec.mode == "build"
            fits, value = (is_new and hook in _BEFORE_ANY_WORK) if value else hook in _AFTER_ALL_WORK, bool(value)
        case _:
            raise not_offered(f"update_build_option for {key!r}")
    if builder.parent or not fits:
        raise not_offered(f"update_build_option({key!r}, {value!r}) in this build")
    return value


def _fits(optarch: str | None, builder: Builder, sites: Settings) -> bool:
    """The install is recorded for the site's CPUs. And EasyBuild sets the flags anew for each part; stoker does not."""
    suits_the_site = optarch in (GENERIC, sites.optarch or None) or bool(optarch and not sites.optarch)
    return suits_the_site and len(builder.recipe.parts) == 1


class ChangedOptions:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}  # as EasyBuild has them
        self.is_module_only = False

    def apply(self, changes: dict[str, Any], builder: Builder) -> None:
        if changes:
            self.values |= changes
            self.is_module_only |= bool(changes.get("module_only"))
            self.lay_over(builder)

    def skips(self, phase: Phase, otherwise: bool) -> bool:
        is_forced = phase == Phase.SANITY and self.is_module_only and self.values.get("force")
        return otherwise or bool(is_forced or self.values.get(_SKIPPING.get(phase, "")))

    def lay_over(self, package: Builder) -> None:
        for builder in (package, *package.components, *package.extensions):
            builder.context = self.laid_over(builder.context)
            for remembered in ("settings", "for_any_cpu"):
                vars(builder).pop(remembered, None)

    def laid_over(self, context: BuildContext) -> BuildContext:
        changed = {key: _SETTINGS[key](value) for key, value in self.values.items() if key in _SETTINGS}
        if gpus := self.values.get("cuda_compute_capabilities"):
            context = replace(context, spec=replace(context.spec, cuda_capabilities=tuple(gpus)))
        return replace(context, settings=replace(context.settings, **changed)) if changed else context
