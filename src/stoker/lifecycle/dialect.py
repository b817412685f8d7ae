"""What a site's settings and builders add to the meaning of recipes."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.lifecycle.entry_points import site_builders
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.model import Dialect
from stoker.settings import Settings


def index_for(settings: Settings, *, lenient: bool = False) -> RecipeIndex:
    """A `lenient` one lets pass what EasyBuild does, even where it looks like a mistake."""
    return RecipeIndex(recipe_folders(settings), settings.index_dir, dialect_of(settings), lenient=lenient)


def recipe_folders(settings: Settings) -> tuple[Path, ...]:
    archives = (folder / "__archive__" for folder in settings.recipes if settings.consider_archived_easyconfigs)
    return (*settings.recipes, *filter(Path.is_dir, archives))


def dialect_of(settings: Settings) -> Dialect:
    code = "\n".join(_texts_of(settings.include_easyblocks))  # it is searched, and never run
    return Dialect(
        external=_external_modules(settings.external_modules_metadata),
        easyblocks=tuple(sorted(set(re.findall(r"(?m)^class (\w+)\(", code)))),
        words=tuple(sorted(set(re.findall(r"""['"](\w+)['"]\]?\s*[:=,]\s*[\[(]""", code)))),
        builders={name: _declared_by(name) for name in site_builders() if parameters_of(name) is not None},
    )


def _external_modules(files: tuple[Path, ...]) -> dict[str, tuple[tuple[str, ...], tuple[str, ...]]]:
    if not files:
        return {}
    from stoker.plan.external import read_metadata  # a search needs nothing else of planning

    return {module: (known.names, known.versions) for module, known in read_metadata(files).items()}


def _texts_of(patterns: tuple[str, ...]) -> list[str]:
    texts = []
    for file in (file for pattern in patterns for file in glob.glob(pattern, recursive=True) if os.path.isfile(file)):
        with suppress(OSError):  # planning says which file can't be read
            texts.append(Path(file).read_text(errors="replace"))
    return texts


def _declared_by(easyblock: str) -> tuple[str, ...]:
    from stoker.lifecycle.lookup import builder_class

    try:
        kind = builder_class(easyblock) or object
    except StokerError:  # it concerns only the recipes that it would build
        return ()
    return tuple(sorted({name for base in kind.__mro__ for name in vars(base).get("parameters", ())}))
