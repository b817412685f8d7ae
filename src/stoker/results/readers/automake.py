"""Automake's `make check`, one folder at a time, and its test-suite.log."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from stoker.results.model import Outcome, Report, Result, Way
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure, way_in

_STATUS = re.compile(r"(PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): (\S.*)")
_TOTAL = re.compile(r"# (PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): +(\d{1,9})$")
_OPENING = re.compile(r"\S*make(?:\[\d+\]:)? .*check-TESTS$")
_LOG_TITLE = re.compile(r"   \S.*: \S*test-suite\.log$")
_SERIAL_SUMMARY = re.compile(r"(?:All )?(?:(\d{1,9}) of )?\d+ tests? (?:passed|failed|behaved as|did not behave as)")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "SKIP": "skipped", "XFAIL": "xfailed"}
_WAYS: dict[str, Way] = {"XPASS": "unexpected-pass", "ERROR": "error"}


class AutomakeReader(Reader):
    name = "automake"
    start = (
        rf"(?:PASS|FAIL|SKIP|XFAIL|XPASS): [^\s:]+(?: \d+(?: .*)?)?$|{_OPENING.pattern}|{_LOG_TITLE.pattern}"
        "|Testsuite summary for "
    )

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.statuses: list[tuple[int, str, str]] = []
        self.outputs: defaultdict[str, Output] = defaultdict(Output)
        self.output: Output | None = None
        self.totals: dict[str, int] = {}
        self.previous = ""
        self.opened = self.in_log = self.only_log = self.summarised = False

    def holds(self, line: str, runner: str) -> bool:
        if _LOG_TITLE.match(line) or line.startswith("Testsuite summary"):
            return not (self.summarised and (self.only_log or line[0] == "T"))
        if self.in_log:
            return not _OPENING.match(line)
        return not self.summarised and (self.opened or runner in (self.name, "tap"))

    def feed(self, number: int, line: str) -> None:
        previous, self.previous = self.previous, line
        if _LOG_TITLE.match(line):
            self.in_log, self.only_log = True, not self.statuses
        elif line.startswith("Testsuite summary for "):
            self.in_log, self.output, self.totals = False, None, {}
        elif (found := _TOTAL.match(line)) and not self.summarised and self.output is None:
            self.totals[found[1]] = int(found[2])
            self.summarised = found[1] == "ERROR" and (self.only_log or not self.in_log)
        elif self.in_log:
            self._logged(number, line, previous)
        elif not self.summarised:
            self._console(number, line, previous)

    def _console(self, number: int, line: str, previous: str) -> None:
        self.opened |= _OPENING.match(line) is not None
        if previous.startswith("===") and (serial := _SERIAL_SUMMARY.match(line)):
            self.summarised, self.totals = True, {"FAIL": int(serial[1] or 0)}
        found = _STATUS.match(line)
        # Tests and compilers print "ERROR: words" too; Automake follows it with a name, or a name and " - reason".
        if found and (found[1] != "ERROR" or re.match(r"\S+(?:$| - | \d)", found[2])):
            self.statuses.append((number, found[1], found[2]))

    def _logged(self, number: int, line: str, previous: str) -> None:
        if (found := _STATUS.match(previous)) and line == "=" * len(previous):
            self.output = self.outputs[found[2]]
            if self.only_log:
                self.statuses.append((number - 1, found[1], found[2]))
        elif self.output is not None and not line.startswith("====") and not _STATUS.match(line):
            self.output.add(number, line)

    def _result(self, number: int, status: str, name: str) -> Result:
        if status in _OUTCOMES:
            return Result(name, _OUTCOMES[status])
        script = name.split()[0]
        output = self.outputs.get(script) or self.outputs.get(script.rpartition(".")[0])  # the log drops ".test"
        lines = output.lines if output else []
        way = _WAYS.get(status) or way_in("\n".join(line for _, line in lines[-20:]), "assertion")
        return failure(name, way, lines, status_lines=[number], inner=[self.read_nested(lines)])

    def finish(self) -> Report | None:
        passed_one = any(status == "PASS" for _, status, _ in self.statuses)
        if not (self.summarised or passed_one or (self.opened and self.statuses)):
            return None
        tests = tuple(self._result(*status) for status in self.statuses)
        totals: Counter[Outcome] = Counter()
        for status, count in self.totals.items():
            totals[_OUTCOMES.get(status, "failed")] += count
        return Report(self.name, self.summarised, tests, beyond(totals, tests), cut_short("Automake", self.summarised))
