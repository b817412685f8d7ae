"""What all console readers share: their interface, a bounded store for output, and the making of a failure."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from stoker.results.model import Numeric, Outcome, Report, Result, Way, add_attempt, ends_as_if_failing_fast
from stoker.results.numeric import judge_numeric, worst

Line = tuple[int, str]
KEPT_LINES = 20_000  # of one test's output, at its start and again at its end
MAX_MESSAGE = 2_000
MAX_SHOWN_LINES = 10


class Reader(ABC):
    """Reads one run of one runner, line by line."""

    name: ClassVar[str]
    start: ClassVar[str]  # matches a line that can be the first of a run

    def __init__(self, read_nested: Callable[[Iterable[Line]], Report]) -> None:
        self.read_nested = read_nested

    @abstractmethod
    def holds(self, line: str, runner: str) -> bool:
        """Whether a line that could start a run of `runner` still belongs to this run."""

    @abstractmethod
    def feed(self, number: int, line: str) -> None: ...

    @abstractmethod
    def finish(self) -> Report | None:
        """None if the lines were no test run after all."""


class Output:
    """One test's output. The middle of a very long one is dropped."""

    def __init__(self) -> None:
        self.head: list[Line] = []
        self.tail: deque[Line] | None = None

    def add(self, number: int, line: str) -> None:
        if len(self.head) < KEPT_LINES:
            self.head.append((number, line))
            return
        if self.tail is None:
            self.tail = deque(maxlen=KEPT_LINES)
        self.tail.append((number, line))

    @property
    def lines(self) -> list[Line]:
        return [*self.head, *(self.tail or ())]


_TIMEOUT = re.compile(r"Test timed out|Failed: Timeout|\++ Timeout \++|Exceeded timeout of|TestTimedOutException")
_CRASH = re.compile(
    r"Segmentation fault|SEGFAULT|core dumped|Fatal Python error|SIG(?:SEGV|ABRT|BUS|ILL|FPE)|Illegal instruction"
    r"|crashed while running|terminate called|AddressSanitizer:|Subprocess (?:aborted|killed|terminated)|Bus error"
)
_TELLING = re.compile(r"^E  |^[\w.]{0,80}(?:Error|Exception)\b|: Failure$|Fatal Python error|Test timed out")


def way_in(text: str, otherwise: Way) -> Way:
    return "timeout" if _TIMEOUT.search(text) else "crash" if _CRASH.search(text) else otherwise


def way_of_exception(message: str) -> Way:
    """A Python test fails by assertion, or errs by any other exception."""
    if re.match(r"\[XPASS\(strict\)\]|Unexpected success", message):
        return "unexpected-pass"
    raised = re.match(r"(?:[\w.]*\.)?(\w*(?:Error|Exception|Exit|Warning|Interrupt|Iteration))\b", message)
    first_line = message.partition("\n")[0]
    if raised:
        return "assertion" if "Assertion" in raised[1] else "error"
    return way_in(first_line, "assertion") if not first_line.startswith("assert ") else "assertion"


def failure(
    test_id: str,
    way: Way,
    output: list[Line],
    *,
    status_lines: Iterable[int] = (),
    message: str = "",
    time: float | None = None,
    inner: Sequence[Report] = (),
) -> Result:
    """A failed test, explained by the failed cases of the runs inside it, or else by its output."""
    by_name: dict[str, Result] = {}
    for run in inner:
        by_name.update({case.id: add_attempt(by_name.get(case.id), case) for case in run.tests})
    cases = tuple(by_name.values())
    failed = [case for case in cases if case.outcome == "failed"]
    numeric: Numeric | None
    if failed:
        numeric = worst(case.numeric for case in failed)
        if numeric and numeric.verdict == "tolerance" and not all(case.numeric for case in failed):
            numeric = None  # a looser bound would not mend the other cases
        chief = next(case for case in [*(case for case in failed if case.numeric == numeric), *failed])
        way = way if way != "assertion" else next((c.way for c in failed if c.way in ("crash", "timeout")), way)
        message, shown = f"{chief.id}: {chief.message}", [*chief.lines, *(n for c in failed for n in c.lines[:1])]
    else:
        numeric = judge_numeric("\n".join(line for _, line in output) or message) if way != "crash" else None
        telling = _telling(output)
        message, shown = message or "\n".join(line for _, line in telling), [number for number, _ in telling]
    lines = tuple(dict.fromkeys([*shown[:MAX_SHOWN_LINES], *status_lines]))
    partial = any(run.tests and not run.is_whole for run in inner) or any(
        run.runner == "gtest" and ends_as_if_failing_fast(run.tests) for run in inner
    )
    return Result(test_id, "failed", time, 1, 1, way, message[:MAX_MESSAGE].strip(), numeric, lines, cases, partial)


def _telling(output: list[Line]) -> list[Line]:
    """From the first line that states an error; failing that, the last lines."""
    lines = [(number, line) for number, line in output if line.strip() not in ("", "E")]
    first = next((index for index, (_, line) in enumerate(lines) if _TELLING.search(line)), None)
    if first is None:
        return lines[-5:]
    if lines[first][1].startswith("E  "):
        return [(number, line) for number, line in lines[first:] if line.startswith("E  ")][:MAX_SHOWN_LINES]
    return lines[first : first + 5]


def beyond(counted: Mapping[Outcome, int], tests: Iterable[Result]) -> dict[Outcome, int]:
    """How many tests a runner's own totals hold beyond those that it named. Totals count a flaky test as passed."""
    rest = dict(counted)
    for test in tests:
        outcome: Outcome = "passed" if test.outcome == "flaky" else test.outcome
        rest[outcome] = rest.get(outcome, 0) - 1
    return {outcome: count for outcome, count in rest.items() if count > 0}


def cut_short(runner: str, complete: bool) -> tuple[str, ...]:
    return () if complete else (f"the {runner} run was cut short",)
