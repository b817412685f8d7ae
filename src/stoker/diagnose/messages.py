"""CMake breaks a message into paragraphs and wraps them at 77 columns. Put it together again."""

import re
from collections.abc import Sequence
from itertools import takewhile

from stoker.diagnose.hits import Hit
from stoker.diagnose.model import Line
from stoker.diagnose.text import indent

HEADING = r" *CMake Error(?: at .*| in .*)?:$"


def cmake_message(hit: Hit) -> list[Line]:
    """The lines of the error message that the hit heads or stands in, if it does."""
    lines = [*reversed(hit.above()), hit.line, *hit.below()]
    headings = (line for line in reversed(lines) if line.number <= hit.line.number and re.match(HEADING, line.text))
    if (heading := next(headings, None)) is None:
        return []
    below = (line for line in lines if line.number > heading.number and line.text)
    message = list(takewhile(lambda line: indent(line.text) > indent(heading.text), below))
    return message if hit.line == heading or hit.line in message else []


def in_one_line(lines: Sequence[Line]) -> str:
    return " ".join(word for line in lines for word in line.text.split())
