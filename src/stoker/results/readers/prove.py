"""Perl's harness for TAP, behind `prove` and a Perl package's `make test`. The unit is the file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from stoker.results.model import Report, Result, Way
from stoker.results.readers.base import MAX_MESSAGE, Line, Output, Reader, beyond, cut_short, failure

_FILE = re.compile(r"(\S+) \.{2,}(?: (.*))?$")
_OK = re.compile(r"ok(?: +(\d{1,9}) ms\b.*)?$")
_BAD = re.compile(r"Dubious, test returned |Failed \d+/\d+ subtests|No subtests run|All \d+ subtests passed")
_LISTED = re.compile(r"(\S+) +\(Wstat: (\d{1,9})(.*) Tests: \d+ Failed: (\d{1,9})\)$")
_FOOTER = re.compile(r"Files=(\d{1,9}), Tests=\d+, ")


class ProveReader(Reader):
    name = "prove"
    start = rf"\S+\.(?:t|tap|bats) \.{{2,}}(?: |$)|\S*/\S+ \.{{2,}} ok$|Test Summary Report$|{_FOOTER.pattern}"

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.ended: dict[str, Result] = {}
        self.failed: dict[str, tuple[Way, int]] = {}
        self.outputs: defaultdict[str, Output] = defaultdict(Output)
        self.ahead = Output()  # a file's standard error comes before its name
        self.running = self.listed = self.verdict = ""
        self.files: int | None = None

    def holds(self, line: str, runner: str) -> bool:
        return not self.verdict and (runner in (self.name, "tap") or bool(self.running))

    def feed(self, number: int, line: str) -> None:
        if self.verdict:
            return
        if found := _FOOTER.match(line):
            self.files, self.running = int(found[1]), ""
        elif self.files is not None:
            self.verdict = line if line.startswith("Result: ") else ""
        elif found := _LISTED.match(line):
            self.listed = found[1]
            if int(found[2]) or int(found[4]):
                self.failed[found[1]] = "crash" if int(found[2]) & 127 else "assertion", number
        elif self.listed:
            self.outputs[self.listed].add(number, line)
            if line.startswith("  Parse errors: "):
                self.failed.setdefault(self.listed, ("error", number))
        elif (found := _FILE.match(line)) and re.search(r"[./]", found[1]):
            self.running, self.outputs[found[1]], self.ahead = found[1], self.ahead, Output()
            self._progress(number, found[2] or "")
        else:
            self._progress(number, line)

    def _progress(self, number: int, line: str) -> None:
        name = self.running
        if not name:
            if line.lstrip().startswith("#") or self.ahead.head:
                self.ahead.add(number, line)
        elif found := _OK.match(line):
            self.ended[name], self.running = Result(name, "passed", int(found[1]) / 1000 if found[1] else None), ""
            del self.outputs[name]
        elif line.startswith("skipped: "):
            self.ended[name], self.running = Result(name, "skipped", message=line[9:209]), ""
        elif _BAD.match(line):
            self.failed[name], self.ended[name], self.running = ("assertion", number), Result(name, "failed"), ""
        else:
            self.outputs[name].add(number, line)

    def _failure(self, name: str, way: Way, number: int) -> Result:
        lines = [each for each in self.outputs[name].lines if each[1]]
        told = [line.strip() for _, line in lines if re.match(r" *#(?! Subtest)|  [A-Z]", line)]
        inner = [self.read_nested(lines)]
        result = failure(name, way, lines, status_lines=[number], inner=inner)
        return replace(result, message="\n".join(told[:12])[:MAX_MESSAGE] or result.message)

    def finish(self) -> Report | None:
        if self.files is None and not any(name.endswith(".t") for name in (*self.ended, self.running)):
            return None
        if self.running:
            self.failed[self.running] = "crash", self.outputs[self.running].lines[-1][0]
        tests = self.ended | {name: self._failure(name, *each) for name, each in self.failed.items()}
        problems = cut_short("prove", bool(self.verdict))
        if self.verdict == "Result: FAIL" and not self.failed:
            problems += ("prove failed, and names no file",)
        others = sum(test.outcome != "passed" for test in tests.values())
        unnamed = beyond({"passed": (self.files or 0) - others}, tests.values())
        return Report(self.name, bool(self.verdict), tuple(tests.values()), unnamed, problems)
