"""The recipes that a command is about: named ones, those of an easystack, or those of a lock file."""

import argparse
from pathlib import Path

from stoker.cli.options import argument_choices, read_choices, read_settings
from stoker.errors import InputError
from stoker.settings import Settings


def add_stack_options(parser: argparse.ArgumentParser, *, lock: bool = True) -> None:
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("--easystack", metavar="FILE", type=Path, help="take what an easystack file lists")
    if lock:
        parser.add_argument("--lock", metavar="FILE", type=Path, help="take what a lock file holds")


def refuse_mixture(arguments: argparse.Namespace) -> None:
    if sum(map(bool, (arguments.names, arguments.easystack, getattr(arguments, "lock", None)))) > 1:
        raise InputError("name recipes, or else an --easystack or a --lock", hint="`--help` has examples")


def typed_fields(arguments: argparse.Namespace) -> set[str]:
    return {choice.option.field for choice in argument_choices(arguments)}


def chosen_fields(arguments: argparse.Namespace) -> set[str]:
    return {choice.option.field for choice in read_choices(arguments)}


def easystack_runs(file: Path, arguments: argparse.Namespace) -> list[tuple[list[str], Settings]]:
    from stoker.api.pull_requests import with_pulled
    from stoker.config.easybuild.easystack import native_batches

    return [with_pulled(names, settings) for names, settings in native_batches(file, read_choices(arguments))]


def runs_of(arguments: argparse.Namespace) -> list[tuple[list[str], Settings]]:
    """Each has the names of recipes, and the settings for them."""
    refuse_mixture(arguments)
    if arguments.easystack:
        return easystack_runs(arguments.easystack, arguments)
    if getattr(arguments, "lock", None):
        from stoker.api.upkeep.repeating import OpenedLock

        runs = OpenedLock(arguments.lock, read_settings(arguments)).runs(typed_fields(arguments))
        return [(run.names, run.settings) for run in runs]
    from stoker.api.pull_requests import at_least_one

    return [at_least_one(arguments.names, read_settings(arguments))]
