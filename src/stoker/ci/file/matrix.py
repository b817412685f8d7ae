"""Expand a matrix as GitHub Actions does. Mistakes raise ValueError."""

import itertools
import math
import re
from typing import Any

MAX_JOBS = 1024
Combination = dict[str, str]


def variable(axis: str) -> str:
    return "MATRIX_" + re.sub(r"\W", "_", axis, flags=re.ASCII).upper()


def scalar(value: object) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise ValueError(f"expected text, a number or a boolean, not {value!r}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _entries(matrix: dict[str, Any], key: str) -> list[Combination]:
    entries = matrix.get(key, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) and entry for entry in entries):
        raise ValueError(f'{key} is a list of tables, such as [{{ suite = "cuda" }}]')
    return [{axis: scalar(value) for axis, value in entry.items()} for entry in entries]


def _axes(matrix: dict[str, Any]) -> dict[str, list[str]]:
    axes = {}
    for axis, values in matrix.items():
        if axis not in ("include", "exclude"):
            if not isinstance(values, list) or not values:
                raise ValueError(f"{axis} needs a list with at least one value")
            axes[axis] = [scalar(value) for value in values]
    return axes


def expand(matrix: object) -> list[tuple[str, Combination]]:
    """Each combination with the label that goes into its job's name."""
    if not isinstance(matrix, dict):
        raise ValueError('expected a table, such as { suite = ["cpu", "cuda"] }')
    axes, includes = _axes(matrix), _entries(matrix, "include")
    if math.prod(map(len, axes.values())) + len(includes) > MAX_JOBS:
        raise ValueError(f"it has more than {MAX_JOBS} combinations")
    rows = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())] if axes else []
    for entry in _entries(matrix, "exclude"):
        for axis, value in entry.items():
            if value not in axes.get(axis, ()):
                raise ValueError(f"exclude names {axis} = {value!r}, which the matrix does not have")
        rows = [row for row in rows if not entry.items() <= row.items()]
    labelled = [(", ".join(row.values()), row) for row in rows]
    for entry in includes:
        fitting = [row for row in rows if all(row[axis] == entry[axis] for axis in entry.keys() & axes)]
        for row in fitting:
            row.update(entry)
        if not fitting:
            labelled.append((", ".join([entry[axis] for axis in axes if axis in entry] or entry.values()), entry))
    _check(labelled)
    return labelled


def _check(labelled: list[tuple[str, Combination]]) -> None:
    if not labelled:
        raise ValueError("no combination is left")
    seen = set()
    for label, row in labelled:
        if label in seen:
            raise ValueError(f"it has the combination ({label}) twice")
        if len({variable(axis) for axis in row}) < len(row):
            raise ValueError(f"two of {', '.join(row)} would be the same variable")
        seen.add(label)
