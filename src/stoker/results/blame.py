"""A test that failed in a job, and whose fault that is."""

from typing import Literal

import msgspec

from stoker.results.model import Way

Blame = Literal["this-change", "already-failing", "flaky", "unknown"]


class FailedTest(msgspec.Struct, frozen=True):
    id: str
    blame: Blame = "unknown"
    evidence: str = ""  # whole sentences
    base: str | None = None  # the commit that it was held against
    after: str | None = None  # the test after which it fails, if it passes alone
    excused: bool = False  # a rerun passed, so it did not fail the job
    message: str = ""
    way: Way | None = None
    attempts: int = 1
    failed_attempts: int = 1
    passes_alone: bool = False
    cases: tuple[str, ...] = ()  # those that failed inside it, as in a GoogleTest program that CTest runs
