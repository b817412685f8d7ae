"""Warnings that are alike, gathered across the tasks of a run."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from stoker.diagnose.warnings import group_key
from stoker.schedule.record import RunRecord


class Alike(Struct, frozen=True):
    texts: dict[str, list[str]]  # each wording, with the tasks that have it
    tasks: Counter[str]

    @property
    def count(self) -> int:
        return self.tasks.total()


def _gather(sightings: Iterable[tuple[str, str, int]]) -> list[Alike]:
    groups: dict[str, Alike] = {}
    for task, text, count in sightings:
        group = groups.setdefault(group_key(text[:1000]), Alike({}, Counter()))
        tasks = group.texts.setdefault(text, [])
        tasks += [] if tasks[-1:] == [task] else [task]
        group.tasks[task] += count
    return sorted(groups.values(), key=lambda group: -group.count)


def own_warnings(record: RunRecord) -> list[Alike]:
    """What stoker itself has warned of, the most frequent first."""
    return _gather((task, text, 1) for task, outcome in record.outcomes.items() for text in outcome.warnings)


def logged_warnings(record: RunRecord) -> list[Alike]:
    """What compilers and other tools have warned of. This reads every log."""
    from stoker.report.logs import WarningReader

    reader = WarningReader()
    return _gather(
        (task, group.summary, group.count)
        for task, outcome in record.outcomes.items()
        for group in reader.read(outcome.log)
    )
