"""`meson test`, and its testlog.txt."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import reduce

from stoker.results.model import Outcome, Report, Result, Way, add_attempt
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure

_STATUSES = "OK|FAIL|SKIP|TIMEOUT|ERROR|EXPECTEDFAIL|UNEXPECTEDPASS|INTERRUPT|IGNORED"
_RESULT = re.compile(rf" *(\d{{1,9}})/(\d{{1,9}}) (\S.*?)(?<! ) +({_STATUSES}) +(\d{{1,9}}\.\d{{1,9}}) ?s(?: +(.*))?$")
_RUNNING = re.compile(r" *(\d{1,9})/(\d{1,9}) \S.* RUNNING$")
_TOTAL = re.compile(
    r"(Ok|OK|Expected Fail|Fail|FAIL|Unexpected Pass|Skipped|SKIP|Ignored|Timeout|TIMEOUT): +(\d{1,9})$"
)
_LOG_FILE = "Log of Meson test suite run on"
_OUTCOMES: dict[str, Outcome] = {
    "OK": "passed",
    "SKIP": "skipped",
    "SKIPPED": "skipped",
    "IGNORED": "skipped",
    "EXPECTEDFAIL": "xfailed",
    "INTERRUPT": "not_run",
}
_WAYS: dict[str, Way] = {"TIMEOUT": "timeout", "UNEXPECTEDPASS": "unexpected-pass", "ERROR": "error"}


class MesonReader(Reader):
    name = "meson"
    start = rf"{_RESULT.pattern}|{_RUNNING.pattern}|{_LOG_FILE}|Ok: {{3,}}\d+$"

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.ended: dict[int, tuple[int, re.Match[str]]] = {}  # by the number before the slash
        self.outputs: defaultdict[int, Output] = defaultdict(Output)
        self.current = self.total = 0
        self.totals: Counter[Outcome] = Counter()
        self.directory: str | None = None
        self.in_summary = False

    def holds(self, line: str, runner: str) -> bool:
        return not self.totals

    def feed(self, number: int, line: str) -> None:
        if self.directory is not None:
            return
        if (found := _TOTAL.match(line)) and (self.totals or line.startswith(("Ok:   ", "OK:   "))):
            self.totals[_OUTCOMES.get(found[1].upper().replace(" ", ""), "failed")] += int(found[2])
        elif self.totals:
            if found := re.match(r"Full log written to (.*)/meson-logs/", line):
                self.directory = found[1]
        elif found := _RESULT.match(line) or _RUNNING.match(line) or re.match(r"=+ (\d{1,9})/(\d{1,9}) =+$", line):
            self.current, self.total = int(found[1]), int(found[2])
            if found.re is _RESULT:
                self.ended.setdefault(self.current, (number, found))
        elif line == "Summary of Failures:":
            self.in_summary = True
        elif not self.in_summary and not line.startswith((">>> ", "――", "▶", "-----", "=====", "command: ")):
            self.outputs[self.current].add(number, line)

    def _result(self, index: int) -> Result:
        number, found = self.ended[index]
        name, status, time, detail = found[3], found[4], float(found[5]), found[6] or ""
        if status in _OUTCOMES:
            return Result(name, _OUTCOMES[status], time)
        lines = self.outputs[index].lines
        way = _WAYS.get(status, "crash" if "signal" in detail else "assertion")
        message = "" if any(line.strip() for _, line in lines) else detail or status
        inner = self.read_nested(lines)
        return failure(name, way, lines, status_lines=[number], message=message, time=time, inner=[inner])

    def finish(self) -> Report | None:
        if not (self.total or len(self.totals) > 1):
            return None
        tests = tuple(map(self._result, self.ended))
        unnamed = beyond(self.totals, tests)
        finished = self.totals.total() or len(tests)
        by_name: defaultdict[str, list[Result]] = defaultdict(list)
        for test in tests:
            by_name[test.id].append(test)
        # --repeat multiplies the total and stops at a failure. Otherwise one name twice is two tests.
        rounds, rest = divmod(self.total, len(by_name) or 1)
        repeated = not rest and 1 < max(map(len, by_name.values()), default=0) <= rounds
        # A lone name does not show which, and one test's pass must not hide another's failure.
        if repeated and (len(by_name) > 1 or len({test.outcome for test in tests}) == 1):
            tests = tuple(reduce(add_attempt, attempts) for attempts in by_name.values())
        elif finished < self.total:
            unnamed["not_run"] = self.total - finished
        interrupted = "not_run" in unnamed or any(test.outcome == "not_run" for test in tests)
        complete = "failed" in self.totals and not interrupted
        return Report(self.name, complete, tests, unnamed, cut_short("Meson", complete), self.directory)
