"""Tables, sizes and lines that several commands print."""

import math
import sys
from collections.abc import Sequence


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def say(line: str) -> None:
    """Names of files may hold anything, and must not reach the terminal as control codes."""
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
    print(line)


def say_waiting(module: str, owner: str) -> None:
    print(f"{module}: waiting for {owner}", file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.0f} {unit}" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def days(text: str) -> float:
    """An argument's type."""
    if not 0 <= (number := float(text)) < math.inf:
        raise ValueError(text)
    return number
