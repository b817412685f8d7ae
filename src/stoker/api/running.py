"""Run a graph here or on Slurm and report on it, for builds and pipelines alike."""

import os
import shlex
import signal
import time
from collections.abc import Sequence
from typing import TextIO

from msgspec.structs import replace

from stoker.api.goal import Goal
from stoker.report.console import remark
from stoker.report.progress import progress
from stoker.report.publish import check_destinations, publish
from stoker.report.style import counted, say, wants_colour, width_of
from stoker.report.summary import summary
from stoker.schedule.backends import backend_of
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.pool import Pool
from stoker.schedule.record import RunRecord
from stoker.schedule.scheduler import Scheduler, Workload
from stoker.settings import Settings
from stoker.system import machine


def run_graph(goal: Goal, title: str, workload: Workload, settings: Settings, stream: TextIO) -> tuple[RunRecord, int]:
    """The record and the exit status. A detached run's record has no outcomes."""
    check_destinations(settings)
    tasks = workload.tasks()
    gpus = machine.usable_gpus() if goal.kind == "pipeline" else ()
    record = RunRecord(kind=goal.kind, title=title, began=time.time(), cores=settings.jobs, tasks=tuple(tasks))
    record = goal.introduce(record)
    if backend_of(settings).is_remote:
        return _on_slurm(goal, record, workload, settings, stream)
    with progress(len(tasks), settings.jobs, stream, record.words, goal.logs(), goal.streamed) as listener:
        pool = Pool(settings.jobs, settings.memory, gpus)
        scheduler = Scheduler(tasks, workload, pool, listener, time_limit=goal.time_limit)
        record = replace(record, outcomes=scheduler.run())
    record, interrupted_by = goal.review(record, scheduler.interrupted_by)
    return record, conclude(record, settings, stream, interrupted_by)


def report_as_done(title: str, tasks: Sequence[Task], settings: Settings, stream: TextIO) -> int:
    check_destinations(settings)
    outcomes = {task.name: Outcome("cached", "it was installed already") for task in tasks}
    record = RunRecord(
        kind="build", title=title, began=time.time(), cores=settings.jobs, tasks=tuple(tasks), outcomes=outcomes
    )
    return int(not publish(record, settings, stream, os.environ))


def conclude(record: RunRecord, settings: Settings, stream: TextIO, interrupted_by: int | None = None) -> int:
    say(summary(record, wants_colour(stream), width_of(stream)), stream)
    published = publish(record, settings, stream, os.environ)
    return 128 + interrupted_by if interrupted_by else int(not (record.ok and published))


def _on_slurm(
    goal: Goal, record: RunRecord, workload: Workload, settings: Settings, stream: TextIO
) -> tuple[RunRecord, int]:
    from stoker.schedule.slurm.submit import Submitter
    from stoker.schedule.slurm.watch import Watch

    record = replace(record, cores=sum(task.cores for task in record.tasks))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in a local run, also if started with `&`
    folder = Submitter(record, workload, settings, remark).submit_all()
    with progress(len(record.tasks), record.cores, stream, record.words, goal.logs(), goal.streamed) as listener:
        watch = Watch(folder, listener)
        interrupted_by = None
        try:
            status = shlex.join(["stoker", "status", folder.path.name, "--log-dir", str(settings.log_dir)])
            jobs = counted(len(watch.submission.jobs), "job")
            print(f"Submitted {jobs}; they go on without this process. `{status}` finds them.", file=stream, flush=True)
            if settings.detach:
                return record, 0
            watch.follow()
        except KeyboardInterrupt:
            interrupted_by = signal.SIGINT
            watch.cancel("interrupted")
            watch.follow()
    record, ending = goal.review(watch.record, interrupted_by)
    return record, conclude(record, settings, stream, ending)
