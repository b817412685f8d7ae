"""Patterns of files: `*`, `?` and `[a-z]` within a folder, `**` across folders, `{a,b}` for either.

`!` in front leaves out. A pattern that matches a folder matches all that is in it.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping, Sequence
from fnmatch import translate
from functools import cache
from itertools import pairwise
from pathlib import Path

MAX_DOUBLE_STARS = 4
MAX_ALTERNATIVES = 256
WILDCARD = re.compile(r"[*?[]")
_ANY_WITH_SUFFIX = re.compile(r"\*\*/\*([^*?[/]+)")  # as in **/*.c
_SIGN_OF_BRACES = re.compile(r"\[!?\]?[^]/]*\]|[{},]")  # within brackets, it is a plain character
BYPRODUCTS = (".git", ".stoker", "__pycache__", ".pytest_cache")  # folders that are never inputs or outputs


def normalised(pattern: str) -> str:
    """Raises ValueError for a pattern that leaves the project."""
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    for each in _without_braces(path):
        if each.startswith(("/", "~/")) or ".." in each.split("/"):
            raise ValueError(f"{pattern!r} lies outside the project; paths start at the folder of the pipeline file")
        if not each or "\0" in each or each.split("/").count("**") > MAX_DOUBLE_STARS:
            raise ValueError(f"{pattern!r} is no pattern of files, or has more than {MAX_DOUBLE_STARS} times **")
    return sign + (path if _first_braces(path) else _tidied(path))


def escaped(text: str) -> str:
    """A pattern for just this path."""
    return re.sub(r"[*?[{},]", r"[\g<0>]", text)


@cache
def alternatives(pattern: str) -> tuple[str, ...]:
    """The patterns without braces, and without `!`, that a normalised one stands for."""
    return tuple(dict.fromkeys(map(_tidied, _without_braces(pattern.removeprefix("!")))))


def wanted(patterns: Sequence[str]) -> list[str]:
    """Those that do not leave out."""
    return [pattern for pattern in patterns if not pattern.startswith("!")]


def plain(patterns: Sequence[str]) -> list[str]:
    """The alternatives of all that do not leave out."""
    return [each for pattern in wanted(patterns) for each in alternatives(pattern)]


def _tidied(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", ".")) or "**"


def _without_braces(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        text = pending.pop()
        if cuts := _first_braces(text):
            choices = [text[start + 1 : end] for start, end in pairwise(cuts)]
            pending += (text[: cuts[0]] + choice + text[cuts[-1] + 1 :] for choice in reversed(choices))
        else:
            done.append(text)
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise ValueError(f"the braces in {pattern!r} give more than {MAX_ALTERNATIVES} patterns")
    return done


def _first_braces(pattern: str) -> list[int]:
    """The positions of a pair of braces and of its commas. As in a shell, braces with no comma are plain text."""
    unclosed: list[list[int]] = []
    for sign in _SIGN_OF_BRACES.finditer(pattern):
        if sign[0] == "{":
            unclosed.append([sign.start()])
        elif sign[0] == "," and unclosed:
            unclosed[-1].append(sign.start())
        elif sign[0] == "}" and unclosed and len(cuts := unclosed.pop()) > 1:
            return [*cuts, sign.start()]
    return []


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
        if any(_matches(_segments(each), names) for each in alternatives(pattern)):
            return not pattern.startswith("!")
    return False


def fixed_start(pattern: str) -> str:
    """Of a pattern without braces."""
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
                found.difference_update(self.of(pattern))
            else:
                found.update(self.of(pattern))
        return found

    def of(self, pattern: str) -> list[str]:
        """The paths that a pattern concerns, with or without `!`."""
        if pattern not in self._found:
            self._found[pattern] = [path for each in alternatives(pattern) for path in self._search(each)]
        return self._found[pattern]

    def at(self, path: str) -> list[str]:
        """The file itself, or all in the folder."""
        return [*(first for first in self._starting(path)[:1] if first == path), *self._starting(f"{path}/")]

    def without(self, gone: Container[str]) -> "FileSet":
        return FileSet([path for path in self.paths if path not in gone]) if gone else self

    def _starting(self, start: str) -> list[str]:
        return self.paths[bisect_left(self.paths, start) : bisect_left(self.paths, start + chr(0x10FFFF))]

    def _search(self, pattern: str) -> list[str]:
        start = fixed_start(pattern)
        if pattern == start:
            return self.at(start)
        if pattern == f"{start}**" and start[-1:] in ("", "/"):
            return self._starting(start)
        if (common := _ANY_WITH_SUFFIX.fullmatch(pattern, len(start))) and start[-1:] in ("", "/"):
            suffix = f"{common[1]}/"
            return [path for path in self._starting(start) if suffix in f"{path[len(start) :]}/"]
        piece = "" if "[" in pattern else max(re.split(r"[*?/]", pattern[len(start) :]), key=len)
        segments = _segments(pattern)
        return [path for path in self._starting(start) if piece in path and _matches(segments, path.split("/"))]


class PatternSet:
    """Many patterns without braces or `!`, to match a few paths against."""

    def __init__(self, starts: Mapping[str, str]) -> None:
        """`starts` has the `fixed_start` of each."""
        self._by_start: dict[str, list[str]] = {}
        for pattern, start in starts.items():
            self._by_start.setdefault(start, []).append(pattern)

    def __contains__(self, path: str) -> bool:
        names = path.split("/")
        possible = (pattern for end in range(len(path) + 1) for pattern in self._by_start.get(path[:end], ()))
        return any(_matches(_segments(pattern), names) for pattern in possible)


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
    for pattern in plain(patterns):
        found.update(_candidates(root, "", pattern.split("/")))
    return sorted(FileSet(sorted(found)).matching(patterns))


def _candidates(root: Path, relative: str, parts: Sequence[str]) -> Iterator[str]:
    if not parts:
        yield from walk(root, relative)
    elif parts[0] == "**":
        yield from inside(root, relative)
    elif os.path.isdir(folder := os.path.join(root, relative)):
        segment = _segments(parts[0])[0]
        assert segment is not None
        for name in filter(segment.match, os.listdir(folder)) if WILDCARD.search(parts[0]) else parts[:1]:
            if name not in BYPRODUCTS:
                yield from _candidates(root, f"{relative}/{name}".lstrip("/"), parts[1:])
