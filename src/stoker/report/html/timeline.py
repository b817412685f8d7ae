"""When each task ran, and the chain that decided how long the run took."""

import heapq
from collections.abc import Collection

from msgspec import Struct

from stoker.schedule.record import RunRecord

MOST_BARS, MOST_LANES, MOST_TICKS = 1000, 32, 6
STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400)


class TimelineChart(Struct, frozen=True):
    lanes: list[list[str]]  # of the tasks off the critical path; those of one lane do not overlap
    left_out: int


def critical_path(record: RunRecord) -> list[str]:
    """The chain of tasks, each needing the one before, whose times add up to the most."""
    lengths: dict[str, float] = {}
    before: dict[str, str | None] = {}
    for task in record.tasks:
        outcome = record.outcomes.get(task.name)
        if outcome and outcome.seconds:
            need = max((need for need in task.needs if need in lengths), key=lengths.__getitem__, default=None)
            lengths[task.name], before[task.name] = outcome.seconds + (lengths[need] if need else 0), need
    path, name = [], max(lengths, key=lengths.__getitem__, default=None)
    while name is not None:
        path.append(name)
        name = before[name]
    return path[::-1]


def timeline(record: RunRecord, critical: Collection[str]) -> TimelineChart:
    outcomes = record.outcomes
    ran = [name for name, outcome in outcomes.items() if outcome.seconds and name not in critical]
    shown = heapq.nsmallest(
        MOST_BARS, ran, key=lambda name: (outcomes[name].state != "failed", -outcomes[name].seconds)
    )
    lanes: list[list[str]] = []
    ends: list[float] = []
    for name in sorted(shown, key=lambda name: outcomes[name].started):
        started = outcomes[name].started
        lane = next((index for index, end in enumerate(ends) if end <= started), len(ends))
        if lane == len(ends) < MOST_LANES:
            lanes.append([])
            ends.append(0)
        if lane < len(ends):
            lanes[lane].append(name)
            ends[lane] = started + outcomes[name].seconds
    return TimelineChart(lanes, len(ran) - sum(map(len, lanes)))


def ticks(seconds: float) -> list[tuple[float, str]]:
    """Round times for the axis, none so near its end that the label would stick out."""
    step = next((step for step in STEPS if seconds / step <= MOST_TICKS), 86400 * (seconds // 86400 // MOST_TICKS + 1))
    size, unit = (3600, "h") if step >= 3600 else (60, "min") if step >= 60 else (1, "s")
    return [(n * step, f"{n * step / size:g} {unit}") for n in range(int(0.88 * seconds / step) + 1)]
