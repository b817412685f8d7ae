"""The story of one `stoker eb`: gather the configuration, refuse what can't be honoured, and do what it asks."""

import os
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from stoker.api.building import recover
from stoker.api.eb.loading import load_recipes
from stoker.api.eb.session import check_session, eb_settings
from stoker.api.hooks import hooked_run, note_nothing_to_build, warn_of_unparsed
from stoker.api.pull_requests import with_pulled
from stoker.cli.eb import statuses
from stoker.config.choices import own_value
from stoker.config.easybuild.standing import read_configuration
from stoker.config.easybuild.table import Configuration, Given
from stoker.config.standing import Choice, standing_choices
from stoker.errors import InputError
from stoker.lifecycle.dialect import index_for, recipe_folders
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.store.permissions import site_umask

SEARCHES = ("search", "search-short", "search-filename")
_QUESTIONS = ("avail-", "list-", "show-default-", "show-system-info", "last-log")  # how their names start
_OF_THE_FILES = ("show-ec", "copy-ec", "check-conflicts")
_DUMPS = ("dep-graph", "dump-env-script", "inject-checksums-to-json")
_LOOKS = ("dry-run", "dry-run-short", "missing-modules")


def run_eb(options: list[Given], names: list[str]) -> int:
    own = list(standing_choices())
    configuration = read_configuration(options, own_value(own, "ignore_easybuild", ()))
    settings = eb_settings(configuration, own)
    if configuration.value("show-config") or configuration.value("show-full-config"):
        from stoker.cli.eb.show import show_config

        print("\n".join(show_config(configuration)))
        return 0
    if question := next(
        (name for name in configuration if name.startswith(_QUESTIONS) and configuration.value(name)), None
    ):
        from stoker.cli.eb.answers import answer

        return answer(question, configuration, settings)
    if configuration.value("color") == "never" or configuration.value("output-style") == "no_color":
        os.environ["NO_COLOR"] = "1"
    check_session(configuration)
    if style := next((name for name in SEARCHES if configuration.value(name)), None):
        return _search(style, configuration, settings)
    with hooked_run(sys.stdout):
        if configuration.value("easystack"):
            return _easystack(configuration, own, names)
        if not (names or settings.pulls_recipes):
            raise InputError("name at least one recipe", hint="see `stoker eb --help`")
        return _act(names, configuration, settings)


def _search(style: str, configuration: Configuration, settings: Settings) -> int:
    from stoker.api.eb.search import search

    settings = with_pulled([], settings)[1] if settings.pulls_recipes else settings
    more = map(os.path.abspath, filter(None, configuration.value("search-paths", "").split(":")))
    folders = dict.fromkeys([*map(str, recipe_folders(settings)), *more])
    lines = search(configuration.value(style), folders, style, settings.index_dir, terse=configuration.value("terse"))
    print("\n".join(lines))
    return 0 if lines else statuses.NO_RECIPE


def _easystack(configuration: Configuration, own: list[Choice], names: list[str]) -> int:
    from stoker.config.easybuild.easystack import batches, in_turn, read_easystack

    if names:
        raise InputError(f"with --easystack, {names[0]} would not be built", hint="add it to the easystack")
    entries = read_easystack(Path(configuration.value("easystack")))
    work = []
    for entry in entries if any(map(configuration.value, _LOOKS)) else batches(entries):
        merged = configuration.overlaid(entry.options)
        work.append((entry.names, merged, eb_settings(merged, own)))  # a refusal comes before the first build
    return in_turn((partial(_act, some, merged, settings), settings) for some, merged, settings in work)


def _act(names: Sequence[str], configuration: Configuration, settings: Settings) -> int:
    if settings.pulls_recipes and any(map(configuration.value, ("inject-checksums", "inject-checksums-to-json"))):
        raise InputError("--inject-checksums can't change the recipes of a pull request or a commit")
    target = "."
    if configuration.value("copy-ec") and len(names) > (0 if settings.pulls_recipes else 1):
        *names, target = names
    names, settings = with_pulled(names, settings)
    index = index_for(settings, lenient=True)
    try:
        recipes = _checked(load_recipes(names, index, settings), configuration)
        if not recipes and configuration.value("filter-ecs"):
            raise InputError("--filter-ecs leaves none of the recipes")
        if any(map(configuration.value, _OF_THE_FILES)):
            return _with_the_files(recipes, index, configuration, settings, Path(target))
        if any(map(configuration.value, _LOOKS)):
            print("\n".join(_listing(recipes, index, configuration, settings)))
            warn_of_unparsed(settings)
            return 0
        if any(map(configuration.value, _DUMPS)):
            return _dump(recipes, index, configuration, settings)
        if algorithm := configuration.value("inject-checksums"):
            from stoker.api.injecting import inject_checksums

            for recipe in recipes:
                inject_checksums(recipe.path, algorithm, settings, overwrite=bool(configuration.value("force")))
            return 0
        with site_umask(settings):
            return _install(recipes, index, configuration, settings)
    finally:
        index.save()


def _checked(recipes: list[Recipe], configuration: Configuration) -> list[Recipe]:
    is_strict, patterns = (
        configuration.value("local-var-naming-check") == "error",
        configuration.value("filter-ecs", ()),
    )
    if is_strict or patterns or configuration.value("verify-easyconfig-filenames"):
        from stoker.api.eb import recipe_files

        recipes = recipe_files.without(recipes, patterns)
        for recipe in recipes if is_strict else ():
            recipe_files.refuse_own_variables(recipe)
        for recipe in recipes if configuration.value("verify-easyconfig-filenames") else ():
            recipe_files.refuse_other_name(recipe)
    return recipes


def _with_the_files(
    recipes: list[Recipe], index: RecipeIndex, configuration: Configuration, settings: Settings, target: Path
) -> int:
    from stoker.api.eb.recipe_files import copy_recipes
    from stoker.cli.eb import answers

    if configuration.value("copy-ec"):
        print(copy_recipes(recipes, target))
        return 0
    if configuration.value("show-ec"):
        return answers.show_recipes(recipes)
    return answers.check_conflicts(recipes, index, settings)


def _dump(recipes: list[Recipe], index: RecipeIndex, configuration: Configuration, settings: Settings) -> int:
    from stoker.api.closure import closure
    from stoker.api.eb import dumps
    from stoker.api.injecting import inject_checksums_to_json
    from stoker.api.selecting import Selection

    overwrite = bool(configuration.value("force"))
    if file := configuration.value("dep-graph"):
        rows = closure(recipes, index, settings)
        dumps.write_graph(rows, Path(file))
        print(f"Wrote dependency graph for {len(rows)} easyconfigs to {file}")
    elif algorithm := configuration.value("inject-checksums-to-json"):
        for recipe in recipes:
            inject_checksums_to_json(recipe, algorithm, settings, overwrite=overwrite)
    else:
        print("\n".join(dumps.write_env_scripts(Selection(recipes, index), settings, overwrite=overwrite)))
    return 0


def _listing(recipes: list[Recipe], index: RecipeIndex, configuration: Configuration, settings: Settings) -> list[str]:
    from stoker.api.closure import closure, named_row
    from stoker.cli.eb import listings

    terse, whole = configuration.value("terse"), settings.dependencies
    if configuration.value("missing-modules"):
        return listings.missing_modules(closure(recipes, index, settings), terse=terse)
    rows = closure(recipes, index, settings) if whole else [named_row(r, index, settings) for r in recipes]
    again = "F" if configuration.value("force") else "R" if configuration.value("rebuild") else "x"
    return list(listings.overview(rows, again, whole=whole, short=not configuration.value("dry-run"), terse=terse))


def _install(recipes: list[Recipe], index: RecipeIndex, configuration: Configuration, settings: Settings) -> int:
    from stoker.api.asking import note_as_asked_for, set_defaults

    if not configuration.value("extended-dry-run"):
        recover(settings)
        if not any(map(configuration.value, ("force", "rebuild", "sanity-check-only", "fetch", "fetch-all"))):
            note_as_asked_for(named := [recipe.module for recipe in recipes], settings)
            recipes = [recipe for recipe in recipes if not _is_left_alone(recipe, index, settings)]
            to_build = {recipe.module for recipe in recipes}
            set_defaults([module for module in named if module not in to_build], settings, sys.stdout)
    if not recipes:
        note_nothing_to_build(settings)
        if configuration.value("dump-test-report"):
            from stoker.cli.eb.installing import report_tests

            report_tests([], time.time(), configuration)
        print("== No easyconfigs left to be built.\n== Build succeeded for 0 out of 0")
        return 0
    from stoker.api.eb.building import rehearse
    from stoker.api.selecting import Selection
    from stoker.cli.eb import installing

    selection = Selection(recipes, index)
    if configuration.value("extended-dry-run"):
        rehearse(selection, settings, print)
        return 0
    if configuration.value("fetch") or configuration.value("fetch-all") or configuration.value("stop") == "fetch":
        status = installing.fetch(selection, settings)
        return statuses.FAILED if status and (settings.keep_going or configuration.value("fetch-all")) else status
    return installing.install(selection, settings, configuration)


def _is_left_alone(recipe: Recipe, index: RecipeIndex, settings: Settings) -> bool:
    """A module that is there is enough for `eb`, even if its recipe has changed."""
    from stoker.api.closure import named_row

    row = named_row(recipe, index, settings)
    if row.installed:
        print(f"== {row.placement.path} is already installed (module found), skipping")
    return row.installed
