"""Remove modules and their installs, unless others depend on them.

An install that EasyBuild made is removed only if you name it, or match it and add --any-maker.

examples:
  stoker remove lz4/1.9.4-GCCcore-12.2.0
  stoker remove GCCcore/12.2.0 --dependents --dry-run
  stoker remove '*-GCCcore-11.*' --dry-run
"""

import argparse

from stoker.api.prefix_upkeep import remove
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say, say_waiting
from stoker.report.console import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="+", metavar="MODULE", help="NAME/VERSION, a pattern, or a recipe's file name")
    parser.add_argument("--any-maker", action="store_true", help="let a pattern match what stoker did not make")
    parser.add_argument("--dependents", action="store_true", help="also remove stoker's installs that depend on them")
    parser.add_argument("--force", action="store_true", help="let dependents break, and save no changed files")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    choices = {"dependents": arguments.dependents, "force": arguments.force, "dry_run": arguments.dry_run}
    removed = remove(
        read_settings(arguments), arguments.modules, say_waiting, with_others=arguments.any_maker, **choices
    )
    if arguments.json:
        print_json({"removed": list(removed), "dry_run": arguments.dry_run}, indent=2)
        return 0
    for module in removed:
        say(f"{'would remove' if arguments.dry_run else 'removed'} {module}")
    return 0
