"""Submit a whole graph at once, so that it runs on with no stoker process watching."""

import sys
from contextlib import suppress

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.schedule.events import Outcome, skipped_for
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord
from stoker.schedule.scheduler import Workload
from stoker.schedule.slurm import commands
from stoker.schedule.slurm.folder import RunFolder, Submission
from stoker.settings import Settings


def submit_all(record: RunRecord, workload: Workload, settings: Settings) -> RunFolder:
    """Downloads come first and happen here, as compute nodes often have no network."""
    preparations = {task.name: workload.prepare(task) for task in record.tasks}
    folder = RunFolder.create(settings)
    outcomes: dict[str, Outcome] = {}
    jobs: dict[str, str] = {}
    try:
        for position, task in enumerate(record.tasks):
            try:
                for future in preparations[task.name]:
                    future.result()
                order = _unmet_need(task, outcomes) or workload.order_ahead(task)
            except (StokerError, OSError) as error:
                order = Outcome("failed", str(error), phase="fetch")
            if isinstance(order, Outcome):
                outcomes[task.name] = order
                workload.finish(task, order)
                continue
            folder.write(f"{position}.order", order)
            command = [sys.executable, "-P", "-m", "stoker.schedule.slurm.node", str(folder.path), str(position)]
            after = [f"afterok:{jobs[need]}" for need in task.needs if need in jobs]
            rivals = (other.name for other in record.tasks if task.turn and other.turn == task.turn)
            after += [f"afterany:{jobs[name]}" for name in rivals if name in jobs]
            jobs[task.name] = commands.submit(task, command, after, folder.output(position), settings)
        folder.write("run.json", Submission(replace(record, outcomes=outcomes), jobs))
        if jobs:
            commands.release(list(jobs.values()))
    except BaseException:
        with suppress(StokerError):  # they are held, and the first error says more
            commands.cancel(list(jobs.values()))
        raise
    return folder


def _unmet_need(task: Task, outcomes: dict[str, Outcome]) -> Outcome | None:
    unmet = next((need for need in task.needs if need in outcomes and not outcomes[need].ok), None)
    return skipped_for(unmet, outcomes[unmet]) if unmet else None
