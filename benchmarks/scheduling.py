"""How the scheduler's work grows with the graph, and how near it comes to the critical path on a large machine.

The first table runs real workers that do nothing. The second is a simulation on the TensorFlow graph, with the real
order of tasks and made-up durations: each package has a serial part, and a part that spreads over up to 64 cores.
"""

import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from stoker.api.planning import plan_for
from stoker.recipe.collection.index import default_collection
from stoker.schedule.channel import Order
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Agenda, Task
from stoker.schedule.pool import Pool
from stoker.schedule.scheduler import Scheduler
from stoker.settings import settings_under

CORES = 64
SEEDS = 20
GIANTS = {"GCCcore": 20_000, "TensorFlow": 150_000, "Rust": 25_000, "SciPy-bundle": 3_000, "Bazel": 2_000}


class Idle:
    def prepare(self, task):
        return ()

    def start(self, task, holding):
        return Order("scheduling:do_nothing", b"")

    def finish(self, task, outcome):
        pass


def growth() -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # for the workers
    print("| tasks | wall time | for each task | of that, the scheduler's CPU time |\n| --- | --- | --- | --- |")
    for size in (500, 1000, 2500, 5000):
        chance = random.Random(size)
        tasks = [Task(str(n), tuple(str(chance.randrange(n)) for _ in range(min(n, 3)))) for n in range(size)]
        wall, cpu = time.perf_counter(), time.process_time()
        outcomes = Scheduler(tasks, Idle(), Pool(2), lambda event: None).run()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        assert all(outcome.ok for outcome in outcomes.values())
        print(f"| {size} | {wall:.1f} s | {1000 * wall / size:.1f} ms | {1000 * cpu / size:.2f} ms |")


def simulate(tasks: list[Task], work: dict[str, tuple[float, float]]) -> float:
    """Cores are handed out as in `Scheduler._hand_out`, anew at each event."""
    agenda, now = Agenda(tasks), 0.0
    left: dict[str, list[float]] = {}
    while True:
        spreading = sorted((name for name in left if not left[name][0]), key=lambda name: -agenda.chain_after[name])
        longer_than = agenda.chain_after[spreading[0]] if spreading else -1.0
        while len(left) < CORES and (task := agenda.take(bool, longer_than)):
            left[task.name] = list(work[task.name])
        if not left:
            return now
        rates = dict.fromkeys(left, 1) | dict.fromkeys(spreading[:1], CORES - len(left) + 1)
        step = min((serial or parallel) / rates[name] for name, (serial, parallel) in left.items())
        now += step
        for name, rest in list(left.items()):
            part = 0 if rest[0] else 1
            rest[part] = max(rest[part] - step * rates[name], 0) * (rest[part] - step * rates[name] > 1e-6)
            if not any(rest):
                del left[name]
                agenda.succeed(name)


def nearness() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_under(Path(folder), recipes=(default_collection(),))
        steps = plan_for(["TensorFlow-2.18.1-foss-2024a-CUDA-12.6.0.eb"], settings).steps
    print(
        "\n| estimates | time over the lower bound: median | worst | one package at a time |\n| --- | --- | --- | --- |"
    )
    for label, error in (("exact", 0.0), ("wrong by a factor of e, typically", 1.0)):
        ratios, one_by_one = [], []
        for seed in range(SEEDS):
            chance = random.Random(seed)
            work = {
                step.module: (
                    chance.lognormvariate(3.5, 1),
                    GIANTS.get(step.recipe.name, chance.lognormvariate(4, 1.5)),
                )
                for step in steps
            }
            alone = {module: serial + parallel / CORES for module, (serial, parallel) in work.items()}
            exact = [Task(step.module, tuple(need.module for need in step.needs), alone[step.module]) for step in steps]
            guessed = [Task(task.name, task.needs, task.seconds * chance.lognormvariate(0, error)) for task in exact]
            critical_path = max(map(Agenda(exact).chain_from, alone))
            bound = max(critical_path, sum(map(sum, work.values())) / CORES)
            ratios.append(simulate(guessed, work) / bound)
            one_by_one.append(sum(alone.values()) / bound)
        print(
            f"| {label} | {statistics.median(ratios):.2f} | {max(ratios):.2f} | {statistics.median(one_by_one):.2f} |"
        )


def do_nothing(payload: bytes, link: object) -> Outcome:
    return Outcome("passed")


if __name__ == "__main__":
    growth()
    nearness()
