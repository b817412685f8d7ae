"""Compare two stacks. Each is a lock file, an easystack or a prefix.

marks:
  + only in the second    - only in the first    > another version or toolchain    ~ made in another way

examples:
  stoker diff old.lock new.lock
  stoker diff /apps site.yml --exit-code
"""

import argparse
from functools import partial
from pathlib import Path

from stoker.api.upkeep.comparing import compare, makeup_of
from stoker.cli.options import add_settings, read_choices, read_settings
from stoker.cli.stacks import easystack_runs
from stoker.cli.text import say
from stoker.config.choices import settings_from
from stoker.config.standing import choose
from stoker.config.table import OPTIONS
from stoker.report.console import print_json
from stoker.settings import Settings

_MARKS = {"added": "+", "removed": "-", "replaced": ">", "changed": "~"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="FIRST", type=Path, help="a lock file, an easystack or a prefix")
    parser.add_argument("second", metavar="SECOND", type=Path, help="the same")
    parser.add_argument("--exit-code", action="store_true", help="exit with 1 if they differ")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan")


def run(arguments: argparse.Namespace) -> int:
    readers = partial(_of_prefix, arguments), partial(easystack_runs, arguments=arguments)
    first, second = (
        makeup_of(path, read_settings(arguments), *readers) for path in (arguments.first, arguments.second)
    )
    differences = compare(first, second)
    if arguments.json:
        print_json({"same": not differences, "differences": differences}, indent=2)
    else:
        for each in differences:
            say(f"{_MARKS[each.change]} {each.module}" + (f", in place of {each.was}" if each.was else ""))
            for detail in each.details:
                say(f"    {detail}")
        if not differences:
            print("no differences")
    return int(arguments.exit_code and bool(differences))


def _of_prefix(arguments: argparse.Namespace, folder: Path) -> Settings:
    """The configured folders of installs and modules are those of the configured prefix alone."""
    if (configured := read_settings(arguments)).prefix.resolve() == folder.resolve():
        return configured
    others = [
        choice for choice in read_choices(arguments) if choice.option.field not in ("software_dir", "modules_dir")
    ]
    return settings_from([*others, choose(OPTIONS["prefix"], str(folder), "the command line")])
