"""Remove modules and their installs, unless others depend on them.

An install that EasyBuild made is removed only if you name it.

examples:
  stoker remove lz4/1.9.4-GCCcore-12.2.0
  stoker remove GCCcore/12.2.0 --dependents --dry-run
"""

import argparse
from functools import partial

from stoker.cli.options import add_settings
from stoker.cli.prefix_output import open_store, print_json, say, say_waiting
from stoker.errors import InputError
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.transaction import remove_install
from stoker.store.commit.usage import unused
from stoker.store.query.removal import removal_order
from stoker.store.query.survey import Survey, modules_and_installs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="+", metavar="MODULE", help="NAME/VERSION, or the file name of a recipe")
    parser.add_argument("--dependents", action="store_true", help="also remove stoker's installs that depend on them")
    parser.add_argument("--force", action="store_true", help="remove them even if that breaks their dependents")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if not arguments.dry_run:
        recover_abandoned(store)
    survey = Survey(store)
    named = [_one_module(survey, word) for word in arguments.modules]
    order = removal_order(survey, named, with_dependents=arguments.dependents, force=arguments.force)
    for module in order:
        if not arguments.dry_run:
            on_wait = partial(say_waiting, module)
            with locked(store, module, on_wait), unused(store, module, on_wait):
                if modules_and_installs(store) != survey.modules:  # a dependent may have been installed while we waited
                    survey = Survey(store)
                    removal_order(survey, [module], with_dependents=False, force=arguments.force)
                remove_install(store, module)
                survey.forget(module)
        if not arguments.json:
            say(f"{'would remove' if arguments.dry_run else 'removed'} {module}")
    if arguments.json:
        print_json({"removed": order, "dry_run": arguments.dry_run})
    return 0


def _one_module(survey: Survey, word: str) -> str:
    if word.count("/") == 1 and not word.endswith(".eb"):
        place = survey.store.place(word)
        if place.install_dir.is_dir() and not place.module_files():
            return word  # also a folder without a module, as a failed `eb` leaves it
    modules = survey.select([word])
    if "/" not in word and not word.endswith(".eb"):
        raise InputError(f"say which version of {word} to remove", hint=f"installed: {', '.join(modules)}")
    return modules[0]
