"""The story of a build, behind `stoker build`, `eb`, `shell` and `ci run`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TextIO

from stoker.api.asking import note_as_asked_for, set_defaults
from stoker.api.goal import Goal
from stoker.api.hooks import hooked_run
from stoker.api.selecting import Selection
from stoker.errors import StokerError
from stoker.lifecycle.site import RUN, run_hooks
from stoker.naming import Placement
from stoker.plan.model import Plan, Spec
from stoker.report.building import announcement, nothing_to_build
from stoker.report.console import complain, remark, warn
from stoker.schedule.backends import backend_of
from stoker.schedule.record import RunRecord
from stoker.settings import Settings
from stoker.store.layout import state_dir
from stoker.store.permissions import site_umask
from stoker.store.prefix import Store
from stoker.system.files import names_in

if TYPE_CHECKING:
    from stoker.hooks.run import RunHooks
    from stoker.install.stack import StackWork

_KILLED = 128  # an exit status above it tells of a signal


class Built(NamedTuple):
    plan: Plan
    record: RunRecord | None  # None: nothing had to run
    status: int  # for the process to exit with


def build(selection: Selection, settings: Settings, stream: TextIO, goal: Goal | None = None) -> Built:
    """Install recipes and the dependencies that they lack. Progress goes to `stream`."""
    with hooked_run(stream):
        hooks = run_hooks(settings)
        if selection.recipes:
            recover(settings)
            note_as_asked_for(selection.named, settings)
        plan = _planned(selection, settings)
        if hooks and not hooks.obstacle:
            hooks.before_builds([(spec.recipe, _placement(spec)) for spec in plan.steps if spec.to_build])
            plan = selection.plan(settings) if hooks.obstacle else plan
        built = _carry_out((goal := goal or Goal()).needs(plan), settings, stream, goal)
        note_as_asked_for(selection.named, settings)  # another run may have installed one meanwhile
        if not goal.stop_before:
            set_defaults(_in_place(built), settings, stream)
        if hooks:
            _tell_hooks(hooks, built, goal)
    return built


def _in_place(built: Built) -> list[str]:
    """Those of the named modules that are there now."""
    outcomes = built.record.outcomes if built.record else {}
    named = (spec for spec in built.plan.steps if spec.is_named)
    return [
        spec.module for spec in named if (outcomes[spec.module].ok if spec.module in outcomes else not spec.to_build)
    ]


def _placement(spec: Spec) -> Placement:
    return spec.placement or Placement("", spec.module)


def _tell_hooks(hooks: "RunHooks", built: Built, goal: Goal) -> None:
    outcomes = built.record.outcomes if built.record else {}
    steps = [(spec, outcomes[spec.module]) for spec in built.plan.steps if spec.module in outcomes]
    failed = next(((spec, outcome) for spec, outcome in steps if outcome.state == "failed"), None)
    RUN.has_built = True
    if built.status > _KILLED:
        RUN.error = KeyboardInterrupt()
    elif failed and not goal.ends_despite_failures:
        RUN.error = RUN.error or StokerError(f"Installation of {failed[0].module} failed: {failed[1].cause}")
    else:
        hooks.after_builds([(spec.recipe, _placement(spec), outcome.ok) for spec, outcome in steps])


def _carry_out(plan: Plan, settings: Settings, stream: TextIO, goal: Goal) -> Built:
    with site_umask(settings), _builds(plan, settings, stream, goal) as builds:
        work = goal.work(builds)
        if work is None:
            print(nothing_to_build(plan, settings), file=stream)
            return Built(plan, None, _report_installed(plan, goal, settings, stream))
        from stoker.api.running import run_graph

        with _kept_from_gc(plan, settings) as all_has_ended:
            record, status = run_graph(goal, goal.title(plan), work, settings, stream)
            if not settings.detach:
                all_has_ended()
        _look_after(plan, record, settings)
    return Built(plan, record, status)


@contextmanager
def _kept_from_gc(plan: Plan, settings: Settings) -> Iterator[Callable[[], None]]:
    from stoker.store.commit.usage import planned, submitted

    to_build = [spec.module for spec in plan.steps if spec.to_build]
    modules = {name for spec in plan.steps for name in (spec.module, *(need.module for need in spec.all_needs))}
    if not (to_build or (modules and os.access(state_dir(settings), os.W_OK))):
        yield lambda: None
    elif to_build and backend_of(settings).is_remote:
        with submitted(Store(settings), to_build, modules) as all_has_ended:
            yield all_has_ended
    else:
        with planned(Store(settings), modules):
            yield lambda: None


def rehearse(selection: Selection, settings: Settings, stream: TextIO) -> Plan:
    """Print every command that `build` would run, and change nothing."""
    from stoker.install.dry_run import DryRun
    from stoker.install.preflight import obstacles

    plan = _planned(selection, settings)
    if not any(spec.to_build for spec in plan.steps):
        print(nothing_to_build(plan, settings), file=stream)
        return plan
    for obstacle in obstacles(plan, settings):
        warn(f"a real build would stop: {obstacle}")
    DryRun(settings, lambda line: print(line, file=stream)).plan(plan)
    return plan


def recover(settings: Settings) -> None:
    """Put right what a killed run left, before anything is planned on top of it."""
    if not names_in(state_dir(settings)):
        return
    from stoker.store.commit.locks import recover_abandoned

    for module in recover_abandoned(Store(settings)):
        remark(f"Cleared up after an interrupted change of {module}")


def _planned(selection: Selection, settings: Settings) -> Plan:
    plan = selection.plan(settings)
    for warning in plan.warnings:
        warn(warning)
    return plan


@contextmanager
def _builds(plan: Plan, settings: Settings, stream: TextIO, goal: Goal) -> Iterator["StackWork | None"]:
    """Refuses what would stop hours later, says what is to come, and starts the downloads."""
    if not any(spec.to_build for spec in plan.steps):
        yield None
        return
    from stoker.install.placing import note_other_names
    from stoker.install.preflight import obstacles
    from stoker.install.stack import StackWork

    if found := list(obstacles(plan, settings)):
        for obstacle in found[:-1]:  # all at once saves a round for each
            complain(obstacle)
        raise found[-1]
    note_other_names(plan.steps, settings)
    print(*announcement(plan, settings), sep="\n", file=stream, flush=True)
    with StackWork(plan, settings, warn, goal.stop_before, goal.replaced_later) as builds:
        yield builds


def _look_after(plan: Plan, record: RunRecord, settings: Settings) -> None:
    """On a batch system each job does this itself, as no stoker may be there at the end."""
    done = {task for task, outcome in record.outcomes.items() if outcome.ok and not outcome.stopped}
    installed = [spec for spec in plan.steps if spec.module in done]
    if installed and not backend_of(settings).is_remote:
        from stoker.install.aftercare import look_after

        for warning in look_after(installed, settings):
            warn(warning)


def _report_installed(plan: Plan, goal: Goal, settings: Settings, stream: TextIO) -> int:
    """A CI step that collects the report must find one, and not that of an earlier run."""
    if not (settings.junit or settings.html):
        return 0
    from stoker.api.running import report_as_done
    from stoker.schedule.graph import Task

    tasks = [Task(spec.module, tuple(need.module for need in spec.needs)) for spec in plan.steps]
    return report_as_done(goal.title(plan), tasks, settings, stream)
