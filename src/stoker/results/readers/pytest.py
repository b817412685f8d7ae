"""pytest's console output at any verbosity, with xdist, rerunfailures, timeout and subtests."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from stoker.results.model import Report
from stoker.results.readers.base import Line, Output, Reader, cut_short
from stoker.results.readers.pytest_ids import split_node
from stoker.results.readers.pytest_tally import Block, PytestTally

_STATUS = r"PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN"
_SUBTEST = r"SUB(?:PASS|FAIL|SKIP|XFAIL)"
_COUNTER = re.compile(r" (?:\[ *(\d+)%\]|\[ *(\d+)/(\d+)\]|\d+\.\d+[um]?s)$")
_NODE = re.compile(r"[^\s:]*::\S")  # with --pyargs, the file can be missing
_VERBOSE = re.compile(
    rf"({_NODE.pattern}.*?)(?: <- \S+)? (?:[(\[].*[)\]] )??({_STATUS}|{_SUBTEST})(?:\w*[(\[].*| \(.*|ED)?$"
)
# Before a counter, output is captured, so that the line holds nothing but the id and its status.
_COUNTED = re.compile(rf"([^:]*::[^\s\[]+(?:\[.*?\])?)(?: <- \S+)? ({_STATUS})(?: \(.*\))?$")
_WORKER = re.compile(rf"\[gw\d+\](?: \[[ \d%/]+\]| [\d.]+[um]?s)? (?:[(\[].*[)\]] )?({_STATUS}|{_SUBTEST})(.*)")
_LATE_STATUS = re.compile(rf"({_STATUS})(?: \(.*\))?$")  # with -s or live logs, after the test's own output
_DOTS = re.compile(r"(?:(\S+\.\w+) )?([.FEsxXRu,y-]+)(?=$|Fatal Python|\+{5})")
_SUMMARY = re.compile(rf"(?:[(\[].*[)\]] )?({_STATUS}|{_SUBTEST})(?:\w*[(\[].*?[)\]]|ED)? (?![\[(])(\S.*)")
_COUNTS = (
    r"(?:\d+ [a-z][a-z ]*(?:, \d+ [a-z][a-z ]*)*|no tests ran) in \d+(?:\.\d+)?(?:s| seconds)(?: \([\d:a-z, ]+\))?"
)
_FOOTER = re.compile(
    rf"(?:=+ )?(?=\d+ (?:passed|failed|skipped|errors?|xfailed|xpassed|deselected|warnings?)[, ]|no tests ran)"
    rf"({_COUNTS})(?: =+)?$"
)
_HEADER = re.compile(r"=+ test session starts =+$")
_STOP = re.compile(  # tests print rows of exclamation marks too
    r"!+ (?=.*(?:Interrupt|stopping after|Exit: |session-timeout))(.*?) !+$"
    r"|(INTERNALERROR)>|=+ (xdist: .*crashed.*?) =+$"
)
_AFTER_COUNTS = ("!!!", "ERROR: file or directory not found", "ERROR: not found: ")
_TIMED = re.compile(rf"(?:\('(RERUN)', \{{'yellow': True\}}\)|({_STATUS})) \[\d+\.\d+s\]")  # as PyTorch has it
_SECTION = re.compile(
    r"(?:ERRORS|X?FAILURES|X?PASSES|RERUNS)$|warnings summary|\w+ test summary info$|slowest|tests coverage"
)
_NO_CONFTEST = "ImportError while loading conftest"
_TITLE = re.compile(r"=+ ([^=].*?) =+$")
_CRASH = re.compile(r"Fatal Python error: |\+{5} Timeout \+{5}")


class PytestReader(Reader):
    name = "pytest"
    start = (
        rf"{_HEADER.pattern}|=+ (?:FAILURES|ERRORS|short test summary info) =+$|{_FOOTER.pattern}"
        rf"|(?:\S+\.py )?[.FEsxXRu,y-]+ +\[ *\d+%\]$|\S+\.py::\S.* (?:{_STATUS})\b|\[gw\d+\] \[ *\d+%\] "
        rf"|[.FEsxXRu]*Fatal Python error: |{_NO_CONFTEST}"
    )

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        super().__init__(read_nested)
        self.tally = PytestTally()
        self.section = "progress"
        self.block: Block | None = None
        self.running: Line | None = None
        self.crash: Output | None = None
        self.stopped: str | None = None
        self.depth = 0  # of pytest sessions inside captured output
        self.counted = self.alarmed = False
        self.has_header = self.captured = self.reached_end = self.done = self.just_done = False

    def holds(self, line: str, runner: str) -> bool:
        if self.done:
            return False
        if _HEADER.match(line):
            return self.captured or (self.running is not None and self.crash is None)
        if runner == self.name or self.captured or self.block:
            return True
        return self.has_header or not (self.reached_end or self.crash)

    def feed(self, number: int, line: str) -> None:
        if self.done and self.just_done and line.startswith(_AFTER_COUNTS):
            self.stopped = line.strip("! ")
        self.just_done = not self.done
        if self.done or self._in_nested_session(line):
            return
        if "s]" in line:
            line = _TIMED.sub(r"\1\2", line)
        if line.endswith(("=", "s", ")")) and self._footer_or_title(line):
            return
        self.alarmed |= line.startswith("!!!")
        if found := _STOP.match(line):
            self.stopped, self.block, self.section = found[1] or found[2] or found[3], None, "stopped"
        elif self.section == "progress":
            self._progress(number, line)
        elif self.section.endswith("test summary info"):
            if found := _SUMMARY.match(line):
                self.tally.summarised(number, found[1], found[2], reruns=self.section.startswith("rerun"))
        elif self.section.startswith("slowest"):
            if found := re.match(r"(\d{1,9}\.\d{1,9})s (?:call|setup|teardown) +(\S.*)", line):
                self.tally.times[found[2]] += float(found[1])
        else:
            self._details(number, line)

    def _in_nested_session(self, line: str) -> bool:
        if line.startswith("=") and _HEADER.match(line):
            self.depth += self.has_header or self.captured
            self.has_header |= not self.depth
            return True
        if self.depth:
            self.depth -= _FOOTER.match(line) is not None
            return True
        return False

    def _footer_or_title(self, line: str) -> bool:
        if (found := _FOOTER.match(line)) and (line[0] == "=" or not self.has_header):
            counts = re.findall(r"(\d{1,12}) ([a-z]+)(?:,| in )", found[1])
            footer = Counter({word.removesuffix("s"): int(count) for count, word in counts})
            if footer["failed"] or footer["error"] or not (self.block and self.captured):  # else a failed test ran it
                self.tally.footer, self.done = footer, True
            return True
        if re.match(r"=+ .*tests? collected.* in [\d.]+s =+$", line):
            self.done, self.has_header = True, False  # --collect-only runs nothing
        found = _TITLE.match(line)
        if found and _SECTION.match(found[1]):
            self.section, self.block, self.captured, self.running = found[1], None, False, None
            return True
        return False

    def _details(self, number: int, line: str) -> None:
        may_begin = self.section in ("ERRORS", "FAILURES") and (len(line) >= 40 or not self.captured)
        if may_begin and (found := re.match(r"_+ (.*[^_ ].*?) _+$", line)):
            self.block, self.captured = Block(found[1], self.section == "ERRORS", number, Output()), False
            self.tally.add_block(self.block)
        elif re.match(r"-+ Captured \w+ \w+ -+$", line):
            self.captured = True
        elif re.match(r"FAIL Required test coverage|ERROR: Coverage failure", line):
            self.tally.problems.append(line)
        elif self.block and not self.captured and not line.startswith("[gw"):
            self.block.output.add(number, line)

    def _progress(self, number: int, line: str) -> None:
        if counter := _COUNTER.search(line, max(len(line) - 30, 0)) if line.endswith(("]", "s")) else None:
            self.counted |= bool(counter[1] or counter[2])
            self.reached_end |= counter[1] == "100" or (counter[2] is not None and counter[2] == counter[3])
            line = line[: counter.start()].rstrip()
        if self.crash is not None and not line.startswith("[gw"):
            self.crash.add(number, line)
        elif found := _WORKER.match(line):
            self.tally.ended(number, found[1], re.sub(r"^(?:\w*[(\[].*?[)\]]|ED)? ", "", found[2]))
            self.reached_end |= "[100%]" in line
            self.running = None
        elif counter and not self.running and (found := _COUNTED.match(line)):
            self.tally.ended(number, found[2], found[1])
        elif "::" in line and _NODE.match(line):
            self._named(number, line)
        elif self.running and (found := _LATE_STATUS.search(line)):
            self.tally.ended(number, found[1], self.running[1])
            self.running = None
        elif not self.running and (found := _DOTS.match(line)) and found[2].strip("-"):
            self.tally.dots.append((found[1] or "", found[2]))
        else:
            self._other(line)
        if self.crash is None and not counter and _CRASH.search(line):
            self.crash = Output()
            self.crash.add(number, line)

    def _named(self, number: int, line: str) -> None:
        if found := _VERBOSE.match(line):
            name, rest = split_node(found[1])
            if not rest or re.match(r"[(\[]", rest) or self.running is None:
                self.tally.ended(number, found[2], name)
                self.running = None
        elif self.running is None or ".py::" in line:
            name, rest = split_node(line)
            late = _LATE_STATUS.search(rest)
            self.running = None if late else (number, name)
            if late:
                self.tally.ended(number, late[1], name)

    def _other(self, line: str) -> None:
        if line.startswith("[gw") and "node down" in line:
            self.crash = None  # xdist replaces the worker, and reports the test itself
        elif line.startswith(_NO_CONFTEST):
            self.stopped, self.done = line, True
        elif line.startswith("rootdir: "):
            self.tally.root = line.removeprefix("rootdir: ").split(",")[0]
        elif found := re.search(r"collected (\d{1,12}) items?(?:.* (\d{1,12}) selected)?|\[(\d{1,12}) items?\]", line):
            self.tally.planned = int(found[2] or found[1] or found[3])

    def finish(self) -> Report | None:
        tally = self.tally
        crash = self.crash.lines if self.crash else []
        by_pytest = self.has_header or self.stopped or any("/_pytest/" in line for _, line in crash)
        if not (by_pytest or tally.footer is not None or tally.tests or tally.blocks or (tally.dots and not crash)):
            return None
        # -qq prints no last line of counts.
        ended = tally.footer is not None or (self.reached_end and not self.has_header and not crash)
        stopped_early = self.stopped and not (self.reached_end and "stopping after" in self.stopped)
        if not ended and not self.stopped and (self.running or crash):
            tally.crashed(self.running, crash)
        tests, unnamed = tally.results()
        missing = tally.planned - sum(test.way != "collection" for test in tests) - sum(unnamed.values())
        # A plugin stops a run in words of its own, and with -q xdist gives up on its workers in none.
        doubtful = self.alarmed or any("crashed while running" in test.message for test in tests)
        gave_up = doubtful and not self.reached_end and (self.counted or missing > 0)
        complete = ended and not stopped_early and not gave_up
        if missing > 0 and not complete:
            unnamed["not_run"] = missing
        problems = (f"pytest stopped: {self.stopped}",) if stopped_early else cut_short("pytest", complete)
        return Report(self.name, complete, tests, unnamed, (*problems, *tally.problems))
