"""Small pieces of terminal text."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

COLOURS = {
    "passed": "32",
    "cached": "36",
    "failed": "1;31",
    "cancelled": "33",
    "skipped": "33",
    "warning": "33",
    "strong": "1",
    "faint": "2",
}
COLOUR_CODE = r"\x1b\[[0-9;]{0,40}[mK]"
# Controls, what reorders or breaks lines unseen, and what UTF-8 or XML cannot hold.
UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def width_of(stream: TextIO) -> int | None:
    return min(os.get_terminal_size(stream.fileno()).columns, 120) or None if is_terminal(stream) else None


def say(lines: Iterable[str], stream: TextIO) -> None:
    """Once the terminal or the pager is gone, output is dropped: the run's files and exit status still count."""
    text = "".join(f"{line}\n" for line in lines)
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def paint(text: str, meaning: str, colour: bool) -> str:
    return f"\x1b[{COLOURS[meaning]}m{text}\x1b[0m" if colour else text


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def short_time(seconds: float) -> str:
    """As `duration`, for what may take milliseconds."""
    return f"{1000 * seconds:.0f} ms" if seconds < 0.9995 else duration(seconds)


def tally_of_tests(summary: Mapping[str, Any]) -> str:
    """`summary` is an outcome's `tests`."""
    counts = summary.get("counts", {})
    notable = (f"{counts[kind]:,} {kind}" for kind in ("failed", "flaky", "skipped") if counts.get(kind))
    total = sum(counts.values())
    return ", ".join([f"{total:,} test{'s' * (total != 1)}", *notable])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int | None = None) -> str:
    if limit is not None and len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def printable(text: str) -> str:
    """Tabs and line feeds stay."""
    return text if text.isprintable() else re.sub(UNPRINTABLE, "\ufffd", re.sub(COLOUR_CODE, "", text))


def inert(text: str) -> str:
    """One line that drives neither a terminal nor GitHub's runner, which obeys `::` at a line's start and any `##[`."""
    line = printable(text).replace("\n", " ").replace("##[", "## [")
    return line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line


def inert_json(document: str) -> str:
    """The same value, in which GitHub's runner finds no command."""
    return document.replace("##[", "#\\u0023[")
