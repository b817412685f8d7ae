"""A pipeline as work for the scheduler: its jobs, after the builds of the recipes that they load."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.cache.lookup import JobLookup
from stoker.ci.job.reuse import from_cache, out_of_place, without_work
from stoker.ci.shards.ledger import ShardLedger
from stoker.errors import StokerError
from stoker.schedule.channel import Order, pack
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.pool import Holding

if TYPE_CHECKING:
    from stoker.install.stack import StackWork

QUICK_RESTORE_BYTES = 2**20  # up to which unpacking takes less time than starting a worker
TIME_TO_RECORD = 20  # seconds; a test job keeps its own time, so that it can name the test that hung


class PipelineWork:
    def __init__(
        self,
        assignments: dict[str, Assignment],
        lookup: JobLookup,
        builds: "StackWork | None",
        machine_gpus: Sequence[str],
    ) -> None:
        self.assignments = assignments
        self.lookup = lookup
        self.state = lookup.state
        self.builds = builds
        self.machine_gpus = machine_gpus
        self.restores_all_here = False  # where no other job would gain from a worker
        self._ended_here: set[str] = set()
        self._ledger = ShardLedger(assignments)

    def tasks(self) -> list[Task]:
        return [*(self.builds.tasks() if self.builds else ()), *map(self._task, self.assignments.values())]

    def _task(self, assignment: Assignment) -> Task:
        job, note = assignment.job, self.state.notes.of(assignment.job.name)
        builds = (
            [name for module in assignment.modules for name in self.builds.waits_for(module)] if self.builds else []
        )
        return Task(
            job.name,
            (*job.needs, *builds),
            seconds=note.seconds if note and note.seconds else 1.0,
            cores=job.cores * job.processes,
            processes=job.processes,
            nodes=job.nodes,
            memory=job.memory,
            gpus=job.gpus,
            alone=job.alone,
            timeout=job.timeout and job.timeout + (job.overtime and job.overtime + TIME_TO_RECORD),
            fail_fast_group=job.group if job.fail_fast and not job.allow_failure else None,
            may_fail=job.allow_failure,
            turn=assignment.turn,
        )

    def _builder_of(self, task: Task) -> "StackWork | None":
        return None if task.name in self.assignments else self.builds

    def prepare(self, task: Task) -> Sequence[Future[Any]]:
        return builds.prepare(task) if (builds := self._builder_of(task)) else ()

    def order_ahead(self, task: Task) -> Order:
        return builds.order_ahead(task) if (builds := self._builder_of(task)) else _order(self.assignments[task.name])

    def start(self, task: Task, holding: Holding) -> Order | Outcome:
        if builds := self._builder_of(task):
            return builds.start(task, holding)
        assignment = self.assignments[task.name]
        if fault := self._ledger.fault_among(assignment.job.needs):
            return Outcome("skipped", fault)
        if outcome := self._without_a_worker(assignment):
            self._ended_here.add(task.name)
            return outcome
        if len(holding.gpus) < task.gpus:
            cause = f"it asks for {task.gpus} GPU(s), and this machine has {len(self.machine_gpus)}"
            return Outcome("failed", f"{cause}\n  hint: leave it out with --skip, or run it with --backend slurm")
        job = replace(assignment.job, cores=max(min(holding.cores, task.cores) // task.processes, 1))
        return _order(replace(assignment, job=job, gpus=holding.gpus if self.machine_gpus else None))

    def _without_a_worker(self, assignment: Assignment) -> Outcome | None:
        """Starting a process would take longer than seeing that nothing is to be done."""
        if assignment.has_no_work:
            return without_work(assignment, self.state)
        if not assignment.use_cache or not all(
            patterns.on_disk(assignment.root, [each]) for each in assignment.awaited
        ):
            return None
        ingredients = self.lookup.ingredients(assignment)
        if (hit := self.lookup.find(assignment, ingredients).hit) is None:
            return None
        archive = hit.passed.archive
        is_slow = archive and (self.lookup.cache.is_remote(hit) or archive.unpacked_size > QUICK_RESTORE_BYTES)
        if is_slow and not self.restores_all_here and out_of_place(hit.passed, self.state):
            return None
        with suppress(StokerError, OSError):  # the worker will say what is wrong, and run the job
            return from_cache(assignment, ingredients, hit, self.lookup)
        return None

    def finish(self, task: Task, outcome: Outcome) -> None:
        if builds := self._builder_of(task):
            builds.finish(task, outcome)
        self._ledger.enter(task.name, outcome)
        if task.name not in self._ended_here:
            self.state.notes.forget(task.name)
            self.state.claims.forget(task.name)
            self.lookup.look_again()


def _order(assignment: Assignment) -> Order:
    return Order("stoker.ci.job.execute:run_job", pack(assignment))
