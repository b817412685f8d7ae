"""What the reports read from a task's log. A log that is gone or damaged gives nothing: the run is still reported."""

from collections.abc import Iterator
from contextlib import suppress

from stoker.diagnose.model import Line, WarningGroup
from stoker.diagnose.text import Stretch, without_escapes
from stoker.diagnose.warnings import KEYS, Warnings
from stoker.errors import StokerError
from stoker.system.logs import LogSource

OWN_WARNINGS = (b"== warning: ", b"link audit: warning: ")  # the outcome holds these already


def _stretches(log: str | None) -> Iterator[Stretch]:
    first_line = 1
    with suppress(StokerError, OSError):
        for block in LogSource(log).blocks() if log else ():
            yield Stretch(first_line, block)
            first_line += block.count(b"\n")


def last_lines(log: str | None, count: int) -> list[Line]:
    """Blank lines are left out."""
    ends: list[Stretch] = []
    for stretch in _stretches(log):
        ends = [*ends[-1:], stretch]
    return [line for end in ends for line in end.last(10 * count).lines() if line.text][-count:]


def lines_from(log: str | None, first: int, count: int) -> Iterator[Line]:
    for stretch in _stretches(log):
        if stretch.first_line >= first + count:
            return
        if (part := stretch.between(first, first + count - 1)).data:
            yield from part.lines()


class WarningReader:
    """Finds warnings without the rules for failures, which would take longer to set up than most logs to read."""

    def __init__(self) -> None:
        from ahocorasick_rs import BytesAhoCorasick

        self._matcher = BytesAhoCorasick(KEYS)

    def read(self, log: str | None) -> tuple[WarningGroup, ...]:
        warnings = Warnings()
        for stretch in _stretches(log):
            data = without_escapes(stretch.data)
            ends = (end for _, _, end in self._matcher.find_matches_as_indexes(data))
            if starts := [end for end in ends if not data.endswith(OWN_WARNINGS, 0, end)]:
                warnings.add_block(data, stretch.first_line, starts)
        return warnings.groups()
