"""A site's own EasyBuild code, which only `eb` can run."""

import glob
import os
import re
from functools import cache
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.easyblocks import class_name, lineage
from stoker.recipe.model import Recipe
from stoker.settings import Settings


def site_reason(recipe: Recipe, settings: Settings) -> str | None:
    """Why the site's hooks or easyblocks concern a recipe, if they do."""
    if settings.hooks and not settings.hooks_for:
        return "the site's hooks may change any package; --hooks-for limits them to those that they concern"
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
