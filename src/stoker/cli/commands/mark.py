"""Say whether installs were asked for or came as dependencies, which is what `gc` goes by.

examples:
  stoker mark --asked zlib/1.3.1-GCCcore-13.3.0
  stoker mark --dependency '*-GCCcore-12.2.0' --dry-run
"""

import argparse

from stoker.api.prefix_upkeep import set_reason
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say
from stoker.report.console import print_json, remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="+", metavar="MODULE", help="NAME/VERSION, a name or a pattern")
    reason = parser.add_mutually_exclusive_group(required=True)
    reason.add_argument("--asked", action="store_true", help="they stay")
    reason.add_argument("--dependency", action="store_true", help="they go once nothing needs them")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would be marked")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    marked = set_reason(
        read_settings(arguments),
        arguments.modules,
        "asked" if arguments.asked else "dependency",
        lambda owner: remark(f"waiting for {owner}"),
        dry_run=arguments.dry_run,
    )
    if arguments.json:
        print_json({"marked": marked, "dry_run": arguments.dry_run}, indent=2)
        return 0
    for module in marked:
        verb = "would mark" if arguments.dry_run else "marked"
        say(f"{verb} {module} as {'asked for' if arguments.asked else 'a dependency'}")
    if not marked:
        print("nothing to change")
    return 0
