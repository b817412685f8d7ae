"""The logs that a page holds, since the files go with the CI machine."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from stoker.diagnose.text import without_escapes
from stoker.errors import StokerError
from stoker.schedule.record import RunRecord
from stoker.system.logs import LogSource

OF_A_FAILURE, OF_ANOTHER, OF_ALL = 2**20, 2**17, 2**23  # bytes
LEAST = 2**12


class LogPiece(NamedTuple):
    first_line: int
    text: str


class HeldLog(NamedTuple):
    pieces: list[LogPiece]  # the whole, or the start and the end
    lines: int

    @property
    def left_out(self) -> int:
        return self.lines - sum(piece.text.count("\n") + 1 for piece in self.pieces)


def held_logs(record: RunRecord) -> dict[str, HeldLog]:
    """Failures first. The logs share the room evenly, and what one leaves goes to those after it."""
    held, room = {}, OF_ALL
    for failed, most in ((True, OF_A_FAILURE), (False, OF_ANOTHER)):
        outcomes = record.outcomes.items()
        logs = [(task, each.log) for task, each in outcomes if each.log and (each.state == "failed") == failed]
        for position, (task, log) in enumerate(logs):
            share = min(most, max(room // (len(logs) - position), LEAST))
            with suppress(StokerError, OSError):
                if room >= share and (found := _ends(LogSource(log).blocks(), share)).lines:
                    held[task] = found
                    room -= sum(len(piece.text) for piece in found.pieces)
    return held


def _ends(blocks: Iterator[bytes], size: int) -> HeldLog:
    """Only whole lines, so that no secret is cut in two and so escapes its removal."""
    start, end, total, feeds = b"", b"", 0, 0
    for block in blocks:
        start += block[: max(size - len(start), 0)]
        end, total, feeds = (end + block)[-size:], total + len(block), feeds + block.count(b"\n")
    lines = feeds + bool(end and not end.endswith(b"\n"))
    if total <= size:
        return HeldLog([LogPiece(1, _text(start.removesuffix(b"\n")))], lines)
    start, end = start[: size // 4].rpartition(b"\n")[0], end[size // 4 :].removesuffix(b"\n").partition(b"\n")[2]
    pieces = [LogPiece(1, _text(start)), LogPiece(lines - end.count(b"\n"), _text(end))]
    return HeldLog([piece for piece in pieces if piece.text], lines)


def _text(data: bytes) -> str:
    data = without_escapes(data)
    if b"\r" in data:
        data = b"\n".join(line.rstrip(b"\r").rpartition(b"\r")[2] for line in data.split(b"\n"))
    return data.decode(errors="replace")
