"""Bring back the install that a rebuild replaced, with its module file.

That works until `stoker prune` deletes it. The install that gives way is kept in the same way.

examples:
  stoker rollback zlib/1.3.1-GCCcore-13.3.0 --dependents
  stoker rollback --list
  stoker rollback zlib/1.3.1-GCCcore-13.3.0 --to 5d1c09ab
"""

import argparse
import time

from stoker.api.upkeep.rolling_back import kept_installs, roll_back
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import print_table, say, say_waiting
from stoker.errors import InputError
from stoker.report.console import print_json, warn
from stoker.report.style import listed
from stoker.store.query.old_installs import OldInstall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="NAME/VERSION, or the file name of a recipe")
    parser.add_argument("--dependents", action="store_true", help="also those that were rebuilt on top of them")
    parser.add_argument("--list", action="store_true", help="show the installs that are kept")
    parser.add_argument("--to", metavar="ID", help="one of those, and not the one that was replaced last")
    parser.add_argument("--force", action="store_true", help="let modules break")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would come back")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    if arguments.list:
        kept = [
            _facts(module, old) for module, olds in kept_installs(settings, arguments.modules).items() for old in olds
        ]
        if arguments.json:
            print_json({"kept": kept}, indent=2)
        elif kept:
            rows = ((each["module"], each["id"], each["built"], each["key"][:12]) for each in kept)
            print_table([("MODULE", "ID", "BUILT", "KEY"), *rows])
        else:
            print("no replaced install is kept")
        return 0
    if not arguments.modules:
        raise InputError("name a module to roll back", hint="`stoker rollback --list` shows which can be")
    choices = {name: getattr(arguments, name) for name in ("to", "dependents", "force", "dry_run")}
    done = roll_back(settings, arguments.modules, say_waiting, **choices)
    steps = [_facts(step.module, step.to) for step in done.steps]
    if arguments.json:
        print_json(
            {"rolled_back": steps, "stale": done.stale, "broken": done.harm, "dry_run": arguments.dry_run}, indent=2
        )
        return 0
    for step in steps:
        say(f"{'would roll' if arguments.dry_run else 'rolled'} {step['module']} back to its build of {step['built']}")
    for harm in done.harm:
        warn(f"broken: {harm}")
    if done.stale:
        say(f"built on the later install, and so stale: {listed(done.stale, 10)}")
    return 0


def _facts(module: str, old: OldInstall) -> dict[str, str]:
    built = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(old.built_at))
    return {"module": module, "id": old.id, "built": built, "key": old.manifest.key if old.manifest else "eb"}
