"""What was decided about a test command."""

from typing import Any

import msgspec

from stoker.results.blame import FailedTest
from stoker.results.model import Report, Result
from stoker.results.policy import Acceptance

KEPT_FAILURES, KEPT_CHARACTERS = 1000, 4000


class Accepted(msgspec.Struct, frozen=True):
    test: Result
    entries: tuple[Acceptance, ...]


class Excused(msgspec.Struct, frozen=True):
    """A failure that did not fail the step, in the short form that summaries and manifests keep."""

    test: str
    status: str  # "flaky", "accepted" or "ignored"
    reason: str


class Judgement(msgspec.Struct, frozen=True):
    passed: bool
    report: Report  # with the attempts of the reruns
    exit_status: int  # of the first run
    accepted: tuple[Accepted, ...] = ()
    failures: tuple[Result, ...] = ()  # neither excused by a rerun nor accepted
    reasons: tuple[str, ...] = ()  # why the step fails, beyond `failures`
    polluted: tuple[str, ...] = ()  # those of the `failures` that passed alone

    @property
    def flaky(self) -> tuple[Result, ...]:
        unexcused = {test.id for test in self.failures}
        return tuple(test for test in self.report.flaky if test.id not in unexcused)

    @property
    def excused(self) -> tuple[Excused, ...]:
        flaky = [Excused(t.id, "flaky", _failed_attempts(t)) for t in self.flaky]
        accepted = [
            Excused(known.test.id, "accepted", "; ".join(map(_terms, known.entries))) for known in self.accepted
        ]
        ignored = [Excused(test.id, "ignored", "the command exited with 0") for test in self.failures if self.passed]
        return (*flaky, *accepted, *ignored)

    @property
    def failed_tests(self) -> tuple[FailedTest, ...]:
        """The failures, which are still to be blamed, and the flaky tests."""
        failures = (_as_failed(test, passes_alone=test.id in self.polluted) for test in self.failures[:KEPT_FAILURES])
        flaky = (
            _as_failed(test, blame="flaky", excused=True, evidence=f"It {_failed_attempts(test)} on this revision.")
            for test in self.flaky[:KEPT_FAILURES]
        )
        return (*failures, *flaky)

    @property
    def summary(self) -> str:
        """One line for a person."""
        counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in self.report.counts.items() if count)
        names = [test.id for test in self.failures[:5]] + ["..."] * (len(self.failures) > 5)
        parts = [counts + (f" ({len(self.accepted)} accepted)" if self.accepted else "")]
        parts += [f"failed: {', '.join(names)}" if names else "", *self.reasons]
        return "; ".join(filter(None, parts)) or "no test results were recognised"


def _terms(entry: Acceptance) -> str:
    return f"{entry.reason} ({entry.owner}{', ' if entry.owner else ''}until {entry.expires})"


def _failed_attempts(test: Result) -> str:
    return f"failed {test.failed_attempts} of {test.attempts} attempts"


def _as_failed(test: Result, **more: Any) -> FailedTest:
    return FailedTest(
        test.id,
        message=test.message[:KEPT_CHARACTERS],
        way=test.way,
        attempts=test.attempts,
        failed_attempts=test.failed_attempts,
        cases=tuple(case.id for case in test.cases if case.outcome == "failed"),
        **more,
    )
