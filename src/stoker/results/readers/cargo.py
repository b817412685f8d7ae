"""`cargo test`, and any other program of Rust's test harness."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from stoker.results.model import Outcome, Report, Result
from stoker.results.readers.base import Line, Output, Reader, beyond, cut_short, failure

_OPENING = re.compile(r"running (\d{1,9}) tests?$")
_BEGUN = re.compile(r"test (\S.*?)(?: - should panic| - compile fail| - compile)? \.\.\.(?: (.*))?$")
_STATUS = re.compile(r"(ok|FAILED|ignored|bench:)(?:(?<=ignored), (.*)|(?<=:) .*| \(time.*\))?(?: <([\d.]{1,12})s>)?$")
_QUIET_FAILURE = re.compile(r"(\S.*) --- FAILED$")
_DOTS = re.compile(r"[.Fi]+$")
_BLOCK = re.compile(r"---- (.+) stdout ----$")
_TOTALS = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored")
_BUILT = r" +Finished .* target\(s\) in "
_DIED = "  process didn't exit successfully: "
_BACKTRACE = re.compile(r"stack backtrace:|note: run with `RUST_BACKTRACE")


class _TestProgram:
    """The library's tests, one file of integration tests, or the examples of the documentation."""

    def __init__(self, planned: int) -> None:
        self.planned = planned
        self.tests: dict[str, Result] = {}
        self.failed: dict[str, tuple[int, Output]] = {}
        self.blocks: dict[str, Output] = {}  # what the harness captured
        self.running: Line | None = None
        self.output = Output()
        self.totals: dict[Outcome, int] | None = None
        self.in_failures = self.in_list = False
        self.death = ""

    def feed(self, number: int, line: str) -> None:
        if self.totals is not None or self.death:
            return
        if found := _TOTALS.match(line):
            self.totals = {"passed": int(found[1]), "failed": int(found[2]), "skipped": int(found[3])}
        elif line in ("failures:", "successes:"):
            self.in_failures, self.in_list, self.running, self.output = True, line == "failures:", None, Output()
        elif self.in_failures:
            self._details(number, line)
        elif line.startswith(_DIED):
            self.death = line.rpartition("` ")[2].strip("()") or "it ended"
        elif found := _QUIET_FAILURE.match(line):
            self.failed[found[1]] = number, Output()
        else:
            self._progress(number, line)

    def _progress(self, number: int, line: str) -> None:
        if begun := _BEGUN.match(line):
            if self.running:  # its own output hid its status; if it failed, the list at the end says so
                self.tests[self.running[1]] = Result(self.running[1], "passed")
            self.running, self.output, line = (number, begun[1]), Output(), begun[2] or ""
        if not (self.running and (status := _STATUS.match(line))):
            self.output.add(number, line)
            return
        name, self.running = self.running[1], None
        seconds = float(status[3]) if re.fullmatch(r"\d+\.\d+", status[3] or "") else None
        self.tests[name] = Result(name, "skipped" if status[1] == "ignored" else "passed", seconds)
        if status[1] == "FAILED":
            self.failed[name], self.output = (number, self.output), Output()

    def _details(self, number: int, line: str) -> None:
        if found := _BLOCK.match(line):
            self.in_list, self.output = False, Output()
            self.blocks[found[1]] = self.output
        elif self.in_list and line.startswith("    "):
            self.failed.setdefault(line[4:], (number, Output()))
        else:
            self.output.add(number, line)

    def _failure(self, name: str, number: int, output: Output) -> Result:
        lines = self.blocks.get(name, output).lines
        start = next((index for index, (_, line) in enumerate(lines) if " panicked at " in line), 0)
        end = next((index for index, (_, line) in enumerate(lines) if index > start and _BACKTRACE.match(line)), None)
        told = lines[start:end]
        message = "\n".join(line for _, line in told[:20])
        return failure(name, "assertion", told, status_lines=[number], message=message)

    def report(self) -> Report:
        tests = self.tests | {name: self._failure(name, *each) for name, each in self.failed.items()}
        if self.totals is not None:
            return Report("cargo", True, tuple(tests.values()), beyond(self.totals, tests.values()))
        if self.running:
            (number, name), lines = self.running, self.output.lines
            tests[name] = failure(name, "crash", lines, status_lines=[number], message=self.death)
        unnamed: dict[Outcome, int] = {"not_run": left} if (left := self.planned - len(tests)) > 0 else {}
        died = (f"a test program of cargo died ({self.death})",) if self.death else ()
        return Report("cargo", False, tuple(tests.values()), unnamed, died or cut_short("cargo", False))


class CargoReader(Reader):
    """One run holds all the programs, so that a pass in one is never taken for a rerun of its namesake in another."""

    name = "cargo"
    start = rf"{_OPENING.pattern}|{_BUILT}"

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.programs: list[_TestProgram] = []
        self.problems: list[str] = []

    def holds(self, line: str, runner: str) -> bool:
        last = self.programs[-1] if self.programs else None
        if last is None or last.totals is not None or last.death:
            return _OPENING.match(line) is not None
        has_begun = last.tests or last.running or last.failed or last.in_failures
        return bool(has_begun or _DOTS.match(line) or _OPENING.match(line))

    def feed(self, number: int, line: str) -> None:
        last = self.programs[-1] if self.programs else None
        if (found := _OPENING.match(line)) and not (last and last.in_failures and last.totals is None):
            self.programs.append(_TestProgram(int(found[1])))
        elif last and last.totals is not None and line.startswith(_DIED):
            if not (last.totals["failed"] and line.endswith(": 101)")):
                self.problems.append(f"a test program of cargo failed outside any test {line.rpartition('` ')[2]}")
        elif last:
            last.feed(number, line)

    def finish(self) -> Report | None:
        if not any(each.tests or each.running or each.failed or each.totals or each.death for each in self.programs):
            return None  # a script may well print "running 3 tests"
        reports = [program.report() for program in self.programs]
        return Report(
            self.name,
            all(report.complete for report in reports),
            tuple(test for report in reports for test in report.tests),
            dict(sum((Counter(report.unnamed) for report in reports), Counter())),
            tuple(dict.fromkeys([*(each for report in reports for each in report.problems), *self.problems])),
        )
