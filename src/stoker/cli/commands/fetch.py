"""Gather every source and patch of recipes and of all that they need, installed or not.

Files go to the first folder of --sources. With --mirror they go to DIR instead, which then has them all, and which a
site with no internet can name with --mirrors or --sources.

examples:
  stoker fetch Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python
  stoker fetch Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --mirror /media/usb/sources
  stoker fetch --easystack site.yml
"""

import argparse
import sys
from itertools import chain
from pathlib import Path

from stoker.api.fetching import fetch, files_of_steps
from stoker.api.planning import plan_for
from stoker.cli.options import add_settings
from stoker.cli.stacks import add_stack_options, runs_of
from stoker.recipe.model import Source
from stoker.report.console import complain, print_json, warn, without_secrets
from stoker.sources.gather import Gathered


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser)
    parser.add_argument("--mirror", metavar="DIR", type=Path, dest="into", help="gather everything in this folder")
    parser.add_argument("--json", action="store_true", help="print what became of each file as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls")


def run(arguments: argparse.Namespace) -> int:
    needed_by: dict[Source, str] = {}
    rounds = []
    for names, settings in runs_of(arguments):
        steps = plan_for(names, settings).steps
        new = {source: module for source, module in files_of_steps(steps).items() if source not in needed_by}
        needed_by |= new
        rounds.append(fetch(list(new), steps, settings, warn, arguments.into))
    stream = sys.stderr if arguments.json else sys.stdout
    outcomes = []
    for outcome in chain(*rounds):
        outcomes.append(outcome)
        if outcome.state != "present":
            progress = f"[{len(outcomes)}/{len(needed_by)}] {outcome.state:7}"
            print(progress, outcome.path or outcome.source.filename, file=stream, flush=True)
    errors = [(needed_by[outcome.source], outcome.error) for outcome in outcomes if outcome.error]
    for module, error in errors:
        complain(f"{module}: {error}")
    print(_summary(outcomes), file=stream)
    if arguments.json:
        print_json({"files": [_as_json(outcome, needed_by[outcome.source]) for outcome in outcomes]})
    return max((error.exit_status for _, error in errors), default=0)


def _summary(outcomes: list[Gathered]) -> str:
    states = [outcome.state for outcome in outcomes]
    labels = {"fetched": "fetched", "present": "already there", "failed": "failed"}
    counts = ", ".join(f"{states.count(state)} {label}" for state, label in labels.items() if state in states)
    return f"{len(states)} file{'s' * (len(states) != 1)}: {counts}" if states else "these recipes need no files"


def _as_json(outcome: Gathered, module: str) -> dict[str, str | None]:
    return {
        "file": outcome.source.filename,
        "module": module,
        "state": outcome.state,
        "path": str(outcome.path) if outcome.path else None,
        "error": without_secrets(str(outcome.error)) if outcome.error else None,
    }
