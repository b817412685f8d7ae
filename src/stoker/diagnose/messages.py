"""Put together a message that a tool has spread over several lines."""

import re
from collections.abc import Sequence
from itertools import takewhile

from stoker.diagnose.hits import Hit
from stoker.diagnose.model import Line
from stoker.diagnose.text import Stretch, indent

HEADING = r" *CMake Error(?: at .*| in .*)?:$"
BARE_PLACE = r"\W*(?:at )?\S+:\d+"


def cmake_message(hit: Hit) -> list[Line]:
    """The lines of the error that the hit heads or stands in, if it does. CMake wraps them at 77 columns."""
    lines = [*reversed(hit.above()), hit.line, *hit.below()]
    headings = (line for line in reversed(lines) if line.number <= hit.line.number and re.match(HEADING, line.text))
    if (heading := next(headings, None)) is None:
        return []
    below = (line for line in lines if line.number > heading.number and line.text)
    message = list(takewhile(lambda line: indent(line.text) > indent(heading.text), below))
    return message if hit.line == heading or hit.line in message else []


def with_its_other_half(line: Line, output: Stretch) -> str:
    """A heading says little without the line below it, and a bare place without the line above."""
    if line.text.endswith(":"):
        return in_one_line([other for other in output.between(line.number, line.number + 2).lines() if other.text][:2])
    if re.fullmatch(BARE_PLACE, line.text):
        return in_one_line(output.between(line.number - 1, line.number).lines())
    return line.text


def in_one_line(lines: Sequence[Line]) -> str:
    return " ".join(word for line in lines for word in line.text.split())
