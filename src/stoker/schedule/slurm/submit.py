"""Submit a whole graph, so that it runs on with no stoker process watching."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.phases import Phase
from stoker.schedule.channel import Order
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord
from stoker.schedule.scheduler import Workload
from stoker.schedule.slurm.commands import Cluster, QueueFullError, users_options
from stoker.schedule.slurm.folder import RunFolder, Submission
from stoker.schedule.slurm.watch import LONGEST_PAUSE, SHORTEST_PAUSE, Watch, unmet_need
from stoker.settings import Settings
from stoker.system.secrets import Secrets

QUEUE_FULL = "Slurm takes no more jobs of yours for now, so this process stays to submit the rest as others end."


class Submitter:
    """Jobs are held until all are in the queue, or until it is full. If Slurm refuses one, none is left behind."""

    def __init__(self, record: RunRecord, workload: Workload, settings: Settings, say: Callable[[str], None]) -> None:
        users_options(settings)  # faulty ones are refused before anything is downloaded
        self.record = record
        self.workload = workload
        self.settings = settings
        self.say = say
        self.folder = RunFolder.create(settings)
        self.cluster = Cluster(None, os.getuid())
        self._settled: dict[str, Outcome] = {}  # without a job
        self._jobs: dict[str, str] = {}
        self._held: list[str] = []
        self._watch: Watch | None = None  # once the queue was full

    def submit_all(self) -> RunFolder:
        """Downloads come first and happen here, as compute nodes often have no network."""
        preparations = {task.name: self.workload.prepare(task) for task in self.record.tasks}
        try:
            orders = [self._order(task, preparations[task.name]) for task in self.record.tasks]
            for position, order in enumerate(orders):
                if order:
                    self._submit(position, order)
            self._release()
        except BaseException:
            with suppress(StokerError):  # the first error says more
                self.cluster.cancel(list(self._jobs.values()))
                self.cluster.cancel(self._strays())
            raise
        finally:
            self.folder.note_submitting(still=False)
        return self.folder

    def _order(self, task: Task, preparations: Sequence[Future[Any]]) -> Order | None:
        try:
            for future in preparations:
                future.result()
            order = unmet_need(task, self._settled) or self.workload.order_ahead(task)
        except (StokerError, OSError) as error:
            order = Outcome.of(error, Phase.FETCH)
        if isinstance(order, Order):
            return order
        self._settle(task, order)
        return None

    def _settle(self, task: Task, outcome: Outcome) -> None:
        self._settled[task.name] = Secrets().hide_in(outcome)
        self.workload.finish(task, outcome)

    def _submit(self, position: int, order: Order) -> None:
        task, pause = self.record.tasks[position], SHORTEST_PAUSE
        self.folder.write(f"{position}.order", order, 0o600)  # the settings in it may hold passwords
        command = [sys.executable, "-P", "-m", "stoker.schedule.slurm.node", str(self.folder.path), str(position)]
        had_room = False
        while not (outcome := self._needs_no_job(position)):
            try:
                job = self.cluster.submit(task, command, self._after(task), self.folder.output(position), self.settings)
            except QueueFullError:
                if had_room:  # so the limit is not one on the number of jobs
                    raise
                had_room = self._wait_for_room(pause)
                pause = min(pause * 1.5, LONGEST_PAUSE)
                continue
            self._jobs[task.name] = job
            self._held.append(job)
            return
        self._settle(task, outcome)

    def _needs_no_job(self, position: int) -> Outcome | None:
        if reason := self.folder.reason_to_cancel(position):
            return Outcome("cancelled", reason)
        return unmet_need(self.record.tasks[position], self._ended)

    @property
    def _ended(self) -> dict[str, Outcome]:
        return self._settled | (self._watch.outcomes if self._watch else {})

    def _after(self, task: Task) -> list[str]:
        """Slurm forgets a job soon after its end, so only those that are still to end are named."""
        open_jobs = self._jobs.keys() - self._ended.keys()
        rivals = [other.name for other in self.record.tasks if other.turn == task.turn] if task.turn else []
        if limit := self.settings.job_max_jobs:  # in as many lanes
            rivals = list(dict.fromkeys([*rivals, *list(self._jobs)[-limit::-limit]]))
        conditions = (("afterok", task.needs), ("afterany", rivals))
        return [f"{kind}:{self._jobs[name]}" for kind, names in conditions for name in names if name in open_jobs]

    def _wait_for_room(self, pause: float) -> bool:
        """True if the user has no job left in the queue, so that there is nothing more to wait for."""
        self.folder.note_submitting(still=True)
        self._release()
        if self._watch is None:
            self._watch = Watch(self.folder, lambda event: None)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)  # closing the terminal is not to end the run half-way
            self.say(QUEUE_FULL)
        time.sleep(pause)
        self._watch.look(patient=True)
        return self._jobs.keys() <= self._watch.outcomes.keys() and not self.cluster.outputs()

    def _release(self) -> None:
        record = replace(self.record, outcomes=self._settled)
        self.folder.write("run.json", Submission(record, self._jobs, cluster=self.cluster.name, user=self.cluster.user))
        self.cluster.cancel(self._strays())
        if self._held:
            self.cluster.release(self._held)
        self._held = []

    def _strays(self) -> list[str]:
        """The jobs that Slurm took although `sbatch` got no answer. They are held, so none has run."""
        if not self.cluster.may_have_strays:
            return []
        ours = (job for job, output in self.cluster.outputs().items() if f"/{self.folder.path.name}/" in output)
        return [job for job in ours if job not in self._jobs.values()]
