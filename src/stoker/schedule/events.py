"""What happens during a run, as data for the reports."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from stoker.errors import Fault, StokerError, in_words
from stoker.results.blame import FailedTest

State = Literal["passed", "cached", "failed", "cancelled", "skipped"]


class Outcome(Struct, frozen=True, omit_defaults=True):
    state: State
    cause: str = ""  # why it is not simply `passed`
    phase: str = ""
    log: str | None = None
    folder: str | None = None  # a build folder that was kept
    warnings: tuple[str, ...] = ()
    explanation: dict[str, Any] | None = None  # a diagnose Explanation; plain, so that no passing run imports that
    tests: dict[str, Any] | None = None
    failures: tuple[FailedTest, ...] = ()  # of a pipeline's job: the tests that failed an attempt
    started: float = 0.0  # seconds into the run
    seconds: float = 0.0
    reason: str = ""  # why a pipeline's job had to run
    saved: float = 0.0  # of a cached job: the seconds that it took when it ran
    fault: Fault | None = None
    exit_code: int | None = None  # of the command that failed
    stopped: bool = False  # it passed as far as it was to go, and installed nothing

    @classmethod
    def of(cls, error: Exception, phase: str = "", **more: Any) -> "Outcome":
        """The failure that an error stands for."""
        facts = {"fault": error.fault, "exit_code": error.exit_code} if isinstance(error, StokerError) else {}
        return cls("failed", phase=phase, **{"cause": in_words(error), **facts, **more})

    @property
    def shown_state(self) -> str:
        return "stopped" if self.stopped else self.state

    @property
    def ok(self) -> bool:
        return self.state in ("passed", "cached")


def skipped_for(need: str, outcome: Outcome) -> Outcome:
    if outcome.state == "skipped":
        return Outcome("skipped", outcome.cause)
    return Outcome("skipped", f"needs {need}, which {'failed' if outcome.state == 'failed' else 'did not finish'}")


class Started(Struct, frozen=True):
    task: str


class Activity(Struct, frozen=True):
    task: str
    text: str
    waiting: bool = False  # for something outside this run, which is worth a line of its own


class CoresChanged(Struct, frozen=True):
    held: dict[str, int]


class Finished(Struct, frozen=True):
    task: str
    outcome: Outcome


Event = Started | Activity | CoresChanged | Finished
Listener = Callable[[Event], None]
