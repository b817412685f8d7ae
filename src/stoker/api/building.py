"""Carry out a plan and report on it, for the commands that build."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from stoker.phases import Phase
from stoker.plan.model import Plan
from stoker.report.console import warn
from stoker.report.style import counted, inert_json
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.install.stack import StackWork
    from stoker.schedule.events import Outcome


def recover(settings: Settings) -> None:
    """Put right what a killed run left, before anything is planned on top of it."""
    from stoker.store.commit.locks import recover_abandoned
    from stoker.store.prefix import Store

    for module in recover_abandoned(Store(settings)):
        print(f"Cleared up after an interrupted change of {module}", file=sys.stderr)


def rehearse(plan: Plan, settings: Settings, stream: TextIO) -> None:
    from stoker.install.dry_run import DryRun
    from stoker.install.preflight import obstacles

    for obstacle in obstacles(plan, settings):
        warn(f"a real build would stop: {obstacle}")
    DryRun(settings, lambda line: print(line, file=stream)).plan(plan)


def announce(plan: Plan, settings: Settings, stream: TextIO) -> None:
    steps = [spec for spec in plan.steps if spec.to_build]
    for spec in steps:
        if spec.changes and spec.mode == "build":
            print(f"{spec.module} is built again: {'; '.join(spec.changes)}", file=stream)
        if spec.support.kind == "eb":
            print(f"{spec.module} goes to eb: {spec.support.reason}", file=stream)
    present = len(plan.steps) - len(steps)
    others = f" ({present} more {'is' if present == 1 else 'are'} installed)" if present else ""
    where = f"on {'Slurm' if settings.backend == 'slurm' else counted(settings.jobs, 'core')} in {settings.prefix}"
    verb = "Checking" if settings.sanity_check_only else "Building"
    print(f"{verb} {counted(len(steps), 'package')}{others} {where}", file=stream, flush=True)


def stack_work(plan: Plan, settings: Settings, stream: TextIO, stop_before: Phase | None = None) -> "StackWork":
    from stoker.install.preflight import obstacles
    from stoker.install.stack import StackWork

    if found := list(obstacles(plan, settings)):
        for obstacle in found[:0:-1]:  # all at once saves a round for each
            print(f"stoker: error: {obstacle}", file=sys.stderr)
        raise found[0]
    announce(plan, settings, stream)
    return StackWork(plan, settings, warn, stop_before)


def carry_out(
    plan: Plan, settings: Settings, stream: TextIO, *, stop_before: Phase | None = None
) -> tuple[Mapping[str, "Outcome"], int]:
    """The outcome of each package, and the exit status."""
    from stoker.api.running import run_graph
    from stoker.install.aftercare import look_after
    from stoker.store.permissions import site_umask

    named = [spec.module for spec in plan.steps if spec.requested]
    title = f"build of {named[0]}" + (f" and {len(named) - 1} more" if len(named) > 1 else "")
    with site_umask(settings), stack_work(plan, settings, stream, stop_before) as work:
        record, status = run_graph("build", title, work.tasks(), work, settings, stream)
    if settings.backend == "local" and not stop_before:
        installed = [spec for spec in plan.steps if spec.module in record.outcomes and record.outcomes[spec.module].ok]
        for warning in look_after(installed, settings):
            warn(warning)
    return record.outcomes, status


def next_steps(plan: Plan, outcomes: Mapping[str, "Outcome"], settings: Settings) -> str | None:
    stopped = [spec for spec in plan.steps if spec.module in outcomes and outcomes[spec.module].folder]
    if stopped:
        import shlex

        path = Path(stopped[0].recipe.path)
        goes_by_name = path.parent == Path.cwd() or any(map(path.is_relative_to, settings.recipes))
        recipe = shlex.quote(path.name if goes_by_name else str(path))
        return (
            f"With the same options, `stoker shell {recipe}` opens its build folder, and `--resume` goes on from there."
        )
    if not outcomes or not all(outcome.ok for outcome in outcomes.values()):
        return None
    module = next(spec.module for spec in reversed(plan.steps) if spec.requested)
    return f"To use it: module use {settings.modules_dir / 'all'} && module load {module}"


def as_json(plan: Plan, outcomes: Mapping[str, "Outcome"]) -> str:
    import json

    from msgspec import to_builtins

    steps = [
        {
            "module": spec.module,
            **(to_builtins(outcomes[spec.module]) if spec.module in outcomes else {"state": spec.state}),
        }
        for spec in plan.steps
    ]
    return inert_json(json.dumps({"steps": steps, "warnings": plan.warnings}))
