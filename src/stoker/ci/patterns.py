"""Patterns of files: `*`, `?` and `[a-z]` within a folder, `**` across folders, and `!` in front to leave out.

A pattern that matches a folder matches all that is in it.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import cache
from pathlib import Path

MAX_DOUBLE_STARS = 4
WILDCARD = re.compile(r"[*?[]")
_ANY_WITH_SUFFIX = re.compile(r"\*\*/\*([^*?[/]+)")  # as in **/*.c
BYPRODUCTS = (".git", ".stoker", "__pycache__", ".pytest_cache")  # folders that are never inputs or outputs


def normalised(pattern: str) -> str:
    """Raises ValueError for a pattern that leaves the project."""
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith(("/", "~/")) or ".." in parts:
        raise ValueError(f"{pattern!r} lies outside the project; paths start at the folder of the pipeline file")
    if not path or "\0" in path or parts.count("**") > MAX_DOUBLE_STARS:
        raise ValueError(f"{pattern!r} is no pattern of files, or has more than {MAX_DOUBLE_STARS} times **")
    return sign + ("/".join(parts) or "**")


@cache
def _segments(pattern: str) -> tuple[re.Pattern[str] | None, ...]:
    return tuple(None if part == "**" else re.compile(translate(part)) for part in pattern.split("/"))


def _matches(segments: Sequence[re.Pattern[str] | None], names: Sequence[str]) -> bool:
    for position, segment in enumerate(segments):
        if segment is None:
            return any(_matches(segments[position + 1 :], names[start:]) for start in range(position, len(names)))
        if position >= len(names) or not segment.match(names[position]):
            return False
    return True


def matches(patterns: Sequence[str], path: str) -> bool:
    """The last pattern that concerns the path decides."""
    names = path.split("/")
    for pattern in reversed(patterns):
        if _matches(_segments(pattern.removeprefix("!")), names):
            return not pattern.startswith("!")
    return False


def fixed_start(pattern: str) -> str:
    return WILDCARD.split(pattern)[0]


class FileSet:
    """Sorted paths, to be matched against the patterns of many jobs."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self._found: dict[str, list[str]] = {}

    def matching(self, patterns: Sequence[str]) -> set[str]:
        found: set[str] = set()
        for pattern in patterns:
            if pattern.startswith("!"):
                found.difference_update(self.of(pattern[1:]))
            else:
                found.update(self.of(pattern))
        return found

    def of(self, pattern: str) -> list[str]:
        if pattern not in self._found:
            self._found[pattern] = self._search(pattern)
        return self._found[pattern]

    def _starting(self, start: str) -> list[str]:
        return self.paths[bisect_left(self.paths, start) : bisect_left(self.paths, start + chr(0x10FFFF))]

    def _search(self, pattern: str) -> list[str]:
        start = fixed_start(pattern)
        if pattern == start:
            return [*(path for path in self._starting(start)[:1] if path == start), *self._starting(f"{start}/")]
        if pattern == f"{start}**" and start[-1:] in ("", "/"):
            return self._starting(start)
        if (common := _ANY_WITH_SUFFIX.fullmatch(pattern, len(start))) and start[-1:] in ("", "/"):
            suffix = f"{common[1]}/"
            return [path for path in self._starting(start) if suffix in f"{path[len(start) :]}/"]
        piece = "" if "[" in pattern else max(re.split(r"[*?/]", pattern[len(start) :]), key=len)
        segments = _segments(pattern)
        return [path for path in self._starting(start) if piece in path and _matches(segments, path.split("/"))]


def walk(root: Path, relative: str) -> Iterator[str]:
    """No link is followed."""
    full = os.path.join(root, relative)
    if os.path.islink(full) or os.path.isfile(full):
        yield relative
    else:
        yield from inside(root, relative)


def inside(root: Path, folder: str) -> Iterator[str]:
    """`folder` itself may be a link."""
    try:
        entries = list(os.scandir(os.path.join(root, folder)))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        path = f"{folder}/{entry.name}".lstrip("/")
        if entry.name in BYPRODUCTS:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from inside(root, path)
        elif entry.is_symlink() or entry.is_file():
            yield path


def on_disk(root: Path, patterns: Sequence[str]) -> list[str]:
    """The files and links that match, whether or not git ignores them."""
    found: set[str] = set()
    for pattern in patterns:
        if not pattern.startswith("!"):
            found.update(path for path in _candidates(root, "", pattern.split("/")) if matches(patterns, path))
    return sorted(found)


def _candidates(root: Path, relative: str, parts: Sequence[str]) -> Iterator[str]:
    if not parts:
        yield from walk(root, relative)
    elif parts[0] == "**":
        yield from inside(root, relative)
    elif (root / relative).is_dir():
        segment = _segments(parts[0])[0]
        assert segment is not None
        for name in filter(segment.match, os.listdir(root / relative)) if WILDCARD.search(parts[0]) else parts[:1]:
            if name not in BYPRODUCTS:
                yield from _candidates(root, f"{relative}/{name}".lstrip("/"), parts[1:])
