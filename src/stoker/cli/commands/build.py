"""Build recipes and the dependencies that they lack, in parallel.

examples:
  stoker build zlib-1.3.1.eb --use-host binutils
  stoker build Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --prefix ~/stack
  stoker build ./my-1.0.eb --dry-run      print every command, and change nothing
  stoker build ./my-1.0.eb --resume       go on from the phase that failed
"""

import argparse
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import TextIO

from stoker.api import building
from stoker.api.planning import plan_for
from stoker.cli.options import add_settings, read_choices, read_settings
from stoker.errors import InputError
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.report.style import counted, listed
from stoker.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("--easystack", metavar="FILE", type=Path, help="build what an easystack file lists")
    parser.add_argument("-n", "--dry-run", action="store_true", help="print every command, and change nothing")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON, and progress to standard error")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build", "parts", "cache", "slurm", "report")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.names) == bool(arguments.easystack):
        raise InputError("name recipes, or else an --easystack", hint="`stoker build --help` has examples")
    if arguments.names:
        return _build(arguments.names, read_settings(arguments), arguments)
    from stoker.config.easybuild.easystack import in_turn, native_batches

    work = native_batches(arguments.easystack, read_choices(arguments))
    return in_turn((partial(_build, names, settings, arguments), settings) for names, settings in work)


def _build(names: list[str], settings: Settings, arguments: argparse.Namespace) -> int:
    if not arguments.dry_run:
        building.recover(settings)
    plan = plan_for(names, settings)
    stream = sys.stderr if arguments.json else sys.stdout
    for warning in plan.warnings:
        warn(warning)
    if not any(spec.to_build for spec in plan.steps):
        print(f"Nothing to build: {counted(len(plan.steps), 'package')} installed in {settings.prefix}", file=stream)
        status = _report_installed(plan, settings, stream) if not arguments.dry_run else 0
        if arguments.json:
            print(building.as_json(plan, {}))
        return status
    if arguments.dry_run:
        building.rehearse(plan, settings, stream)
        if arguments.json:
            print(building.as_json(plan, {}))
        return 0
    outcomes, status = building.carry_out(plan, settings, stream)
    if advice := building.next_steps(plan, outcomes, settings):
        print(advice, file=stream)
    if arguments.json:
        print(building.as_json(plan, outcomes))
    return status


def _report_installed(plan: Plan, settings: Settings, stream: TextIO) -> int:
    """A CI step that collects the report must find one, and not that of an earlier run."""
    if not (settings.junit or settings.html):
        return 0
    from stoker.report.publish import check_destinations, publish
    from stoker.schedule.events import Outcome
    from stoker.schedule.graph import Task
    from stoker.schedule.record import RunRecord

    check_destinations(settings)
    tasks = tuple(Task(spec.module, tuple(need.module for need in spec.needs)) for spec in plan.steps)
    outcomes = {task.name: Outcome("cached", "it was installed already") for task in tasks}
    title = f"build of {listed([spec.module for spec in plan.steps if spec.requested], 1)}"
    record = RunRecord(
        kind="build", title=title, began=time.time(), cores=settings.jobs, tasks=tasks, outcomes=outcomes
    )
    return int(not publish(record, settings, stream, os.environ))
