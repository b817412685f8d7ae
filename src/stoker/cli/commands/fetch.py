"""Gather every source and patch of recipes and of all that they need, installed or not.

Files go to the first folder of --sources. With --mirror they go to DIR instead, which then has them all, and which a
site with no internet can name with --mirrors or --sources.

examples:
  stoker fetch Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python
  stoker fetch Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --mirror /media/usb/sources
"""

import argparse
import json
import sys
from pathlib import Path

from stoker.api.planning import plan_for
from stoker.cli.options import add_settings, read_settings
from stoker.lifecycle.registry import files_needed
from stoker.sources.gather import Gathered, gather
from stoker.store.permissions import site_umask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("--mirror", metavar="DIR", type=Path, dest="into", help="gather everything in this folder")
    parser.add_argument("--json", action="store_true", help="print what became of each file as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan")


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    plan = plan_for(arguments.names, settings)
    needed_by = {source: spec.module for spec in reversed(plan.steps) for source in files_needed(spec)}
    stream = sys.stderr if arguments.json else sys.stdout
    outcomes = []
    with site_umask(settings):
        for outcome in gather(list(reversed(needed_by)), settings, arguments.into, _warn):
            outcomes.append(outcome)
            if outcome.state != "present":
                progress = f"[{len(outcomes)}/{len(needed_by)}] {outcome.state:7}"
                print(progress, outcome.path or outcome.source.filename, file=stream, flush=True)
    failed = [outcome for outcome in outcomes if outcome.error]
    for outcome in failed:
        print(f"stoker: error: {needed_by[outcome.source]}: {outcome.error}", file=sys.stderr)
    print(_summary(outcomes), file=stream)
    if arguments.json:
        print(json.dumps({"files": [_as_json(outcome, needed_by[outcome.source]) for outcome in outcomes]}))
    return max((outcome.error.exit_status for outcome in failed if outcome.error), default=0)


def _warn(text: str) -> None:
    print(f"stoker: warning: {text}", file=sys.stderr)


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
        "error": str(outcome.error) if outcome.error else None,
    }
