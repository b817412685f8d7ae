"""A graph of tasks, and which of them comes next. No process starts here."""

import heapq
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct


class Task(Struct, frozen=True):
    name: str
    needs: tuple[str, ...] = ()
    seconds: float = 1.0  # an estimate, which decides the order
    cores: int = 1  # held from start to end; a build borrows more for single commands
    processes: int = 1  # which share `cores`
    nodes: int = 1
    memory: int = 0
    gpus: int = 0
    alone: bool = False
    timeout: float | None = None
    fail_fast_group: str | None = None  # a failure cancels the others of the group
    turn: str | None = None  # tasks with the same run one at a time
    may_fail: bool = False  # the run passes all the same


class Agenda:
    """Hands out the tasks whose needs are met, the head of the longest remaining chain first.

    `tasks` come with dependencies first. A need that names none of them is taken as met.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = {task.name: task for task in tasks}
        self._dependents: dict[str, list[str]] = {name: [] for name in self.tasks}
        self._unmet: dict[str, int] = {}  # of the tasks that are neither started nor dropped
        for task in tasks:
            needs = set(task.needs) & self.tasks.keys()
            self._unmet[task.name] = len(needs)
            for need in needs:
                self._dependents[need].append(task.name)
        self.chain_after: dict[str, float] = {}
        for task in reversed(tasks):
            self.chain_after[task.name] = max(map(self.chain_from, self._dependents[task.name]), default=0.0)
        self._ready: list[tuple[float, str]] = []
        for name, unmet in self._unmet.items():
            if not unmet:
                self._offer(name)

    def chain_from(self, name: str) -> float:
        return self.tasks[name].seconds + self.chain_after[name]

    def _offer(self, name: str) -> None:
        heapq.heappush(self._ready, (-self.chain_from(name), name))

    @property
    def ready_count(self) -> int:
        return len(self._ready)

    def waiting(self) -> list[str]:
        return list(self._unmet)

    def is_waiting(self, name: str) -> bool:
        return name in self._unmet

    def hold(self, name: str) -> None:
        """Keep a task back for something outside the graph, such as a download, until `release`."""
        self._unmet[name] += 1

    def release(self, name: str) -> None:
        if name in self._unmet:
            self._unmet[name] -= 1
            if not self._unmet[name]:
                self._offer(name)

    def take(self, fits: Callable[[Task], bool], longer_than: float = -1.0) -> Task | None:
        """The most urgent ready task that fits, if its chain is longer than `longer_than`."""
        passed_over = []
        found = None
        while self._ready and found is None and -self._ready[0][0] > longer_than:
            entry = heapq.heappop(self._ready)
            if self._unmet.get(entry[1]) != 0:
                continue
            if fits(self.tasks[entry[1]]):
                found = self.tasks[entry[1]]
                del self._unmet[found.name]
            else:
                passed_over.append(entry)
        for entry in passed_over:
            heapq.heappush(self._ready, entry)
        return found

    def succeed(self, name: str) -> None:
        for dependent in self._dependents[name]:
            self.release(dependent)

    def give_up(self, name: str) -> Iterator[str]:
        """Drop a task and all that needs it; yields the latter."""
        self._unmet.pop(name, None)
        stack = [name]
        while stack:
            for dependent in self._dependents[stack.pop()]:
                if self._unmet.pop(dependent, None) is not None:
                    stack.append(dependent)
                    yield dependent
