"""Check that this machine can build: compilers, module tool, namespaces, disks, limits and the configuration.

Each fault comes with what to do about it. The exit status is 1 if builds would fail, and 0 with warnings alone.

examples:
  stoker doctor
  stoker doctor --prefix /apps --build-dir /dev/shm/build --json
"""

import argparse
import sys

from stoker.api.examining import examine
from stoker.cli.options import add_settings, argument_choices
from stoker.config.standing import standing_choices
from stoker.report.console import print_json
from stoker.report.style import counted, paint, wants_colour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build", "slurm")


def run(arguments: argparse.Namespace) -> int:
    checks = examine([*standing_choices(), *argument_choices(arguments)], arguments.setting_groups)
    states = [check.state for check in checks]
    if arguments.json:
        print_json({"checks": checks}, indent=2)
        return int("failed" in states)
    for check in checks:
        state = paint(f"{check.state:7}", "passed" if check.state == "ok" else check.state, wants_colour(sys.stdout))
        print(
            f"{state} {check.subject:16} {check.finding}" + (f"\n{'':24} hint: {check.advice}" if check.advice else "")
        )
    print(f"\n{counted(states.count('failed'), 'failure')}, {counted(states.count('warning'), 'warning')}")
    return int("failed" in states)
