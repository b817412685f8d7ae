"""What a job runs: `python -m stoker.schedule.slurm.node FOLDER POSITION`, a local run of that one task."""

import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from msgspec.structs import replace

from stoker.schedule.channel import Order
from stoker.schedule.events import Activity, Event, Outcome
from stoker.schedule.graph import Task
from stoker.schedule.pool import Holding, Pool
from stoker.schedule.scheduler import Scheduler
from stoker.schedule.slurm.folder import RunFolder
from stoker.schedule.slurm.watch import cancel_siblings
from stoker.system import machine


class _OneOrder:
    def __init__(self, task: Task, order: Order) -> None:
        self.task = task
        self.order = order

    def tasks(self) -> Sequence[Task]:
        return [self.task]

    def prepare(self, task: Task) -> Sequence[Future[None]]:
        return ()

    def order_ahead(self, task: Task) -> Order:
        return self.order

    def start(self, task: Task, holding: Holding) -> Order:
        return self.order

    def finish(self, task: Task, outcome: Outcome) -> None:
        pass


def run_task(folder: RunFolder, position: int) -> Outcome:
    submission = folder.submission()
    task, order = submission.record.tasks[position], folder.read(f"{position}.order", Order)
    assert order is not None
    started = time.time() - submission.record.began

    def listen(event: Event) -> None:
        if isinstance(event, Activity):
            folder.write(f"{position}.activity", event.text)

    # A build starts with one of the job's cores, and borrows the others as it would locally.
    local = replace(task, cores=1, alone=False) if submission.record.kind == "build" else task
    pool = Pool(task.cores, machine.usable_memory())
    outcome = Scheduler([local], _OneOrder(local, order), pool, listen).run()[task.name]
    folder.write(f"{position}.outcome", replace(outcome, started=started))
    if outcome.state == "failed":
        cancel_siblings(folder, submission, task)
    return outcome


if __name__ == "__main__":
    print(f"stoker job {os.environ.get('SLURM_JOB_ID')} on {os.uname().nodename}", flush=True)
    sys.exit(not run_task(RunFolder(Path(sys.argv[1])), int(sys.argv[2])).ok)
