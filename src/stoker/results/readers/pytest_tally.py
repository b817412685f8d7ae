"""Join the places where pytest speaks of a test: progress, tracebacks, the short summary and the last line."""

import re
from collections import Counter, defaultdict, deque

import msgspec

from stoker.results.model import Outcome, Result, Way
from stoker.results.readers.base import Line, Output, failure, way_in, way_of_exception
from stoker.results.readers.pytest_ids import heading_of, split_node

_OUTCOMES: dict[str, Outcome] = {"PASSED": "passed", "SKIPPED": "skipped", "XFAIL": "xfailed", "XPASS": "xpassed"}
_LETTERS = {".": "passed", "F": "failed", "E": "error", "s": "skipped", "x": "xfailed", "X": "xpassed"}
_FAILING = ("FAILED", "ERROR", "SUBFAIL")
_PHASE = re.compile(r"ERROR (?:at (?:setup|teardown|call) of|collecting) ")


class Block(msgspec.Struct):
    """One traceback, under its heading."""

    heading: str
    is_error: bool
    line: int
    output: Output


class _Failing:
    """All that is known of a test that failed or was rerun."""

    def __init__(self) -> None:
        self.progress: Counter[str] = Counter()
        self.summary: Counter[str] = Counter()
        self.blocks: list[Block] = []
        self.lines: list[int] = []
        self.message = ""
        self.crash: list[Line] | None = None

    def count(self, status: str) -> int:
        return max(self.progress[status], self.summary[status])

    @property
    def reports(self) -> int:
        """How often pytest's last line counts this test as failed or as an error."""
        return max(sum(map(self.count, _FAILING)), len(self.blocks), self.crash is not None)


class PytestTally:
    def __init__(self) -> None:
        self.tests: dict[str, Outcome | None] = {}  # the last status other than a failure
        self.failing: defaultdict[str, _Failing] = defaultdict(_Failing)
        self.blocks: list[Block] = []
        self.headings: set[str] = set()
        self.dots: list[tuple[str, str]] = []  # (file, letters)
        self.times: defaultdict[str, float] = defaultdict(float)
        self.footer: Counter[str] | None = None
        self.problems: list[str] = []
        self.planned = 0
        self.root = ""

    def ended(self, number: int, status: str, node: str) -> None:
        if status in _OUTCOMES:
            self.tests[node] = _OUTCOMES[status]
        elif status in (*_FAILING, "RERUN"):
            self.tests.setdefault(node, None)
            known = self.failing[node]
            if status == "RERUN":
                known.progress = Counter(RERUN=known.progress["RERUN"])  # drop that attempt's failed subtests
            known.progress[status] += 1
            known.lines.append(number)

    def add_block(self, block: Block) -> None:
        self.blocks.append(block)
        self.headings.add(_PHASE.sub("", block.heading))

    def summarised(self, number: int, status: str, text: str, *, reruns: bool) -> None:
        node, rest = split_node(text, lambda node: node in self.tests or heading_of(node) in self.headings)
        if reruns != (status == "RERUN") or not re.search(r"::|\.\w+$|^[\w/.-]+$", node):
            return
        if status in _OUTCOMES:
            self.tests[node] = _OUTCOMES[status]
        elif status in (*_FAILING, "RERUN") and (not rest or rest.startswith("-")):
            self.tests.setdefault(node, None)
            known = self.failing[node]
            known.summary[status] += 1
            known.lines.append(number)
            if status != "ERROR" or not known.message:
                known.message = rest.removeprefix("- ")

    def crashed(self, running: Line | None, crash: list[Line]) -> None:
        """Blame the test that was running; without -v, only the stack dump names it."""
        node = running[1] if running else self._on_stack(crash)
        if node:
            self.tests.setdefault(node, None)
            self.failing[node].crash = crash
            self.failing[node].lines += [running[0]] if running else []

    def _on_stack(self, crash: list[Line]) -> str | None:
        frames = (re.match(r' +File "(.*)", line \d+,? in (test\w*)$', line) for _, line in crash)
        frame = next(filter(None, frames), None)
        return f"{frame[1].removeprefix(self.root + '/' if self.root else '')}::{frame[2]}" if frame else None

    def results(self) -> tuple[tuple[Result, ...], dict[Outcome, int]]:
        self._place_blocks()
        letters = "".join(letters for _, letters in self.dots)
        self._place_reruns(letters)
        tests = tuple(self._result(node, outcome) for node, outcome in self.tests.items())
        counts = self.footer or Counter(_LETTERS[letter] for letter in letters if letter in _LETTERS)
        named = Counter(self.tests.values())
        unnamed = {outcome: counts[outcome] - named[outcome] for outcome in _OUTCOMES.values()}
        unnamed["failed"] = counts["failed"] + counts["error"] - sum(known.reports for known in self.failing.values())
        for node, known in self.failing.items():
            # pytest also counts as passed a test that failed only in a subtest, in its teardown or before a rerun.
            passed_too = not known.count("FAILED") and not known.crash and self.tests[node] is None
            whole = [block for block in known.blocks if not re.search(r"teardown of | [(\[].*[)\]]$", block.heading)]
            late_error = any("teardown of" in block.heading for block in known.blocks)
            if passed_too and (not whole or known.count("SUBFAIL")) and (late_error or not known.count("ERROR")):
                unnamed["passed"] -= 1
        flaky = len(re.findall(r"R\.", letters)) - sum(test.outcome == "flaky" for test in tests)
        unnamed["flaky"] = min(max(flaky, 0), max(unnamed["passed"], 0))
        unnamed["passed"] -= unnamed["flaky"]
        return tests, {outcome: count for outcome, count in unnamed.items() if count > 0}

    def _place_reruns(self, letters: str) -> None:
        """Without -v, the Rs before each F are that failure's earlier attempts."""
        failed = [known for known in self.failing.values() if known.summary["FAILED"]]
        reruns = [len(run) for run, end in re.findall(r"(R*)([^R]?)", letters) if end == "F"]
        if len(failed) == len(reruns):
            for known, count in zip(failed, reruns, strict=True):
                known.progress["RERUN"] = count

    def _place_blocks(self) -> None:
        """Headings lack the file, so tests of one name take their tracebacks in order."""
        waiting: defaultdict[tuple[bool, str], deque[str]] = defaultdict(deque)
        for node, known in self.failing.items():
            for status in _FAILING:
                waiting[status == "ERROR", heading_of(node)].extend([node] * known.count(status))
        for block in self.blocks:
            heading = _PHASE.sub("", block.heading).removeprefix("[doctest] ")
            text = "\n".join(line for _, line in block.output.head[:5])
            queue = waiting[block.is_error, heading] or waiting[block.is_error, split_node(heading)[0]]
            if crashed := re.search(r"crashed while running '(.*)'", text):
                node = crashed[1]
            elif queue:
                node = queue.popleft()
            elif self._all_named():
                continue
            else:
                node = self._guess_node(block, split_node(heading)[0])
            self.tests.setdefault(node, None)
            self.failing[node].blocks.append(block)

    def _all_named(self) -> bool:
        counted = sum(known.count(status) for known in self.failing.values() for status in _FAILING)
        return self.footer is not None and counted >= self.footer["failed"] + self.footer["error"]

    def _guess_node(self, block: Block, heading: str) -> str:
        """With no short summary, the file comes from the traceback."""
        if "collecting" in block.heading:
            return heading
        name, bracket, parameters = heading.partition("[")
        files = [found[1] for _, line in block.output.lines if (found := re.match(r"(\S+\.py):\d+:", line))]
        failed_in = [file for file, letters in self.dots if file and re.search("[FEu]", letters)]
        file = next((file for file in files if file in failed_in or re.search(r"test_[^/]*$|_test\.py", file)), None)
        file = file or (failed_in[0] if len(set(failed_in)) == 1 else None)
        return (f"{file}::" if file else "") + name.replace(".", "::") + bracket + parameters

    def _result(self, node: str, outcome: Outcome | None) -> Result:
        time = self.times.get(node)
        known = self.failing.get(node)
        if known is None:
            return Result(node, outcome or "not_run", time)
        reruns = known.count("RERUN")
        if not known.reports:
            if outcome is None and self.footer is None:
                return Result(node, "failed", time, reruns, reruns, "assertion", lines=tuple(known.lines))
            return Result(node, "flaky", time, reruns + 1, reruns, "assertion", lines=tuple(known.lines))
        blocks = sorted(known.blocks, key=lambda block: block.is_error)
        lines = known.crash or [line for block in blocks for line in block.output.lines]
        message = _exception(blocks[0]) if blocks else known.message
        status_lines = [*known.lines[-1:], *(block.line for block in blocks[:1])]
        result = failure(node, _way(node, known, message), lines, status_lines=status_lines, message=message, time=time)
        return msgspec.structs.replace(result, attempts=reruns + 1, failed_attempts=reruns + 1)


def _exception(block: Block) -> str:
    """The last run of `E` lines: earlier ones are the causes in a chain."""
    found: list[str] = []
    previous = ""
    for _, line in block.output.lines:
        if line == "E" or line.startswith("E  "):
            found = found if previous == "E" or previous.startswith("E  ") else []
            found.append(line[1:].strip())
        previous = line
    rest = [line for _, line in block.output.lines if line.strip() and not line.startswith("---")]
    native = [index for index, line in enumerate(rest) if re.match(r"[\w.]*(?:Error|Exception)\b", line)]
    return "\n".join(found or rest[native[-1] if native else -3 :])


def _way(node: str, known: _Failing, message: str) -> Way:
    if known.crash is not None:
        return way_in("\n".join(line for _, line in known.crash), "crash")
    if known.count("ERROR") and not known.count("FAILED") and not known.count("SUBFAIL"):
        return way_in(message, "error") if "::" in node else "collection"
    return way_of_exception(message)
