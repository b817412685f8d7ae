"""What -D and -M print. Scripts parse it, so the lines and their order are EasyBuild's."""

import os
from collections.abc import Iterator

from stoker.api.closure import ListedRecipe
from stoker.api.eb.search import shared_folder


def _module(row: ListedRecipe) -> str:
    return " | ".join(filter(None, (row.placement.level, row.placement.name)))


def overview(rows: list[ListedRecipe], again: str, *, whole: bool, short: bool, terse: bool) -> Iterator[str]:
    """`again` marks a named recipe that is installed: x, or R or F if it would be built again."""
    marks = [(again if row.named else "x") if row.installed else " " for row in rows]
    if terse:
        yield from (f"{mark.strip() or '-'} {row.path}" for mark, row in zip(marks, rows, strict=True))
        return
    yield "Dry run: printing build status of easyconfigs" + (" and dependencies" if whole else "")
    shared = shared_folder([row.path for row in rows], "CFGS") if short else None
    if shared:
        yield f"CFGS={shared}"
    for mark, row in zip(marks, rows, strict=True):
        yield f" * [{mark}] {'$CFGS' + row.path[len(shared) :] if shared else row.path} (module: {_module(row)})"


def missing_modules(rows: list[ListedRecipe], *, terse: bool) -> list[str]:
    missing = [row for row in rows if not row.installed]
    if terse:
        return [os.path.basename(row.path) for row in missing] or [""]
    if not missing:
        return ["", "No missing modules!", ""]
    listed = [f"* {_module(row)} ({os.path.basename(row.path)})" for row in missing]
    return ["", f"{len(missing)} out of {len(rows)} required modules missing:", "", *listed, ""]
