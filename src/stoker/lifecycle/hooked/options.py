"""The build options that a hook changes for its own build."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.settings import Settings
from stoker.site.interface.errors import not_offered
from stoker.toolchains.optarch import GENERIC

_SETTINGS: dict[str, Callable[[str | None], object]] = {
    "optarch": lambda value: value or "",
    "rpath_override_dirs": lambda value: tuple(map(Path, filter(None, (value or "").split(":")))),
}


def checked(key: str, value: Any, builder: Builder, sites: Settings) -> str | None:
    if key not in _SETTINGS:
        raise not_offered(f"update_build_option for {key!r}")
    if builder.parent or not isinstance(value, str | None) or (key == "optarch" and not _fits(value, builder, sites)):
        raise not_offered(f"update_build_option({key!r}, {value!r}) in this build")
    return value


def _fits(optarch: str | None, builder: Builder, sites: Settings) -> bool:
    """The install is recorded for the site's CPUs. And EasyBuild sets the flags anew for each part; stoker does not."""
    suits_the_site = optarch in (GENERIC, sites.optarch or None) or bool(optarch and not sites.optarch)
    return suits_the_site and len(builder.recipe.parts) == 1


class ChangedOptions:
    def __init__(self) -> None:
        self.values: dict[str, str | None] = {}  # as EasyBuild has them

    def apply(self, changes: dict[str, str | None], builder: Builder) -> None:
        if changes:
            self.values |= changes
            builder.context = self.laid_over(builder.context)

    def laid_over(self, context: BuildContext) -> BuildContext:
        changed = {key: _SETTINGS[key](value) for key, value in self.values.items()}
        return replace(context, settings=replace(context.settings, **changed)) if changed else context
