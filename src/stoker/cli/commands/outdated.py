"""Show which installs are stale and why, and which have a newer recipe.

An install is judged with the options that it was made with, unless you choose others. If its recipe is in no folder
any more, its own copy counts. `stoker build --stale` rebuilds what is stale.

examples:
  stoker outdated --prefix /apps --recipes /apps/recipes
  stoker outdated 'Python*' --json
"""

import argparse

from stoker.api.upkeep.outdated import NO_KEY, Standing, outdated
from stoker.cli.options import add_settings, read_settings
from stoker.cli.stacks import chosen_fields
from stoker.cli.text import print_table
from stoker.plan.warnings import summary_of
from stoker.report.console import print_json
from stoker.report.style import counted, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="NAME/VERSION, a name or a pattern (default: all)")
    parser.add_argument("--json", action="store_true", help="print JSON, with the installs that are current too")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build")


def run(arguments: argparse.Namespace) -> int:
    installs = outdated(read_settings(arguments), chosen_fields(arguments), arguments.modules)
    if arguments.json:
        print_json({"installs": installs})
        return 0
    unadopted = [each for each in installs if each.made_by == "eb" and each.note == NO_KEY]
    quiet = {each.module for each in unadopted}
    if rows := [row for each in installs for row in _rows(each, is_quiet=each.module in quiet)]:
        print_table(rows)
    stale, newer = sum(each.stale for each in installs), sum(bool(each.newer) for each in installs)
    print(f"{counted(len(installs), 'install')}: {stale} stale, {newer} with a newer recipe.")
    if stale:
        print("`stoker build --stale` rebuilds those that are stale, and what stands on them.")
    if unadopted:
        print(f"eb made {len(unadopted)}, which can be compared with their recipes after `stoker adopt`.")
    return 0


def _rows(install: Standing, is_quiet: bool) -> list[tuple[str, str, str]]:
    findings = {
        "stale": summary_of(install.changes),
        "on a rebuild": f"of {listed(install.rebuilt, 3)}" if install.rebuilt and not install.stale else "",
        "newer": listed(install.newer, 3) if install.newer else "",
        "not judged": "" if is_quiet else install.note,
    }
    return [(install.module, label, text) for label, text in findings.items() if text]
