"""Build recipes and the dependencies that they lack, in parallel.

examples:
  stoker build zlib-1.3.1.eb --use-host binutils
  stoker build Mako-1.2.4-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python --prefix ~/stack
  stoker build ./my-1.0.eb --dry-run      print every command, and change nothing
  stoker build ./my-1.0.eb --resume       go on from the phase that failed
  stoker build ./my-1.0.eb --dependents   also rebuild what stands on it
  stoker build --lock stack.lock
"""

import argparse
import sys
from functools import partial

from stoker import api
from stoker.api.pull_requests import with_pulled
from stoker.api.stopping import Stopping, settings_for_a_stop
from stoker.cli.options import add_settings, read_choices, read_settings
from stoker.cli.stacks import add_stack_options, chosen_fields, refuse_mixture, typed_fields
from stoker.errors import InputError
from stoker.phases import STOPS
from stoker.report.building import build_as_json, next_steps
from stoker.report.console import print_json
from stoker.report.style import say
from stoker.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser)
    parser.add_argument("--dependents", action="store_true", help="also rebuild what is installed on top of them")
    parser.add_argument("--stale", action="store_true", help="rebuild all that is stale, and what stands on it")
    parser.add_argument("-n", "--dry-run", action="store_true", help="print every command, and change nothing")
    parser.add_argument(
        "--stop",
        choices=STOPS,
        metavar="STEP",
        help="stop the named recipes after this step; before `module`, nothing is installed",
    )
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON, and progress to standard error")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls", "build", "parts", "cache", "slurm", "report")


def run(arguments: argparse.Namespace) -> int:
    refuse_mixture(arguments)
    if arguments.dependents or arguments.stale:
        return _renew(arguments)
    if arguments.lock:
        return _repeat(arguments)
    if not arguments.easystack:
        settings = read_settings(arguments)
        if arguments.names or settings.pulls_recipes:
            return _build(arguments.names, settings, arguments)
        raise InputError("name recipes, or else an --easystack or a --lock", hint="`stoker build --help` has examples")
    from stoker.config.easybuild.easystack import in_turn, native_batches

    work = native_batches(arguments.easystack, read_choices(arguments))
    return in_turn((partial(_build, names, settings, arguments), settings) for names, settings in work)


def _renew(arguments: argparse.Namespace) -> int:
    from stoker.api.upkeep.renewing import renew

    if arguments.stop or arguments.easystack or arguments.lock:
        raise InputError("--dependents and --stale do not go with --stop, --easystack or --lock")
    names, settings = with_pulled(arguments.names, read_settings(arguments))
    if not (names or arguments.stale):
        raise InputError("name the recipes whose dependents are to be rebuilt")
    stream = sys.stderr if arguments.json else sys.stdout
    done = renew(names, settings, chosen_fields(arguments), stream, stale=arguments.stale, dry_run=arguments.dry_run)
    lines = [f"{module} was not rebuilt: {why}" for module, why in done.left.items()]
    lines += [f"{module} does not work now: {problems[0]}" for module, problems in done.broken.items()]
    if done.broken:
        lines.append("Mend that and run this again, or go back with `stoker rollback MODULE --dependents`.")
    elif done.left and done.outcomes:
        lines.append("No module has lost a file, a library or a symbol that it needs.")
    elif not (done.plan.steps or done.left):
        lines.append(f"Nothing is stale in {settings.prefix}")
    say(lines, stream)
    if arguments.json:
        left = [{"module": module, "why": why} for module, why in done.left.items()]
        broken = [{"module": module, "problems": problems} for module, problems in done.broken.items()]
        print_json(build_as_json(done.plan, done.outcomes) | {"not_rebuilt": left, "broken": broken})
    return done.status


def _repeat(arguments: argparse.Namespace) -> int:
    from stoker.api.upkeep.repeating import OpenedLock

    if arguments.stop:
        raise InputError("--stop does not go with --lock")
    settings, stream = read_settings(arguments), sys.stderr if arguments.json else sys.stdout
    lock = OpenedLock(arguments.lock, settings)
    plan, outcomes, status = lock.build(typed_fields(arguments), stream, dry_run=arguments.dry_run)
    if advice := next_steps(plan, outcomes, settings):
        print(advice, file=stream)
    if arguments.json:
        print_json(build_as_json(plan, outcomes))
    return status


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
