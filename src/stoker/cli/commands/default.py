"""Make an installed module the version that `module load NAME` takes.

`stoker build RECIPE --set-default-module` does the same, whether or not it has to build.

examples:
  stoker default Python/3.11.3-GCCcore-12.3.0
  stoker default Python --unset      # the highest version is the default again
"""

import argparse
from functools import partial

from stoker.api.prefix_upkeep import set_default
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say, say_waiting
from stoker.report.console import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("module", metavar="MODULE", help="NAME/VERSION, or the file name of a recipe")
    parser.add_argument("--unset", action="store_true", help="take the mark away")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would change")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    on_wait, choices = partial(say_waiting, arguments.module), {"unset": arguments.unset, "dry_run": arguments.dry_run}
    before, after = set_default(read_settings(arguments), arguments.module, on_wait, **choices)
    if arguments.json:
        print_json({"default": after, "was": before, "dry_run": arguments.dry_run}, indent=2)
    elif after == before:
        say(f"nothing to change: the default is {after or 'the highest version'}")
    else:
        verb = "would be" if arguments.dry_run else "is now"
        say(f"the default {verb} {after or 'the highest version'}" + (f", in place of {before}" if before else ""))
    return 0
