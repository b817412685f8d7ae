"""GoogleTest's console output."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from stoker.results.model import Outcome, Report, Result, add_attempt
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure, way_in

# Not anchored: a test's own output may lack its last newline.
_MARK = re.compile(r"\[( RUN      |       OK |  FAILED  |  SKIPPED | DISABLED |  PASSED  |==========)\] (.*)")
_ENDED = re.compile(r"([^\s,]+)(?:, where .*?)?(?: \((\d{1,12}) ms\))?$")
_TOTAL = re.compile(r"(\d{1,12}) tests?\b")
_TOTALS: dict[str, Outcome] = {"PASSED": "passed", "SKIPPED": "skipped", "FAILED": "failed"}


class GoogleTestReader(Reader):
    name = "gtest"
    start = (
        r"\[==========\] (?:Running )?\d+ tests? from|\[ RUN      \] |\[  FAILED  \] \S+.* \(\d+ ms\)$"
        r"|Repeating all tests \(iteration|Running main\(\) from |\S+:\d+: Failure$"
    )

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.tests: dict[str, Result] = {}
        self.running: Line | None = None
        self.lost: list[Result] = []  # tests that began and never ended
        self.output = Output()
        self.between = Output()  # printed outside any test, by a suite's set-up for one
        self.planned = self.disabled = 0
        self.totals: Counter[Outcome] = Counter()
        self.ran = 0
        self.in_summary = self.repeating = self.environment_failed = False

    def holds(self, line: str, runner: str) -> bool:
        if line.startswith("Repeating all tests"):
            return "(iteration 1)" not in line
        if line.startswith("[==========] Running"):
            return self.repeating
        return not self.in_summary and (runner == self.name or bool(self.planned or self.running))

    def feed(self, number: int, line: str) -> None:
        mark = _MARK.search(line) if "] " in line else None
        if mark is None:
            self._text(number, line)
        elif mark[1] == "==========":
            self._banner(mark[2])
        elif self.in_summary:
            self._summary(number, mark[1].strip(), mark[2])
        elif mark[1] == " RUN      ":
            self._abandon()
            self.running, self.output = (number, mark[2].strip()), Output()
        elif mark[1] == " DISABLED ":
            self.tests[mark[2]] = Result(mark[2], "disabled", attempts=0)
        elif (ended := _ENDED.match(mark[2])) and (self.running is None or self.running[1] == ended[1]):
            self._end(number, mark[1].strip(), ended[1], int(ended[2]) / 1000 if ended[2] else None)

    def _text(self, number: int, line: str) -> None:
        if line.startswith("Repeating all tests"):
            self.repeating, self.in_summary = True, False
        elif self.in_summary:
            if disabled := re.match(r"  YOU HAVE (\d{1,12}) DISABLED", line):
                self.disabled = int(disabled[1])
        elif self.running or not self.planned:
            self.output.add(number, line)
        elif not line.startswith("[----------]"):
            self.between.add(number, line)

    def _banner(self, text: str) -> None:
        count = _TOTAL.search(text)
        if text.startswith("Running"):
            self.planned, self.ran, self.repeating = int(count[1]) if count else 0, 0, False
        elif " ran." in text or text.endswith("test(s) run."):  # cmocka prints the same marks
            self._abandon()
            if count and self.planned in (0, int(count[1])):
                self.lost.clear()  # the program lived on, so only their last lines are missing
            self.in_summary = True
            self.totals.clear()

    def _summary(self, number: int, status: str, text: str) -> None:
        if (count := _TOTAL.match(text)) and status in _TOTALS:
            self.totals[_TOTALS[status]] = int(count[1])
            # A failure in a global environment's set-up or tear-down belongs to no test.
            self.environment_failed |= status == "FAILED" and count[1] == "0"
        elif status == "DISABLED" and count:
            self.disabled = int(count[1])
        elif suite := re.match(r"(\S+): SetUpTestSuite or TearDownTestSuite", text):
            name = f"{suite[1]}.SetUpTestSuite"
            self.tests[name] = failure(name, "error", self.between.lines, status_lines=[number])
            self.environment_failed = False
        elif status == "FAILED" and (listed := _ENDED.match(text)) and listed[1] not in self.tests:
            self.tests[listed[1]] = failure(listed[1], "assertion", [], status_lines=[number])

    def _end(self, number: int, status: str, name: str, time: float | None) -> None:
        if status == "FAILED":
            lines = self.output.lines
            threw = any("exception" in line and "thrown in" in line for _, line in lines)
            result = failure(name, "error" if threw else "assertion", lines, status_lines=[number], time=time)
        elif status == "SKIPPED":
            reason = [line for _, line in self.output.lines if line and not line.endswith(": Skipped")]
            result = Result(name, "skipped", time, message="".join(reason[-1:])[:200])
        else:
            result = Result(name, "passed", time)
        self.tests[name] = add_attempt(self.tests.get(name), result)
        self.running, self.output, self.ran = None, Output(), self.ran + 1

    def _abandon(self) -> None:
        """A test that began and never ended took its process with it."""
        if self.running:
            (number, name), lines = self.running, self.output.lines
            way = way_in("\n".join(line for _, line in lines[-50:]), "crash")
            crash = failure(name, way, lines, status_lines=[number], message="" if lines else "ended without a result")
            self.lost.append(crash)
            self.running, self.ran = None, self.ran + 1

    def finish(self) -> Report | None:
        self._abandon()
        for crash in self.lost:
            self.tests[crash.id] = add_attempt(self.tests.get(crash.id), crash)
        if not (self.tests or self.planned or self.in_summary):
            return None
        complete = self.in_summary and "passed" in self.totals and not self.lost
        tests = tuple(self.tests.values())
        unnamed = beyond({**self.totals, "disabled": self.disabled}, tests) if complete else {}
        # The totals are those of the last repetition, and count as passed what an environment kept from running.
        if self.planned and (not self.ran or any(test.attempts > 1 for test in tests)):
            unnamed = {outcome: count for outcome, count in unnamed.items() if outcome == "disabled"}
        if not self.in_summary and self.planned > self.ran:
            unnamed["not_run"] = self.planned - self.ran
        problems = ("GoogleTest's global set-up or tear-down failed",) if self.environment_failed else ()
        return Report(self.name, complete, tests, unnamed, cut_short("GoogleTest", complete) + problems)
