"""What -S, --search and --search-filename print: the files whose names match a regular expression."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.collection.listing import files_below


def search(query: str, folders: Iterable[str], style: str, index_dir: Path, *, terse: bool) -> list[str]:
    try:
        pattern = re.compile(query.replace("+", r"\+"), re.IGNORECASE)  # names hold plus signs
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{query!r:.80} is not a regular expression: {error}") from None
    variables: list[str] = []
    hits: list[str] = []
    for folder in folders:
        below = files_below(folder, index_dir)
        paths = [os.path.join(place, name) for place, names in below for name in filter(pattern.search, names)]
        paths.sort(key=_natural)
        variable = f"CFGS{len(variables) + 1}"
        if style == "search-filename":
            paths = list(map(os.path.basename, paths))
        elif style == "search-short" and not terse and paths and (shared := shared_folder(paths, variable)):
            variables.append(f"{variable}={shared}")
            paths = [f"${variable}{path[len(shared) :]}" for path in paths]
        hits += paths
    return hits if terse else [*variables, *(f" * {hit}" for hit in hits)]


def shared_folder(paths: list[str], variable: str) -> str | None:
    """The folder that holds all the files, if a variable in its place saves room."""
    folder = os.path.commonpath([os.path.dirname(path) for path in paths])
    return folder if len(folder) > 2 * len(variable) else None


def _natural(path: str) -> list[str | int]:
    return [int(piece) if position % 2 else piece for position, piece in enumerate(re.split(r"([0-9]+)", path))]
