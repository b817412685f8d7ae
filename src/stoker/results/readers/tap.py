"""The Test Anything Protocol, up to version 14, as bats, Node.js and Perl print it. Subtests are a test's cases."""

import re
from collections.abc import Callable, Iterable
from textwrap import dedent

from stoker.results.model import Outcome, Report, Result
from stoker.results.readers.base import Line, Output, Reader, cut_short, failure

_VERSION = re.compile(r"TAP version \d+$")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: *#.*)?$")
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: +-)?(?: +(.*))?$")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo)\S*\s*(.*)", re.IGNORECASE)
_TIME_IN_NAME = re.compile(r"(?: #\s*time=| in )(\d{1,9}(?:\.\d{1,9})?)(ms|s|sec)$")
_DURATION = re.compile(r"  duration_ms: (\d{1,9}(?:\.\d{1,20})?)$")
_NO_MESSAGE = re.compile(r"\s*(?:---|\.\.\.|duration_ms: .*|# Looks like you .*|# Subtest.*)?$")


class _Point:
    def __init__(self, number: int, found: re.Match[str], position: int, subtests: Output) -> None:
        self.line, self.is_ok, self.subtests = number, not found[1], subtests
        self.diagnostics = Output()
        text = found[3] or ""
        self.directive = _DIRECTIVE.search(text)
        text = text[: self.directive.start()] if self.directive else text
        timed = _TIME_IN_NAME.search(text[-40:])
        self.seconds = float(timed[1]) / (1000 if timed[2] == "ms" else 1) if timed else None
        text = text.removesuffix(timed[0]) if timed else text
        self.name = re.sub(r"\\([#\\])", r"\1", text).strip() or f"test {found[2] or position}"


class TapReader(Reader):
    name = "tap"
    start = rf"{_VERSION.pattern}|{_PLAN.pattern}|(?:not )?ok (?:1(?: |$)|- )|# Subtest: "

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.points: list[_Point] = []
        self.subtests = Output()
        self.planned: int | None = None
        self.bailed_out = ""
        self.has_version = self.in_yaml = self.closed = False

    def holds(self, line: str, runner: str) -> bool:
        is_over = self.closed or (self.planned is not None and len(self.points) >= self.planned)
        if runner != self.name:
            return not is_over and runner != "prove" and (self.has_version or bool(self.planned and self.points))
        if _VERSION.match(line) or (self.planned is not None and _PLAN.match(line)):
            return False
        point = _POINT.match(line)
        return not (is_over and not line.startswith("#")) and not (point and point[2] == "1" and self.points)

    def feed(self, number: int, line: str) -> None:
        if self.closed:
            return
        if self.in_yaml and (line.startswith(" ") or not line):
            self._yaml(number, line)
            return
        self.in_yaml = line == "  ---" and bool(self.points)
        if found := _POINT.match(line):
            if found[2] or len(self.points) != self.planned:  # or else a script's own "ok" follows the run
                self.points.append(_Point(number, found, len(self.points) + 1, self.subtests))
                self.subtests = Output()
        elif found := _PLAN.match(line):
            self.planned, self.closed = int(found[1]), bool(self.points)
        elif line.lower().startswith("bail out!"):
            self.bailed_out, self.closed = line, True
        elif line.startswith("    "):
            self.subtests.add(number, line[4:])
        elif line.startswith("#") and self.points:
            self.points[-1].diagnostics.add(number, line)
        self.has_version |= _VERSION.match(line) is not None

    def _yaml(self, number: int, line: str) -> None:
        self.in_yaml = line != "  ..."
        self.points[-1].diagnostics.add(number, line)
        if found := _DURATION.match(line):
            self.points[-1].seconds = float(found[1]) / 1000

    def _result(self, point: _Point) -> Result:
        if point.directive and (point.is_ok or point.directive[1].lower() == "todo"):
            outcome: Outcome = "xpassed" if point.is_ok else "xfailed"
            outcome = "skipped" if point.directive[1].lower() == "skip" else outcome
            return Result(point.name, outcome, point.seconds, message=point.directive[2][:200])
        if point.is_ok:
            return Result(point.name, "passed", point.seconds)
        lines = [(number, line) for number, line in point.diagnostics.lines if not _NO_MESSAGE.match(line)]
        message = dedent("\n".join(line.removeprefix("#") for _, line in lines[:12]))
        inner = [self.read_nested(point.subtests.lines)]
        return failure(
            point.name, "assertion", lines, status_lines=[point.line], message=message, time=point.seconds, inner=inner
        )

    def finish(self) -> Report | None:
        is_declared = self.has_version or self.planned is not None or self.bailed_out
        if not is_declared and all(point.is_ok for point in self.points):
            return None  # any script may say "ok"
        missing = (self.planned or 0) - len(self.points)
        complete = self.planned is not None and missing <= 0 and not self.bailed_out
        problems = (self.bailed_out,) if self.bailed_out else cut_short("TAP", complete)
        if self.planned is not None and missing < 0:
            problems += (f"TAP planned {self.planned} tests, and ran {len(self.points)}",)
        unnamed: dict[Outcome, int] = {"not_run": missing} if missing > 0 else {}
        return Report(self.name, complete, tuple(map(self._result, self.points)), unnamed, problems)
