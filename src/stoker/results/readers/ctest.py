"""CTest's console output."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce

import msgspec

from stoker.results.model import Outcome, Report, Result, Way, add_attempt
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure

_RESULT = re.compile(
    r" *(?:(?P<index>\d{1,9})/(?P<total>\d{1,9}) +)?(?:Test|MemCheck) +#(?P<test>\d+): (?P<name>.*?) ?\.*"
    r"(?:   Passed(?= +\d|$)|(?:\*\*\*|(?<=\.\.)(?=[A-Z][\w +-]*\*\*\*Exception))(?P<status>.*))"
)
_START = re.compile(r" +Start +\d+: ")
_SUMMARY = re.compile(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})")
_LISTED = re.compile(r"\s+(\d+) - (.*) \(([A-Z][^()]*)\)(?:\s.*)?$")
_TIME = re.compile(r"(\d{1,9}\.\d{1,9}) sec$")
_WAYS: dict[str, Way] = {"Failed": "assertion", "Timeout": "timeout", "Not Run": "missing"}


class _CTestTry(msgspec.Struct):
    name: str
    status: str
    line: int
    time: float | None = None
    output: Output | None = None


class CTestReader(Reader):
    name = "ctest"
    start = rf"Test project \S|{_START.pattern}| *\d+/\d+ +Test +#\d+: |{_SUMMARY.pattern}"

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.attempts: defaultdict[str, list[_CTestTry]] = defaultdict(list)  # by test number
        self.verbose: defaultdict[str, Output] = defaultdict(Output)
        self.last: _CTestTry | None = None  # a failed test, whose output may follow
        self.directory: str | None = None
        self.index = self.total = 0
        self.summary: tuple[int, int] | None = None
        self.listing = self.only_listed = self.in_nested_ctest = False

    def holds(self, line: str, runner: str) -> bool:
        begins_anew = line.startswith("Test project") and self.last is None
        return self.summary is None and not begins_anew and not self.only_listed

    def feed(self, number: int, line: str) -> None:
        if self.summary is not None:
            self._listed(number, line)
        elif self.in_nested_ctest:
            self.in_nested_ctest = not line.startswith("Total Test time")
            self._output(number, line)
        elif (found := re.match(r"(\d+): (.*)", line)) and self.last is None:
            if not found[2].startswith(("Test command:", "Working Directory:", "Test timeout computed")):
                self.verbose[found[1]].add(number, found[2])
        elif "#" in line and (found := _RESULT.match(line)):
            self._ended(number, line, found)
        elif found := _SUMMARY.match(line):
            self.summary = int(found[1] or 0), int(found[2])
        elif line.startswith("No tests were found!!!"):
            self.summary = 0, 0
        elif line.startswith("Total Tests: ") and not self.attempts:
            self.only_listed = True  # by -N
        elif line.startswith("Test project "):
            self.in_nested_ctest = self.last is not None
            self.directory = self.directory or line.removeprefix("Test project ")
        elif _START.match(line):
            self.last = None
        else:
            self._output(number, line)

    def _output(self, number: int, line: str) -> None:
        if self.last and self.last.time is None and (timed := _TIME.search(line)):
            self.last.time = float(timed[1])  # the reason for a failure can hold a line break
        elif self.last and self.last.output:
            self.last.output.add(number, line)

    def _ended(self, number: int, line: str, found: re.Match[str]) -> None:
        timed = _TIME.search(line[-30:])
        status = _TIME.sub("", found["status"]).strip() if found["status"] else "Passed"
        status = status.removesuffix("***Exception:")  # it follows the name of a signal: "Subprocess aborted"
        attempt = _CTestTry(found["name"], status, number, float(timed[1]) if timed else None)
        streamed = self.verbose.pop(found["test"], None)
        attempt.output = None if status == "Passed" else streamed or Output()
        self.last = attempt if attempt.output and not streamed else None
        self.attempts[found["test"]].append(attempt)
        if found["total"]:
            self.index, self.total = max(self.index, int(found["index"])), int(found["total"])

    def _listed(self, number: int, line: str) -> None:
        if line.startswith("The following tests"):
            self.listing = True
        elif self.listing and (found := _LISTED.match(line)):
            if found[1] not in self.attempts:
                self.attempts[found[1]].append(_CTestTry(found[2], found[3], number))
        elif line:
            self.listing = False

    def _result(self, attempt: _CTestTry) -> Result:
        status = attempt.status
        if status == "Passed":
            return Result(attempt.name, "passed", attempt.time)
        if "Disabled" in status or status.startswith("Skipped"):
            return Result(attempt.name, "disabled" if "Disabled" in status else "skipped", attempt.time)
        lines = attempt.output.lines if attempt.output else []
        way: Way = next((way for word, way in _WAYS.items() if status.startswith(word)), "crash")
        inner = self.read_nested(lines)
        message = "" if any(line.strip() for _, line in lines) else status
        return failure(
            attempt.name, way, lines, status_lines=[attempt.line], message=message, time=attempt.time, inner=[inner]
        )

    def finish(self) -> Report | None:
        if self.only_listed or not (self.attempts or self.summary or self.directory):
            return None
        tests = tuple(reduce(add_attempt, map(self._result, attempts)) for attempts in self.attempts.values())
        complete = self.summary is not None and self.index >= self.total
        unnamed: dict[Outcome, int] = {}
        if self.summary and sum(test.outcome != "disabled" for test in tests) < self.summary[1]:
            failed, total = self.summary
            skipped = sum(test.outcome == "skipped" for test in tests)
            unnamed = beyond({"failed": failed, "passed": total - failed - skipped}, tests)
        if self.index < self.total:
            unnamed["not_run"] = self.total - self.index
        return Report(self.name, complete, tests, unnamed, cut_short("CTest", complete), self.directory)
