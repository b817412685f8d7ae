"""The one pool of cores, memory and GPUs that all tasks of a run share."""

import math
from collections.abc import Sequence

from stoker.schedule.graph import Task
from stoker.schedule.tokens import Tokens

LONGEST_GATHERING_SECONDS = 60.0


class Holding:
    """What one running task has of the pool."""

    def __init__(self, task: Task, cores: int, memory: int, gpus: tuple[str, ...]) -> None:
        self.task = task
        self.fixed_cores = cores
        self.memory = memory
        self.gpus = gpus
        self.tokens: Tokens | None = None
        self.wants = 0
        self.wants_since = 0.0

    @property
    def lent(self) -> int:
        return self.tokens.lent if self.tokens else 0

    @property
    def cores(self) -> int:
        return self.fixed_cores + self.lent


class Pool:
    """A task that asks for more cores or memory than there are gets all of them."""

    def __init__(self, cores: int, memory: int = 0, gpus: Sequence[str] = ()) -> None:
        self.cores = cores
        self.memory = memory
        self.gpus = tuple(gpus)
        self.holdings: dict[str, Holding] = {}

    @property
    def free_cores(self) -> int:
        return self.cores - sum(holding.cores for holding in self.holdings.values())

    def _free_gpus(self) -> list[str]:
        taken = {gpu for holding in self.holdings.values() for gpu in holding.gpus}
        return [gpu for gpu in self.gpus if gpu not in taken]

    def _cores_for(self, task: Task) -> int:
        return self.cores if task.alone else min(task.cores, self.cores)

    def fits(self, task: Task) -> bool:
        return (
            self._cores_for(task) <= self.free_cores
            and min(task.memory, self.memory) <= self.memory - sum(held.memory for held in self.holdings.values())
            and min(task.gpus, len(self.gpus)) <= len(self._free_gpus())
            and not (task.turn and any(held.task.turn == task.turn for held in self.holdings.values()))
        )

    def admit(self, task: Task) -> Holding:
        gpus = tuple(self._free_gpus()[: task.gpus])
        self.holdings[task.name] = Holding(task, self._cores_for(task), min(task.memory, self.memory), gpus)
        return self.holdings[task.name]

    def share_for(self, holding: Holding, ready: int, now: float) -> int | None:
        """The cores for a tool that takes a fixed number, or None while it is better to wait for more.

        Its choice is final, so it waits for a fair share if jobservers can give one back.
        """
        at_hand = holding.fixed_cores + self.free_cores
        fair = math.ceil(self.cores / (len(self.holdings) + ready))
        recallable = sum(other.lent for other in self.holdings.values())
        patient = now - holding.wants_since < LONGEST_GATHERING_SECONDS
        if at_hand < 1 or (patient and at_hand < min(holding.wants, fair, at_hand + recallable)):
            return None
        return min(holding.wants, at_hand, max(fair, at_hand - ready))
