"""Decide a test command: run it, rerun what failed, and apply the site's policy.

A test that passes alone has proved nothing: another test may break it, and its failure may have hidden others. So a
failure is flaky only if the whole command then passes, without the files that the first run left. The short run of
the failed tests only tells if that can be.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stoker.results.checkers import complaining_checker
from stoker.results.joining import merge_rerun, merge_whole_rerun, without_passes_alone
from stoker.results.judgement import Accepted, Judgement
from stoker.results.leftovers import NoFreshStartError
from stoker.results.model import Report, Result
from stoker.results.naming import with_reported_ids
from stoker.results.objections import SuiteRun, faults, gaps, only_seems_cut_short
from stoker.results.policy import Acceptance, Policy
from stoker.results.reading import read_log
from stoker.results.rerun import is_worth_repeating, keep_going_command, rerun_command, whole_rerun_command
from stoker.results.shell import parse_command
from stoker.results.signs import shows_only_passes

Shell = Callable[[str], tuple[int, Path]]
"""Gives a command's exit status and a file of its own with its output. All start in one folder and environment."""
Afresh = Callable[[], AbstractContextManager[None]]
"""Within it, the folder is without what the runs so far have left."""

_ONE_PROCESS_EACH = ("ctest", "meson", "bazel", "automake", "prove")
_TRUSTED_STATUS = {"tap", "prove", "cargo", "go"}  # other programs print such lines too, and `make -j` mixes them


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    reruns: int = 2
    rerun: str = ""  # a script that runs the tests which are its arguments
    policy: Policy = Policy()
    project: str = ""
    facts: Mapping[str, str] = {}
    today: date = msgspec.field(default_factory=date.today)
    # For a job: its shell stops at an error, it has no habit of `|| true` to honour, and it must run a test.
    strict: bool = False
    needs_results: bool = False  # the job names reports, so the word of an unknown runner will not do

    def entries_for(self, test: Result) -> list[Acceptance]:
        return self.policy.covering(test, self.project, self.facts)

    def accepts(self, test: Result) -> bool:
        return bool(entries := self.entries_for(test)) and all(entry.expires >= self.today for entry in entries)


def judge_tests(
    command: str,
    shell: Shell,
    terms: Terms,
    read: Callable[[Path], Report] = read_log,
    afresh: Afresh = nullcontext,
    alone: Shell | None = None,
) -> Judgement:
    """`read` gives the results of the latest run of the whole command, from the file with its output.

    `alone` is for the commands that name the failed tests, if `shell` chooses tests of its own.
    """
    hearing = _Hearing(command, shell, alone or shell, terms, read)
    first, parsed = hearing.latest, parse_command(command)
    if first.status == 0 and not (terms.strict or (parsed and parsed.main.piped and not parsed.after)):
        return _on_its_word(first)
    hearing.reach_later_folders()
    hearing.rerun(afresh)
    return hearing.judgement(first.status)


def _on_its_word(run: SuiteRun) -> Judgement:
    """The command has the last word, as in `make check || true`; but a test can end its runner with exit(0)."""
    tolerant = re.search(r"\|\||;", run.command) is not None or not _TRUSTED_STATUS.isdisjoint(
        run.report.runner.split("+")
    )
    cut = not (run.report.complete or tolerant or run.report.runner == "unknown" or only_seems_cut_short(run))
    return Judgement(not cut, run.report, 0, failures=run.report.failed, reasons=run.report.problems if cut else ())


class _Hearing:
    """The runs of one command. `latest` is the last of the whole command, and decides."""

    def __init__(self, command: str, shell: Shell, alone: Shell, terms: Terms, read: Callable[[Path], Report]) -> None:
        self.shell, self.alone, self.terms, self.read = shell, alone, terms, read
        self.passed_alone: set[str] = set()
        self.latest = self._run_whole(command)
        self.report = self.latest.report  # of all runs
        self.faults = self._find_faults(self.latest)

    def _run_whole(self, command: str) -> SuiteRun:
        status, output = self.shell(command)
        report = self.read(output)
        self.passed_alone.update(report.passed_alone)  # by the command's own retry, which proves no more than ours
        run = SuiteRun(command, status, output, without_passes_alone(report) if self.terms.strict else report)
        if self.terms.strict and not (status or run.report.complete) and only_seems_cut_short(run):
            return replace(run, report=replace(run.report, complete=True, problems=()))
        return run

    def _unaccepted(self, report: Report) -> list[Result]:
        return [test for test in report.failed if not self.terms.accepts(test)]

    def _find_faults(self, run: SuiteRun) -> list[str]:
        """To be asked before the next run, which overwrites the runner's own log."""
        failed, terms = run.report.failed, self.terms
        # Only a test with a process of its own can be what a sanitizer's report belongs to.
        is_known = run.report.runner in _ONE_PROCESS_EACH and all(
            terms.policy.naming(test.id, terms.project, terms.facts) for test in failed
        )
        checker = complaining_checker(run.output, run.report) if failed and not is_known else None
        return faults(run) + ([f"{checker} reported an error"] if checker else [])

    def reach_later_folders(self) -> None:
        """An accepted failure stops `make check` before the later folders, so run them all."""
        if self.faults or self.report.runner != "automake" or not self.report.failed or self._unaccepted(self.report):
            return
        whole = keep_going_command(self.latest.command)
        if whole is None:
            self.faults = ["`make check` stopped at the failure, and later tests may not have run"]
        elif not re.search(r" (?:-k|--keep-going)\b", self.latest.command):
            second = self._run_whole(whole)
            if second.report.runner != self.report.runner:
                self.faults = ["`make -k check` ran no tests"]
            else:
                self.report, self.faults = second.report, self._find_faults(second)

    def rerun(self, afresh: Afresh) -> None:
        hopeful: set[str] = set()
        for rounds_left in reversed(range(self.terms.reruns)):
            command, report = self.latest.command, self.latest.report
            suspects = self._unaccepted(report)
            hopeful.update(report.passed_alone)
            if self.faults or not is_worth_repeating(command, report, suspects, self.terms.rerun):
                return
            failing = self._failing_alone([test for test in suspects if test.id not in hopeful])
            hopeful = {test.id for test in suspects} - failing
            # If some keep failing, a last whole run still tells whether the others are flaky.
            if not self.faults and (not failing or (hopeful and not rounds_left)):
                try:
                    # Bazel gives each test a fresh folder, and its server must not lose its files.
                    with nullcontext() if report.runner == "bazel" else afresh():
                        self._repeat_whole()
                except NoFreshStartError as error:
                    self.faults = [f"no rerun can prove a test flaky, as {error}"]
                hopeful = set()

    def _failing_alone(self, tests: Sequence[Result]) -> set[str]:
        command = rerun_command(self.latest.command, self.latest.report, tests, self.terms.rerun)
        if command is None:
            return set()
        status, output = self.alone(command)
        report = with_reported_ids(read_log(output), self.latest.report.console_ids)
        if self.terms.rerun and status and not report.failed:  # it names no result, so its status must do
            report = replace(report, tests=tuple(replace(test, attempts=1, failed_attempts=1) for test in tests[:1]))
            self.report = merge_rerun(self.report, report) if len(tests) == 1 else self.report
            return {test.id for test in tests}
        if checker := complaining_checker(output, report):
            self.faults = [f"{checker} reported an error"]
        self.passed_alone.update(test.id for test in report.tests if test.outcome == "passed")
        self.report = merge_rerun(self.report, replace(report, tests=report.failed))
        return {test.id for test in report.failed} & {test.id for test in tests}

    def _repeat_whole(self) -> None:
        again = self._run_whole(whole_rerun_command(self.latest.command))
        parsed = parse_command(again.command)
        if again.report.runner == "unknown" and parsed and (shorter := parsed.without_preparation()):
            again = self._run_whole(shorter)  # a step such as `mkdir ../build` works only once
        if again.report.size < self.latest.report.size:
            self.faults = ["the rerun of the whole command ran fewer tests, or none"]
        else:
            self.latest, self.faults = again, self._find_faults(again)
            self.report = merge_whole_rerun(self.report, again.report)

    def judgement(self, exit_status: int) -> Judgement:
        terms, report = self.terms, self.report
        failing = {test.id for run in (report, self.latest.report) for test in self._unaccepted(run)}
        failures = tuple(test for test in report.tests if test.id in failing)
        accepted = [Accepted(test, tuple(terms.entries_for(test))) for test in report.failed if test.id not in failing]
        reasons = [*(self.faults or gaps(self.latest, errexit=terms.strict))]
        if terms.strict and report.runner != "unknown" and not (report.tried or report.has_other_shards):
            reasons.append("no test ran")
        elif terms.strict and report.runner == "unknown" and not (exit_status or self._passed_unread()):
            reasons.append(
                "no test results were recognised; name the job's JUnit files in `reports`, or leave out `tests`"
            )
        if polluted := [test.id for test in self.latest.report.failed if test.id in self.passed_alone & failing]:
            reasons.append(f"{polluted[0]} passes alone, but fails among the other tests, or in a fresh folder")
        reasons += [
            f"{entry.test} was accepted until {entry.expires} ({entry.place})"
            for test in failures
            for entry in terms.entries_for(test)
            if entry.expires < terms.today
        ]
        passed = not (failures or reasons)
        return Judgement(passed, report, exit_status, tuple(accepted), failures, tuple(reasons), tuple(polluted))

    def _passed_unread(self) -> bool:
        return not self.terms.needs_results and shows_only_passes(self.latest.output)
