"""What one run of a test suite found, whichever runner ran it."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, get_args

import msgspec

Outcome = Literal["passed", "failed", "skipped", "flaky", "xfailed", "xpassed", "disabled", "not_run"]
Way = Literal["assertion", "error", "crash", "timeout", "build", "collection", "missing", "unexpected-pass"]
NumericVerdict = Literal["tolerance", "nan-mismatch", "garbage", "wrong"]

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
UNTRIED = ("skipped", "disabled", "not_run")


class Bound(msgspec.Struct, frozen=True):
    """A looser tolerance. `error` is what was measured against `current`: absolute for atol, relative for rtol."""

    parameter: Literal["atol", "rtol"]
    current: float
    error: float
    proposed: float


class Numeric(msgspec.Struct, frozen=True):
    """Why a comparison of numbers failed. Only the verdict `tolerance` has a bound."""

    verdict: NumericVerdict
    explanation: str
    bound: Bound | None = None


class Result(msgspec.Struct, frozen=True, gc=False):
    """One test, or one Bazel target, over all its attempts in a run."""

    id: str
    outcome: Outcome
    time: float | None = None
    attempts: int = 1
    failed_attempts: int = 0
    way: Way | None = None
    message: str = ""
    numeric: Numeric | None = None
    lines: tuple[int, ...] = ()  # lines of the log that show the failure: 1-based, the most telling first
    cases: tuple["Result", ...] = ()  # from a runner inside this test, such as GoogleTest in a Bazel target
    partial: bool = False  # that runner stopped early, or failed in more than the failed `cases`
    cached: bool = False  # the runner replayed an earlier result


class Report(msgspec.Struct, frozen=True):
    """`runner` is "unknown" when no test run was found, and names joined by "+" when a log holds several kinds."""

    runner: str
    complete: bool
    tests: tuple[Result, ...] = ()
    unnamed: dict[Outcome, int] = {}  # tests that the runner counted and did not name, such as pytest's dots
    problems: tuple[str, ...] = ()  # why the run is incomplete, and failures that belong to no test
    directory: str | None = None  # the build folder, where CTest or Meson names it
    passed_alone: tuple[str, ...] = ()  # flaky tests that have passed only in a rerun without the others
    has_other_shards: bool = False  # the suite has more tests, which are for them
    console_ids: dict[str, str] = {}  # of the failed tests that the runner's command line knows by another name

    @property
    def counts(self) -> dict[Outcome, int]:
        named = Counter(test.outcome for test in self.tests)
        return {outcome: named[outcome] + self.unnamed.get(outcome, 0) for outcome in OUTCOMES}

    @property
    def failed(self) -> tuple[Result, ...]:
        return tuple(test for test in self.tests if test.outcome == "failed")

    @property
    def flaky(self) -> tuple[Result, ...]:
        return tuple(test for test in self.tests if test.outcome == "flaky")

    @property
    def tried(self) -> int:
        """How many tests really ran."""
        return sum(count for outcome, count in self.counts.items() if outcome not in UNTRIED)

    @property
    def size(self) -> int:
        """How many tests the runner came to."""
        return sum(count for outcome, count in self.counts.items() if outcome != "not_run")

    @property
    def is_whole(self) -> bool:
        """Whether it ran to its end, and `failed` is all that went wrong."""
        return self.complete and not self.problems and not self.unnamed.get("failed")

    @property
    def green(self) -> bool:
        return self.is_whole and not self.failed and self.tried > 0


class CommitOrigin(msgspec.Struct, frozen=True):
    """What git said of a run's commit."""

    ancestors: tuple[str, ...] = ()  # by first parents, the nearest first
    branch: str = ""
    committed: int = 0  # seconds since 1970
    subject: str = ""


def ends_as_if_failing_fast(tests: Sequence[Result]) -> bool:
    """After a failure, GoogleTest's fail-fast reports all the remaining tests as skipped, and gives no reason."""
    after = takewhile(lambda test: test.outcome != "failed", reversed(tests))
    enabled = [test for test in after if test.outcome != "disabled"]
    return bool(enabled) and all(test.outcome == "skipped" and not test.message for test in enabled)


def add_attempt(earlier: Result | None, later: Result) -> Result:
    """Join two attempts at one test. One that both passed and failed is flaky, and keeps its failure's details."""
    if earlier is None or earlier.outcome in UNTRIED:
        return later
    if later.outcome in UNTRIED:
        return earlier
    attempts = earlier.attempts + later.attempts
    failures = earlier.failed_attempts + later.failed_attempts
    shown = max(earlier, later, key=lambda result: (result.failed_attempts > 0, bool(result.message)))
    outcome: Outcome = "failed" if failures == attempts else "flaky" if failures else later.outcome
    time = earlier.time if later.time is None else later.time
    return msgspec.structs.replace(
        shown, outcome=outcome, attempts=attempts, failed_attempts=failures, time=time, cached=False
    )
