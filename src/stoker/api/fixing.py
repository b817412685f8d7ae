"""Mend a recipe that fails, and prove it with a clean build."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct

from stoker.api.pydeps import lister_for
from stoker.api.trials import Trials, trial_folder
from stoker.authoring.fix.dependencies import DependencyEdits
from stoker.authoring.fix.proposing import Proposer
from stoker.authoring.fix.search import Mender, Mending
from stoker.authoring.output import unified_diff, write_recipes
from stoker.diagnose.describe import bare_name
from stoker.diagnose.model import Finding
from stoker.diagnose.rulebook import load_rules
from stoker.errors import InputError
from stoker.install.postmortem import ASKED_AS
from stoker.lifecycle.dialect import index_for
from stoker.plan.catalog import RecipeFinder
from stoker.recipe.collection.catalog import Catalog
from stoker.recipe.collection.providers import providers
from stoker.recipe.reading.reader import recipe_text, with_text
from stoker.settings import Settings


class Budget(Struct, frozen=True):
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
    budget: Budget,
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
    if file.exists() and (file.samefile(recipe.path) or output.is_file()):
        raise InputError("this would change the input", file=file, hint="name another folder with --output")
    finder = RecipeFinder([recipe], index, settings.recipes)
    catalog = Catalog(index, on_long_wait=lambda: tell("Reading all recipes once, to learn what each installs"))
    with trial_folder(trial_prefix, settings) as folder, lister_for((), index, settings) as lister:
        trials = Trials(recipe, folder, settings)
        dependencies = DependencyEdits(recipe, finder, partial(_suppliers, catalog, finder, settings))
        proposer = Proposer(dependencies, lister, is_parallel=settings.jobs > 1)
        mending = Mender(recipe, trials.build, proposer, tell).mend(text, budget.tries, budget.seconds)
        log = None
        if mending.setback:
            file = file.with_suffix(".unfinished")
            output.mkdir(parents=True, exist_ok=True)
            log = trials.log and Path(shutil.copy(trials.log, file.with_suffix(".log")))
    index.save()
    if not mending.setback or mending.text != text:
        write_recipes(
            [(with_text(recipe, mending.text), mending.text)],
            output,
            overwrite=overwrite or bool(mending.setback),
            name=file.name,
        )
    return Fixed(mending, file, unified_diff(text, mending.text, recipe.path, str(file)), log)


def _suppliers(catalog: Catalog, finder: RecipeFinder, settings: Settings, finding: Finding) -> list[str]:
    return list(dict.fromkeys(_likely_suppliers(catalog, finder, settings, finding))) if finding.subject else []


def _likely_suppliers(catalog: Catalog, finder: RecipeFinder, settings: Settings, finding: Finding) -> Iterator[str]:
    """By an install that has it, by the rules' table, by its name, and by what recipes say that they install."""
    subject, kind = finding.subject, finding.subject_type
    yield from re.findall(r"\('([^']+)', '(?!<)", finding.recipe_line or "")[:1]
    bare = bare_name(subject, kind).lower()
    yield from (name for name, provided in load_rules(settings.rules).providers.items() if bare in provided)
    stem = re.sub(
        r"^lib|[-_+]*[\d.]*(-config)?$|\.(h|hpp|mod|pm)$", "", bare.partition("/")[0] if kind == "header" else bare
    )
    forms = {re.sub(r"[-_/]|::", "", form) for form in (bare, stem, f"lib{stem}", f"py{stem}", f"{stem}python")}
    yield from sorted(name for name in finder.names() if re.sub("[-_]", "", name.lower()) in forms)
    if subject.endswith(".pm") or "::" in subject or finding.rule == "r-package":
        module = subject.removesuffix(".pm").replace("/", "::")
        holders = (entry.name for entry in catalog.entries(module) if module in dict(entry.extensions))
        yield from sorted(set(holders), key=lambda name: ("bundle" not in name and name not in ("Perl", "R"), name))
    for asked in ASKED_AS.get(kind, ("library", "program")):
        yield from (provider.name for provider in providers(catalog, asked, subject))
