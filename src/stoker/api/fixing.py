"""Mend a recipe that fails, and prove it with a clean build."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from stoker.api.pydeps import lister_for
from stoker.api.suppliers import SupplierFinder
from stoker.api.trials import Trials, trial_folder
from stoker.authoring.fix.dependencies import DependencyEdits
from stoker.authoring.fix.proposing import Proposer
from stoker.authoring.fix.search import Mender, Mending, SearchInterrupt
from stoker.authoring.output import changed_files, unified_diff, write_recipes
from stoker.errors import InputError
from stoker.lifecycle.dialect import index_for
from stoker.plan.catalog import RecipeFinder
from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import recipe_text, with_text
from stoker.settings import Settings


class FixBudget(Struct, frozen=True):
    tries: int = 25
    seconds: float = 3600


class Fixed(Struct):
    mending: Mending
    file: Path  # the recipe if it was mended, or else the furthest text, under another ending
    diff: str
    log: Path | None  # of the last failure


def fix(
    name: str,
    output: Path,
    budget: FixBudget,
    settings: Settings,
    tell: Callable[[str], None],
    *,
    trial_prefix: Path | None = None,
    overwrite: bool = False,
) -> Fixed:
    if settings.tries:
        raise InputError("the --try- options don't go with `fix`", hint="write that recipe with `stoker port` first")
    index = index_for(settings)
    recipe = index.load(name)
    text, file = recipe_text(recipe.path), output / os.path.basename(recipe.path)
    _check_output(recipe, file, overwrite)
    finder = RecipeFinder([recipe], index, settings.recipes)
    with trial_folder(trial_prefix, settings) as folder, lister_for((), index, settings) as lister:
        trials = Trials(recipe, folder, settings, tell, is_kept=bool(trial_prefix))
        dependencies = DependencyEdits(recipe, finder, SupplierFinder(index, finder, settings, tell))
        proposer = Proposer(dependencies, lister, is_parallel=settings.jobs > 1)
        tell(f"Building {recipe.module} as it is")
        try:
            mending = Mender(recipe, trials.build, proposer, tell).mend(text, budget.tries, budget.seconds)
        except SearchInterrupt as interrupt:
            mending = interrupt.mending
        log = None
        if mending.setback:
            file = file.with_suffix(".unfinished")
            output.mkdir(parents=True, exist_ok=True)
            log = trials.log and Path(shutil.copy(trials.log, file.with_suffix(".log")))
    index.save()
    if not mending.setback or mending.text != text:
        if mending.setback:
            file.unlink(missing_ok=True)  # that of an earlier run
        write_recipes([(with_text(recipe, mending.text), mending.text)], output, overwrite=overwrite, name=file.name)
    return Fixed(mending, file, unified_diff(text, mending.text, recipe.path, str(file)), log)


def _check_output(recipe: Recipe, file: Path, overwrite: bool) -> None:
    """Before the trials, which may take long."""
    if file.exists() and file.samefile(recipe.path):
        raise InputError("this would change the input", file=file, hint="name another folder with --output")
    if file.exists() and not overwrite:
        raise InputError("this recipe exists already", file=file, hint="--force replaces it")
    changed_files([(recipe, "")], file.parent, overwrite=overwrite, name=file.name)
