"""One run of a job's command, and what is to be said of it."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from msgspec import to_builtins
from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.job.fresh_start import FreshStart
from stoker.ci.job.launch import Launch
from stoker.ci.job.products import Products
from stoker.ci.job.rescue import WriteLog
from stoker.ci.job.sitting import Sitting
from stoker.errors import StokerError
from stoker.execute.commands import CommandError
from stoker.execute.judging import Examiner, TestsFailedError
from stoker.execute.log import Log
from stoker.results.joining import with_report_files
from stoker.results.judgement import Judgement
from stoker.results.model import Report
from stoker.results.reading import read_report
from stoker.schedule.events import Outcome


class JobRun:
    def __init__(
        self,
        assignment: Assignment,
        log: Log,
        scratch: Path,
        products: Products,
        writes: WriteLog,
        facts: dict[str, str],
    ) -> None:
        self.assignment = assignment
        self.job = assignment.job
        self.log = log
        self.scratch = scratch
        self.products = products
        self.writes = writes
        self.warnings: list[str] = []
        self._judgement: Judgement | None = None
        self._sitting: Sitting | None = None
        self._old_reports: set[tuple[str, int]] = set()
        settings = assignment.settings
        reruns = settings.test_reruns if self.job.reruns is None else self.job.reruns
        self.examiner = Examiner(
            replace(settings, test_reruns=reruns if self.job.processes == 1 else 0),
            project=assignment.test_project,
            revision=assignment.revision,
            log=log,
            warn=self.warnings.append,
            facts=facts,
            strict=True,
            needs_results=bool(self.job.reports),
            job=self.job.name,
            origin=assignment.origin,
            policies=assignment.policies,
            rerun=self.job.rerun,
        )

    def run(self) -> Outcome:
        try:
            self._command(Launch(self.assignment, self.log, self.scratch))
        except CommandError as error:
            self.log.line(f"== failed: {error}")
            return self._outcome("failed", str(error), self._explanation())
        except (StokerError, OSError) as error:
            self.log.line(f"== failed: {error}")
            return self._outcome("failed", str(error))
        return self._outcome("passed")

    def _outcome(
        self, state: Literal["passed", "failed"], cause: str = "", explanation: dict[str, Any] | None = None
    ) -> Outcome:
        sitting, judgement = self._sitting, self._judgement
        share = sitting.share if sitting and judgement else None
        tests = self.examiner.summary(even_if_empty=share is not None)
        if tests and share:
            tests["shard"] = share
        if tests and judgement:
            tests |= {"runner": judgement.report.runner, "machine": self.examiner.machine}
            tests |= {} if judgement.passed else {"directory": judgement.report.directory}
            tests |= {"console_ids": ids} if (ids := judgement.report.console_ids) else {}
        failures = judgement.failed_tests if judgement else ()
        warnings = tuple(self.warnings)
        return Outcome(state, cause, warnings=warnings, explanation=explanation, tests=tests, failures=failures)

    def _command(self, launch: Launch) -> None:
        command = self.job.run
        if not self.job.tests:
            if status := launch(command)[0]:
                launch.log_exit(command, status)
                raise CommandError(command, status)
            return

        self._sitting = sitting = Sitting(self.assignment, launch, self._with_reports)

        def shell(command: str) -> tuple[int, Path]:
            self._old_reports = self._reports()
            return sitting.whole(command)

        afresh = (
            FreshStart(self.products, self.writes, self.scratch) if self.examiner.settings.test_reruns else nullcontext
        )
        self._judgement = judgement = self.examiner.judge(
            command, shell, afresh, lambda _: sitting.report, sitting.alone
        )
        if sitting.timed_out:
            is_read = judgement.report.runner != "unknown"
            raise StokerError(sitting.timed_out + f" ({judgement.summary})" * is_read)
        if not judgement.passed:
            launch.log_exit(command, judgement.exit_status or 1)
            raise TestsFailedError(command, judgement)

    def _reports(self) -> set[tuple[str, int]]:
        return {(path, (self.assignment.root / path).lstat().st_ctime_ns) for path in self.products.reports()}

    def _with_reports(self, console: Report) -> Report:
        """Only from the files that the latest command wrote."""
        files = [self.assignment.root / path for path, _ in sorted(self._reports() - self._old_reports)]
        return with_report_files(console, list(map(read_report, files)))

    def _explanation(self) -> dict[str, Any]:
        from stoker.diagnose.of_jobs import explain_job

        return dict(to_builtins(explain_job(self.log.path, self.assignment.settings.rules)))
