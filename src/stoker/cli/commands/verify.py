"""Find changed and missing files in installs, and installs that their dependencies broke.

The exit status is 1 if any install differs from what was recorded.

examples:
  stoker verify --prefix /apps            # every install
  stoker verify zlib --links              # also resolve its libraries on this machine
"""

import argparse
from collections import Counter

from stoker.api.prefix import verify_modules
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say
from stoker.report.console import print_json
from stoker.store.query.verification import Verification

_FILES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="NAME/VERSION or a name alone; default: all")
    parser.add_argument("--links", action="store_true", help="also run the link audit, on EasyBuild's installs too")
    parser.add_argument("--json", action="store_true", help="print JSON, with every file that differs")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    verdicts = []
    for verdict in verify_modules(read_settings(arguments), arguments.modules, links=arguments.links):
        verdicts.append(verdict)
        if not arguments.json:
            _show(verdict, named=bool(arguments.modules))
    counts = Counter(verdict.state for verdict in verdicts)
    if arguments.json:
        print_json({"modules": verdicts}, indent=2)
    else:
        unchecked = f", {counts['unchecked']} with files unchecked" if counts["unchecked"] else ""
        print(f"{counts['intact']} intact, {counts['differs']} not{unchecked}")
    return 1 if counts["differs"] else 0


def _show(verdict: Verification, named: bool) -> None:
    lines = [*verdict.problems, *(f"warning: {warning}" for warning in verdict.warnings)]
    differences = sorted(verdict.differences, key=lambda difference: difference.change == "added")
    for difference in differences[:_FILES_SHOWN]:
        lines.append(
            f"{difference.change}: {difference.path}" + (f" ({difference.detail})" if difference.detail else "")
        )
    if len(differences) > _FILES_SHOWN:
        lines.append(f"and {len(differences) - _FILES_SHOWN} more, which --json lists")
    if named and verdict.note:
        lines.append(verdict.note)
    if lines:
        say(verdict.module)
    for line in lines:
        say(f"  {line}")
