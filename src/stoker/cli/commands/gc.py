"""Remove what came as a dependency, and is needed by nothing any more.

It never takes what was asked for by name, what a site's module or a running build uses, or what EasyBuild made.

examples:
  stoker gc --prefix /apps --dry-run
  stoker gc --build-dependencies      # also the tools that only built what stays
"""

import argparse

from stoker.api.prefix_upkeep import collect_garbage, count_replaced
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import say, say_waiting, size_text
from stoker.report.console import print_json
from stoker.report.style import counted
from stoker.store.query.garbage import UNKNOWN_REASON


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build-dependencies", action="store_true", help="also remove what only built other installs")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would be removed")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    choices = {"build_dependencies": arguments.build_dependencies, "dry_run": arguments.dry_run}
    garbage, sizes = collect_garbage(settings := read_settings(arguments), say_waiting, **choices)
    if arguments.json:
        kept = [{"module": module, "why": why} for module, why in garbage.spared.items()]
        size = sum(sizes.values())
        print_json({"removed": garbage.modules, "size": size, "kept": kept, "dry_run": arguments.dry_run}, indent=2)
        return 0
    verb = "would remove" if arguments.dry_run else "removed"
    for module, size in sizes.items():
        say(f"{verb} {module} ({size_text(size)})")
    for module, why in garbage.spared.items():
        say(f"kept {module}: {why}")
    total = f"{verb} {counted(len(sizes), 'install')} ({size_text(sum(sizes.values()))})"
    print(total if sizes else "nothing to remove")
    if UNKNOWN_REASON in garbage.spared.values():
        print("`stoker mark --dependency MODULE` says that nobody asked for one.")
    if not arguments.dry_run and (count := count_replaced(settings)):
        print(f"kept {counted(count, 'replaced install')} for `stoker rollback`; `stoker prune` deletes those")
    return 0
