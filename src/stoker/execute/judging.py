"""Judge the test commands of a build or a job: rerun what failed, apply the site's policy, and keep the history."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

from stoker.errors import StokerError
from stoker.execute.commands import CommandError
from stoker.execute.log import Log
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.results.judge import Judgement
    from stoker.results.model import Report

KEPT_NAMES = 200


class TestsFailedError(CommandError):
    def __init__(self, command: str, judgement: "Judgement") -> None:
        super().__init__(command, judgement.exit_status)
        if judgement.report.runner != "unknown":
            self.cause = f"the tests failed ({judgement.summary})"


class SuiteTally(Struct, frozen=True):
    """What is kept of one test command."""

    counts: dict[str, int]
    failed: list[str]
    excused: list[dict[str, str]]


class Examiner:
    def __init__(
        self,
        settings: Settings,
        *,
        project: str,
        revision: str,
        log: Log,
        warn: Callable[[str], None],
        compiler: str | None = None,
        facts: dict[str, str] | None = None,
    ) -> None:
        self.settings = settings
        self.project = project
        self.revision = revision
        self.log = log
        self.warn = warn
        self.compiler = compiler
        self.facts = facts or {}  # beside the machine's
        self.tallies: list[SuiteTally] = []

    def judge(
        self,
        command: str,
        run: Callable[[str], tuple[int, Path]],
        first_report: "Callable[[Report], Report] | None" = None,
    ) -> "Judgement":
        from stoker.results.judge import judge_tests
        from stoker.results.machine import machine_facts
        from stoker.results.policy import read_policy

        settings, facts = self.settings, machine_facts(self.compiler) | self.facts
        policy = read_policy(settings.test_policy) if settings.test_policy else None
        judgement = judge_tests(
            command, run, policy, facts, settings.test_reruns, project=self.project, first_report=first_report
        )
        failed = [] if judgement.passed else [test.id for test in judgement.failures[:KEPT_NAMES]]
        self.tallies.append(
            SuiteTally(to_builtins(judgement.report.counts), failed, list(to_builtins(judgement.excused)))
        )
        if any(judgement.report.counts.values()):
            self.log.line(f"== tests: {judgement.summary}")
            self._record(judgement, facts)
        for excused in judgement.excused:
            self.warn(f"{excused.status} test failure {excused.test}: {excused.reason}")
        return judgement

    def _record(self, judgement: "Judgement", facts: dict[str, str]) -> None:
        from stoker.results.history import record_report

        if history := self.settings.history:
            try:
                record_report(history, judgement.report, project=self.project, revision=self.revision, machine=facts)
            except (StokerError, OSError) as error:
                self.warn(f"the test results were not recorded: {error}")

    def summary(self) -> dict[str, Any] | None:
        """What outcomes and manifests keep. None if no result was recognised."""
        counts: Counter[str] = sum((Counter(tally.counts) for tally in self.tallies), Counter())
        if not counts:
            return None
        failed = [test for tally in self.tallies for test in tally.failed]
        excused = [entry for tally in self.tallies for entry in tally.excused]
        return {
            "project": self.project,
            "revision": self.revision,
            "counts": dict(counts),
            "failed": failed[:KEPT_NAMES],
            "excused": excused,
            "verdicts": self._verdicts({*failed[:KEPT_NAMES], *(entry["test"] for entry in excused)}),
        }

    def _verdicts(self, tests: set[str]) -> list[dict[str, Any]]:
        if not (tests and self.settings.history):
            return []
        from stoker.results.history import open_history
        from stoker.results.verdicts import history_verdicts

        try:
            with open_history(self.settings.history) as history:
                return [to_builtins(each) for each in history_verdicts(history, [self.project]) if each.id in tests]
        except (StokerError, OSError):
            return []  # recording has said why
