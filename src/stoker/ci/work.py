"""A pipeline as work for the scheduler: its jobs, after the builds of the recipes that they load."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.cache import JobCache
from stoker.ci.inputs.project import Project
from stoker.ci.job.execute import from_cache, without_work
from stoker.ci.notes import read_note
from stoker.schedule.channel import Order, pack
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.pool import Holding

if TYPE_CHECKING:
    from stoker.install.stack import StackWork


class PipelineWork:
    def __init__(
        self,
        project: Project,
        assignments: dict[str, Assignment],
        cache: JobCache,
        builds: "StackWork | None",
        machine_gpus: Sequence[str],
    ) -> None:
        self.project = project
        self.assignments = assignments
        self.cache = cache
        self.builds = builds
        self.machine_gpus = machine_gpus

    def tasks(self) -> list[Task]:
        return [*(self.builds.tasks() if self.builds else ()), *map(self._task, self.assignments.values())]

    def _task(self, assignment: Assignment) -> Task:
        job, note = assignment.job, read_note(assignment.root, assignment.job.name)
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
            timeout=job.timeout,
            fail_fast_group=job.group if job.fail_fast else None,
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
        if outcome := self._without_a_worker(assignment):
            return outcome
        if len(holding.gpus) < task.gpus:
            cause = f"it asks for {task.gpus} GPU(s), and this machine has {len(self.machine_gpus)}"
            return Outcome("failed", f"{cause}\n  hint: leave it out with --skip, or run it with --backend slurm")
        job = replace(assignment.job, cores=max(min(holding.cores, task.cores) // task.processes, 1))
        return _order(replace(assignment, job=job, gpus=holding.gpus if self.machine_gpus else None))

    def _without_a_worker(self, assignment: Assignment) -> Outcome | None:
        """Starting a process would take longer than seeing that nothing is to be done."""
        if assignment.has_no_work:
            return without_work(assignment)
        if not assignment.use_cache:
            return None
        ingredients = assignment.all_ingredients()
        hit = self.cache.find(assignment, ingredients, self.project.digests)
        in_place = hit and self.cache.is_in_place(hit, self.project.digests)
        return from_cache(assignment, ingredients, hit) if hit and in_place else None

    def finish(self, task: Task, outcome: Outcome) -> None:
        if builds := self._builder_of(task):
            builds.finish(task, outcome)


def _order(assignment: Assignment) -> Order:
    return Order("stoker.ci.job.execute:run_job", pack(assignment))
