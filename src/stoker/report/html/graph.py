"""Lay the tasks out in rows, each below all that it needs, and no wider than a page."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean

from msgspec import Struct

from stoker.schedule.record import RunRecord

MOST_NODES = 300
COLUMNS, WIDTH, HEIGHT, GAP_X, GAP_Y = 7, 140, 34, 14, 26
NAME_LETTERS, DETAIL_LETTERS = 15, 20


class GraphBox(Struct, frozen=True):
    task: str
    name: str
    detail: str  # a module's version, or a job's matrix values
    x: int
    y: int
    edges: list[str]  # SVG paths, in and out


class Graph(Struct, frozen=True):
    nodes: list[GraphBox]
    edges: list[str]
    critical_edges: list[str]
    width: int
    height: int


def lay_out(record: RunRecord, critical: Sequence[str]) -> Graph:
    needs = _direct_needs(record, _chosen(record, critical))
    rows = _rows(needs)
    columns = max(map(len, rows), default=1)
    places = _places(rows, needs, columns)
    nodes = {task: GraphBox(task, *_label(task), x, y, []) for task, (x, y) in places.items()}
    edges = []
    for task, its_needs in needs.items():
        for need in its_needs:
            edges.append(_edge(nodes[need], nodes[task]))
            nodes[task].edges.append(edges[-1])
            nodes[need].edges.append(edges[-1])
    chain = [_edge(nodes[a], nodes[b]) for a, b in pairwise(critical) if a in nodes and b in nodes]
    return Graph(
        list(nodes.values()), edges, chain, columns * (WIDTH + GAP_X), len(rows) * (HEIGHT + GAP_Y) - GAP_Y + 8
    )


def _chosen(record: RunRecord, critical: Sequence[str]) -> set[str]:
    """Of a graph too large to read: what failed, the critical path, and what the failed tasks need or hold up."""
    if len(record.tasks) <= MOST_NODES:
        return {task.name for task in record.tasks}
    failed = dict.fromkeys(name for name, outcome in record.outcomes.items() if outcome.state == "failed")
    below = [task.name for task in record.tasks if not failed.keys().isdisjoint(task.needs)]
    above = [need for task in record.tasks if task.name in failed for need in task.needs]
    return set(list(dict.fromkeys([*failed, *critical, *below, *above]))[:MOST_NODES])


def _direct_needs(record: RunRecord, chosen: set[str]) -> dict[str, list[str]]:
    """Without the needs that follow from others: nearly every package needs the compiler."""
    ancestors: dict[str, set[str]] = {}
    direct = {}
    for task in record.tasks:
        if task.name in chosen:
            needs = [need for need in dict.fromkeys(task.needs) if need in ancestors]
            implied = set[str]().union(*(ancestors[need] for need in needs))
            direct[task.name] = [need for need in needs if need not in implied]
            ancestors[task.name] = implied.union(needs)
    return direct


def _rows(needs: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Long chains get their places first, so that a full row pushes down only what has room below."""
    height = dict.fromkeys(needs, 0)
    for task in reversed(list(needs)):
        for need in needs[task]:
            height[need] = max(height[need], height[task] + 1)
    rows: list[list[str]] = []
    row_of: dict[str, int] = {}
    for task in sorted(needs, key=lambda task: -height[task]):
        row = max((row_of[need] + 1 for need in needs[task]), default=0)
        while row < len(rows) and len(rows[row]) == COLUMNS:
            row += 1
        rows += [[]] if row == len(rows) else []
        rows[row].append(task)
        row_of[task] = row
    return rows


def _places(
    rows: Sequence[Sequence[str]], needs: Mapping[str, Sequence[str]], columns: int
) -> dict[str, tuple[int, int]]:
    """Each task goes near the middle of what it needs, which keeps edges from crossing."""
    places: dict[str, tuple[int, int]] = {}
    pitch = WIDTH + GAP_X
    for number, row in enumerate(rows):
        wishes = {task: fmean([places[need][0] for need in needs[task]] or [columns * pitch / 2]) for task in row}
        left = ((columns - len(row)) * pitch + GAP_X) // 2
        for column, task in enumerate(sorted(row, key=wishes.__getitem__)):
            places[task] = (left + column * pitch, 4 + number * (HEIGHT + GAP_Y))
    return places


def _edge(need: GraphBox, task: GraphBox) -> str:
    x1, y1, x2, y2 = need.x + WIDTH // 2, need.y + HEIGHT, task.x + WIDTH // 2, task.y
    middle = (y1 + y2) // 2
    return f"M{x1} {y1}C{x1} {middle} {x2} {middle} {x2} {y2}"


def _label(task: str) -> tuple[str, str]:
    name, _, detail = task[:-1].partition(" (") if task.endswith(")") and " (" in task else task.partition("/")
    return _cut(name, NAME_LETTERS), _cut(detail, DETAIL_LETTERS)


def _cut(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}…"
