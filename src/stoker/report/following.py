"""Follow a job's log while it grows: its last line, how many tests are through, and its text."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stoker.diagnose.text import visible, without_escapes

LONGEST_PIECE = 2**16  # of a line that has no end yet
MOST_AT_ONCE = 2**22  # bytes; the scheduler waits meanwhile
# One finished test each: of pytest -v and xdist, unittest -v and cargo, GoogleTest, Go, Meson, Automake and TAP.
ONE_TEST = re.compile(
    rb"(?m)^(?:\S+::.{1,500} (?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b|\[gw\d+\] \[ *\d+%\] "
    rb"|.{1,500} \.\.\. (?:ok|FAIL|ERROR|skipped|ignored)|\[ +(?:OK|FAILED|SKIPPED) +\] .{1,500} \(\d+ ms\)"
    rb"|--- (?:PASS|FAIL|SKIP): | *\d+/\d+ .{1,500} (?:OK|FAIL|SKIP|TIMEOUT) +[\d.]+s"
    rb"|X?(?:PASS|FAIL|SKIP): |(?:not )?ok \d)"
)
DOTS = re.compile(rb"(?m)^(?:\S+\.py )?([.FEsxX]+) *(?:\[ *\d+%\])?$")
OF_CTEST = re.compile(rb"(?m)^ *(\d{1,9})/\d+ Test +#\d+: ")
COMMAND = b"\n$ "


class LogFollower:
    def __init__(self, log: Path, on_line: Callable[[str], None] | None = None) -> None:
        self._log, self._on_line = log, on_line
        self._position = 0
        self._unended = b""
        self._last_line = b""
        self._tests = 0
        self._by_ctest = 0  # with it, the lines of the runners inside its tests do not count

    @property
    def last_line(self) -> str:
        return visible(without_escapes(self._unended)).strip() or visible(self._last_line).strip()

    @property
    def tests(self) -> int:
        """Of its latest command, as a rerun counts anew. A runner's exact report comes only at the end."""
        return self._by_ctest or self._tests + _count(without_escapes(self._unended))

    def catch_up(self) -> bool:
        """False if there was nothing new."""
        data = b""
        with suppress(OSError), self._log.open("rb") as file:
            file.seek(self._position)
            data = file.read(MOST_AT_ONCE)
        self._position += len(data)
        whole, end, self._unended = (self._unended + data).rpartition(b"\n")
        if end:
            self._take(whole)
        if len(self._unended) > LONGEST_PIECE:
            self._take(self._unended)
            self._unended = b""
        return bool(data)

    def finish(self) -> None:
        while self.catch_up():
            pass
        if self._unended:
            self._take(self._unended)

    def _take(self, lines: bytes) -> None:
        lines = without_escapes(lines)
        self._last_line = lines.rstrip().rpartition(b"\n")[2] or self._last_line
        if self._on_line:
            texts = (line.rstrip(b"\r").rpartition(b"\r")[2] for line in lines.split(b"\n"))
            self._on_line(b"\n".join(texts).decode(errors="replace"))
        _, command, latest = (b"\n" + lines).rpartition(COMMAND)
        if command:
            self._tests = self._by_ctest = 0
        self._tests += _count(latest.partition(b"\n")[2])
        self._by_ctest = max([self._by_ctest, *map(int, OF_CTEST.findall(latest))])


def _count(lines: bytes) -> int:
    return len(ONE_TEST.findall(lines)) + sum(map(len, DOTS.findall(lines)))
