"""Build recipes and the dependencies that they lack, in parallel.

examples:
  stoker build zlib-1.3.1.eb --use-host binutils
  stoker build Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --prefix ~/stack
  stoker build ./my-1.0.eb --dry-run      print every command, and change nothing
  stoker build ./my-1.0.eb --resume       go on from the phase that failed
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from stoker import api
from stoker.api.pull_requests import with_pulled
from stoker.api.stopping import Stopping, settings_for_a_stop
from stoker.cli.options import add_settings, read_choices, read_settings
from stoker.errors import InputError
from stoker.phases import STOPS
from stoker.report.building import build_as_json, next_steps
from stoker.report.console import print_json
from stoker.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("--easystack", metavar="FILE", type=Path, help="build what an easystack file lists")
    parser.add_argument("-n", "--dry-run", action="store_true", help="print every command, and change nothing")
    parser.add_argument(
        "--stop", choices=STOPS, help="stop the named recipes after this step; before `module`, nothing is installed"
    )
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON, and progress to standard error")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls", "build", "parts", "cache", "slurm", "report")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.easystack:
        settings = read_settings(arguments)
        if arguments.names or settings.pulls_recipes:
            return _build(arguments.names, settings, arguments)
    if arguments.names or not arguments.easystack:
        raise InputError("name recipes, or else an --easystack", hint="`stoker build --help` has examples")
    from stoker.config.easybuild.easystack import in_turn, native_batches

    work = native_batches(arguments.easystack, read_choices(arguments))
    return in_turn((partial(_build, names, settings, arguments), settings) for names, settings in work)


def _build(names: list[str], chosen: Settings, arguments: argparse.Namespace) -> int:
    names, settings = with_pulled(names, chosen)
    if arguments.stop and arguments.dry_run:
        raise InputError("--stop does not go with --dry-run")
    settings = settings_for_a_stop(settings) if arguments.stop else settings
    selection, stream = api.select(names, settings), sys.stderr if arguments.json else sys.stdout
    if arguments.dry_run:
        plan, record, status = api.rehearse(selection, settings, stream), None, 0
    else:
        plan, record, status = api.build(selection, settings, stream, Stopping(arguments.stop))
    outcomes = record.outcomes if record else {}
    if arguments.stop and not status:
        print("`stoker shell RECIPE` opens a build folder, and `--resume` goes on from there.", file=stream)
    elif advice := next_steps(plan, outcomes, chosen):
        print(advice, file=stream)
    if arguments.json:
        print_json(build_as_json(plan, outcomes))
    return status
