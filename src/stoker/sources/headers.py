"""EasyBuild's `http-header-fields-urlpat`: headers for the downloads whose URL matches a pattern."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from stoker.errors import InputError
from stoker.system.text import read_unix_text

Header = tuple[str, str, str]
"""A regular expression for URLs, a name and a value."""

MAX_BYTES, DEEPEST = 2**20, 5
_OPTION = "--http-header-fields-urlpat"
_NAME = r"[\w!#$%&'*+.^`|~-]+"


def read_headers(entries: Iterable[str]) -> tuple[Header, ...]:
    """Each entry is `[URLPAT::][NAME:]VALUE`, where a file of more entries may stand for the rest.

    Errors never quote an entry, as it holds a secret.
    """
    return tuple(header for entry in entries for header in _read([entry], None, None, None, 0))


def _read(lines: list[str], pattern: str | None, name: str | None, file: Path | None, depth: int) -> Iterator[Header]:
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        place, own_name = number if file else None, name
        if name is None and "::" in line and not os.path.isfile(line):
            pattern, _, line = line.partition("::")  # it holds for the lines that follow, too
            if not (line := line.strip()):
                continue
        if name is None and not os.path.isfile(line) and (found := re.fullmatch(rf"({_NAME}):\s*(.*)", line, re.ASCII)):
            own_name, line = found.groups()
        if os.path.isfile(line):
            if depth >= DEEPEST:
                raise InputError(f"{_OPTION}: files name files more than {DEEPEST} deep", file=file, line=place)
            text = read_unix_text(Path(line), "the file of headers", MAX_BYTES)
            yield from _read(text.splitlines(), pattern, own_name, Path(line), depth + 1)
        elif fault := _fault(pattern, own_name, line):
            raise InputError(
                f"{_OPTION}: {fault}", file=file, line=place, hint="write URLPAT::NAME: VALUE, or URLPAT::FILE"
            )
        else:
            yield str(pattern), str(own_name), line


def _fault(pattern: str | None, name: str | None, value: str) -> str | None:
    if name is None:
        return "an entry is neither a header nor a file that exists"
    if not pattern:
        return f"no pattern says which URLs get {name}"
    if not (value.isascii() and value.isprintable()):
        return f"the value of {name} is not plain ASCII"
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return f"the pattern for {name} is no regular expression"
    return None
