"""`go test`: plain, with -v or with -json. A test is PACKAGE.NAME, and its subtests are its cases."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from stoker.results.model import Outcome, Report, Result, Way, add_attempt
from stoker.results.readers.base import Line, Output, Reader, cut_short, failure

_BEGUN = re.compile(r"=== (RUN|CONT|NAME|PAUSE) +(\S+)$")
_ENDED = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \((\d{1,9}\.\d{1,9})(?:s| seconds)\)$")  # output may come before it
_PACKAGE = re.compile(r"(ok|FAIL|\?)(?:  +| *\t)(\S+)\s+(\d+\.\d+s|\(cached\)|\[(?:no test files|\w+ failed)\])(.*)")
_FATAL = re.compile(r"panic: |fatal error: |SIG[A-Z]+: ")
_FRAME = re.compile(r"\S*?\.((?:Test|Example|Fuzz)\w*)(?:\.func[\d.]+)?\(|\t\t(Test\w*)\S* \(\w+\)$")
_EVENT = r'\{"(?:Time":"[^"]+",")?Action":"'


class _GoEvent(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


class _PackageUnderTest:
    def __init__(self) -> None:
        self.ends: dict[str, list[tuple[int, str, float]]] = {}  # one for each of -count
        self.open: dict[str, int] = {}
        self.outputs: defaultdict[str, Output] = defaultdict(Output)  # of a test with its subtests
        self.current = ""
        self.fatal: Output | None = None
        self.verdict = self.rest = ""

    def feed(self, number: int, line: str) -> None:
        if self.fatal:
            self.fatal.add(number, line)
        elif found := _BEGUN.search(line) if "=== " in line else None:
            self.current = found[2]
            if found[1] == "PAUSE":
                self.open.pop(found[2], None)
            elif found[1] != "NAME":
                self.open[found[2]] = number
        elif found := _ENDED.search(line) if "--- " in line else None:
            self.current = found[2]
            self.open.pop(found[2], None)
            self.ends.setdefault(found[2], []).append((number, found[1], float(found[3])))
        elif line in ("PASS", "FAIL"):
            self.verdict = line
        elif _FATAL.match(line) and not self._goes_on_after_it(line):
            self.fatal = Output()
            self.fatal.add(number, line)
        else:
            self.outputs[self.current].add(number, line)

    def _goes_on_after_it(self, line: str) -> bool:
        """A test may print a panic that it has caught."""
        return bool(self.open) and not line.startswith("panic: test timed out")

    def _result(self, name: str, cases: list[Result]) -> Result:
        joined: Result | None = None
        for number, status, seconds in self.ends[name]:
            attempt = Result(name, "passed" if status == "PASS" else "skipped", seconds)
            if status == "FAIL":
                lines = self.outputs[name].lines
                message = "\n".join(line.strip() for _, line in lines[:20])
                inner = [Report("go", True, tuple(cases))]
                attempt = failure(
                    name, "assertion", lines, status_lines=[number], message=message, time=seconds, inner=inner
                )
            joined = add_attempt(joined, attempt)
        assert joined
        return joined

    def _culprit(self) -> Result | None:
        """The test that took the process with it."""
        names = [name for name in self.open if "/" not in name]
        lines = self.fatal.lines if self.fatal else self.outputs[self.current].lines if names else []
        lines = lines[next((index for index, (_, line) in enumerate(lines) if _FATAL.match(line)), 0) :]
        on_stack = [found[1] or found[2] for _, line in lines if (found := _FRAME.match(line))]
        name = next(iter([*(each for each in on_stack if each != "TestMain"), *reversed(names)]), None)
        if name is None:
            return None
        way: Way = "timeout" if lines and "test timed out" in lines[0][1] else "crash"
        return failure(name, way, lines[:5], message=lines[0][1] if lines else "ended without a result")

    def results(self) -> list[Result]:
        cases: defaultdict[str, list[Result]] = defaultdict(list)
        for name in self.ends:
            if "/" in name:
                cases[name.partition("/")[0]].append(self._result(name, []))
        tests = {name: self._result(name, cases[name]) for name in self.ends if "/" not in name}
        if not self.verdict and (culprit := self._culprit()):
            tests[culprit.id] = culprit
        return list(tests.values())


class GoReader(Reader):
    name = "go"
    start = rf"=== RUN +\S+$|.*--- FAIL: \S+ \(\d+\.\d+s\)$|{_PACKAGE.pattern}|{_EVENT}|panic: test timed out after "

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.running: defaultdict[str, _PackageUnderTest] = defaultdict(
            _PackageUnderTest
        )  # only -json tells them apart
        self.tests: list[Result] = []
        self.problems: list[str] = []
        self.packages = self.unnamed = 0
        self.complete = True

    def holds(self, line: str, runner: str) -> bool:
        return runner == self.name or any(package.open for package in self.running.values())

    def feed(self, number: int, line: str) -> None:
        if not (line.startswith("{") and re.match(_EVENT, line)):
            self._text("", number, line)
            return
        with suppress(ValueError, RecursionError):  # a very long line has lost its middle
            event = msgspec.json.decode(line, type=_GoEvent)
            package = self.running[event.package]
            *whole, rest = (package.rest + event.output).split("\n")
            package.rest = rest[-1000:]
            for text in whole:
                self._text(event.package, number, text)

    def _text(self, key: str, number: int, line: str) -> None:
        if not (found := _PACKAGE.match(line)):
            self.running[key].feed(number, line)
            return
        package, (status, name, how, more) = self.running.pop(key, _PackageUnderTest()), found.groups()
        self.packages += 1
        if how.endswith("failed]"):
            self.tests.append(failure(name, "build", [], status_lines=[number], message=how.strip("[]")))
        elif status != "?":
            package.verdict = package.verdict or ("PASS" if status == "ok" else "")
            tests = self._take(package, name, has_failed=status == "FAIL", cached=how == "(cached)")
            self.unnamed += status == "ok" and not tests and "[no tests to run]" not in more

    def _take(self, package: _PackageUnderTest, name: str, *, has_failed: bool, cached: bool = False) -> int:
        tests = package.results()
        self.tests += [replace(test, id=f"{name}.{test.id}".removeprefix("."), cached=cached) for test in tests]
        if not package.verdict:
            self.complete = False
            self.problems += [f"the tests of {name} were cut short"] if name else cut_short("go test", False)
        elif has_failed and not any(test.failed_attempts for test in tests):
            self.problems.append(f"{name or 'go test'} failed outside any test")
        return len(tests)

    def finish(self) -> Report | None:
        for name, package in self.running.items():
            if package.ends or package.open or (package.fatal and not self.packages):
                self._take(package, name, has_failed=package.verdict == "FAIL")  # a test program alone, or a cut log
        if not (self.tests or self.packages or self.problems):
            return None
        unnamed: dict[Outcome, int] = {"passed": self.unnamed} if self.unnamed else {}
        return Report(self.name, self.complete, tuple(self.tests), unnamed, tuple(self.problems))
