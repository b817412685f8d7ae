"""Judge the test commands of a build or a job: rerun what failed, apply the site's policy, and keep the history."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

from stoker.errors import StokerError
from stoker.execute.commands import CommandError
from stoker.execute.log import Log
from stoker.settings import Settings
from stoker.store.permissions import site_umask

if TYPE_CHECKING:
    from stoker.results.judge import Afresh, Shell
    from stoker.results.judgement import Judgement
    from stoker.results.model import CommitOrigin, Report

KEPT_NAMES = 200
Exemption = Callable[[Callable[[], None]], None]  # calls a function that may write where the commands may not


class TestsFailedError(CommandError):
    def __init__(self, command: str, judgement: "Judgement") -> None:
        super().__init__(command, judgement.exit_status)
        if judgement.report.runner != "unknown":
            self.cause = f"the tests failed ({judgement.summary})"
        elif not judgement.exit_status:
            self.cause = judgement.summary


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
        strict: bool = False,
        exempt: Exemption = operator.call,
        needs_results: bool = False,
        job: str = "",
        origin: "CommitOrigin | None" = None,
        policies: Sequence[Path] = (),
        rerun: str = "",
    ) -> None:
        self.settings = settings
        self.project = project
        self.revision = revision
        self.log = log
        self.warn = warn
        self.compiler = compiler
        self.facts = facts or {}  # beside the machine's
        self.strict = strict
        self.exempt = exempt
        self.needs_results = needs_results
        self.job, self.origin = job, origin
        self.policies = policies or ([settings.test_policy] if settings.test_policy else [])
        self.rerun = rerun
        self.tallies: list[SuiteTally] = []

    @cached_property
    def machine(self) -> dict[str, str]:
        from stoker.results.machine import machine_facts

        return machine_facts(self.compiler) | self.facts

    def judge(
        self,
        command: str,
        shell: "Shell",
        afresh: "Afresh",
        read: "Callable[[Path], Report] | None" = None,
        alone: "Shell | None" = None,
    ) -> "Judgement":
        """As `judge_tests`. What it gives holds no secret."""
        from stoker.results.judge import Terms, judge_tests
        from stoker.results.policy import read_policies
        from stoker.results.reading import read_log
        from stoker.results.redaction import judgement_without_secrets

        settings, facts = self.settings, self.machine
        terms = Terms(
            reruns=settings.test_reruns,
            rerun=self.rerun,
            policy=read_policies(self.policies),
            project=self.project,
            facts=facts,
            strict=self.strict,
            needs_results=self.needs_results,
        )
        judgement = judgement_without_secrets(judge_tests(command, shell, terms, read or read_log, afresh, alone))
        report = judgement.report
        failed = [] if judgement.passed else [test.id for test in judgement.failures[:KEPT_NAMES]]
        self.tallies.append(SuiteTally(to_builtins(report.counts), failed, list(to_builtins(judgement.excused))))
        if any(report.counts.values()):
            self.log.line(f"== tests: {judgement.summary}")
            self.exempt(lambda: self._record(report, facts))
        if judgement.passed and report.runner != "unknown" and not (report.tried or report.has_other_shards):
            self.warn("the test command ran no test")
        if judgement.passed and report.runner == "unknown" and self.strict:
            self.warn(
                "stoker cannot read this runner's results, so the history lacks them; name JUnit files in `reports`"
            )
        for excused in judgement.excused:
            self.warn(f"{excused.status} test failure {excused.test}: {excused.reason}")
        return judgement

    def _record(self, report: "Report", facts: dict[str, str]) -> None:
        from stoker.results.history import record_report

        if history := self.settings.history:
            try:
                with site_umask(self.settings):
                    record_report(
                        history,
                        report,
                        project=self.project,
                        revision=self.revision,
                        machine=facts,
                        job=self.job,
                        origin=self.origin,
                    )
            except (StokerError, OSError) as error:
                self.warn(f"the test results were not recorded: {error}")

    def summary(self, *, even_if_empty: bool = False) -> dict[str, Any] | None:
        """What outcomes and manifests keep. None if no result was recognised."""
        counts: Counter[str] = sum((Counter(tally.counts) for tally in self.tallies), Counter())
        if not (counts or even_if_empty):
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
