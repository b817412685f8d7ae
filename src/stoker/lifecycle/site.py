"""A site's own EasyBuild code: the hooks of this run, and the packages for which only `eb` can run that code."""

import glob
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from stoker.errors import InputError
from stoker.recipe.easyblocks import class_name, lineage
from stoker.recipe.model import Recipe
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.hooks.run import RunHooks


class HookedRun:
    """What this process knows of the run that its hooks serve."""

    def __init__(self) -> None:
        self.hooks: dict[Path, RunHooks] = {}
        self.stream: TextIO | None = None  # for what they print
        self.error: BaseException | None = None
        self.has_built = False  # or found nothing to build; a run that only looks has no `end_hook`


RUN = HookedRun()


def run_hooks(settings: Settings) -> "RunHooks | None":
    """The first call starts them. With `hooks_for`, only `eb` runs hooks."""
    if settings.hooks is None or settings.hooks_for:
        return None
    if settings.hooks not in RUN.hooks:
        from stoker.hooks.run import RunHooks

        RUN.hooks[settings.hooks] = RunHooks(settings.hooks, settings, defaults_of, RUN.stream)
    hooks = RUN.hooks[settings.hooks]
    hooks.settings = settings  # each entry of an easystack has its own
    return hooks


@cache
def defaults_of(easyblock: str) -> Mapping[str, Any]:
    from stoker.lifecycle.lookup import builder_class

    bases = reversed((builder_class(easyblock) or object).__mro__)
    return {name: value for base in bases for name, value in vars(base).get("parameters", {}).items()}


def site_reason(recipe: Recipe, settings: Settings) -> str | None:
    """Why the site's hooks or easyblocks concern a recipe, if they do."""
    if (hooks := run_hooks(settings)) and (reason := hooks.obstacle or hooks.unparsed.get(recipe.path)):
        return reason
    if settings.hooks and recipe.name in settings.hooks_for:
        return "the site's hooks concern it"
    if not settings.include_easyblocks:
        return None
    own = _site_easyblocks(settings.include_easyblocks)
    for part in recipe.parts:
        by_name = () if "easyblock" in part.parameters else (class_name(part.name),)
        if easyblock := next(
            (name for name in (*by_name, part.easyblock, *lineage(part.easyblock)) if name in own), None
        ):
            return f"the site has its own easyblock {easyblock}"
    return None


@cache
def _site_easyblocks(patterns: tuple[str, ...]) -> frozenset[str]:
    """The files are searched for class names, and never run."""
    names: set[str] = set()
    for pattern in patterns:
        files = list(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        if not files:
            raise InputError(f"--include-easyblocks: no file matches {pattern}")
        for file in files:
            names.update(re.findall(r"^class (\w+)\(", Path(file).read_text(errors="replace"), re.MULTILINE))
    return frozenset(names)
