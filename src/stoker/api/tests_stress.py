"""Repeat a test command until its failure rate is known."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from stoker.errors import InputError
from stoker.results.model import Report, Result
from stoker.results.reading import read_log
from stoker.results.redaction import without_secrets
from stoker.results.stress import Stressed, stress
from stoker.system.logs import BLOCK_SIZE
from stoker.system.secrets import SecretFilter, Secrets


class StressTest:
    """After each run, `on_run` is given its report. A run that takes over `timeout` seconds has failed."""

    def __init__(self, command: list[str], timeout: float | None) -> None:
        self.command, self.timeout = command, timeout
        self.on_run: list[Callable[[Report], object]] = []
        self.failed_tests: Counter[str] = Counter()
        self.first_failure: Path | None = None  # its output
        self.runs = self.failed_runs = 0

    def run(self, *, margin: float, max_runs: int, max_seconds: float | None) -> Stressed:
        with tempfile.TemporaryDirectory(prefix="stoker-stress-") as folder:
            fails = partial(self._fails, Path(folder, "run.log"))
            return stress(fails, margin=margin, max_runs=max_runs, max_seconds=max_seconds)

    def _fails(self, log: Path) -> bool:
        status = _run(self.command, log, self.timeout)
        report = without_secrets(read_log(log))
        if report.complete and not report.tried and not self.runs:
            raise InputError("the command ran no test", hint="check the test's name, and that it is not skipped")
        if any(test.cached for test in report.tests):
            raise InputError("the runner replayed a cached result", hint="give Bazel --nocache_test_results")
        failed = status != 0 or bool(report.failed or report.flaky)
        self.failed_tests.update(test.id for test in report.tests if test.failed_attempts)
        self.runs, self.failed_runs = self.runs + 1, self.failed_runs + failed
        if failed and self.first_failure is None:
            self.first_failure = _kept_copy(log)
        if report.runner == "unknown":  # then the command itself is the test
            result = Result(shlex.join(self.command), "failed" if failed else "passed", failed_attempts=int(failed))
            report = Report("command", True, (result,))
        for listener in self.on_run:
            listener(report)
        return failed


def _kept_copy(log: Path) -> Path:
    with (
        log.open("rb") as raw,
        tempfile.NamedTemporaryFile(prefix="stoker-stress-", suffix=".log", delete=False) as copy,
    ):
        filtered = SecretFilter(Secrets(), copy.write)
        for block in iter(partial(raw.read, BLOCK_SIZE), b""):
            filtered.write(block)
        filtered.flush()
    return Path(copy.name)


def _run(command: list[str], log: Path, timeout: float | None) -> int | None:
    """The exit status, or None after a timeout. Whatever the command leaves running is ended."""
    with log.open("wb") as output:
        try:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0)
        except OSError as error:
            hint = "for shell syntax, write: -- sh -c 'COMMAND'"
            raise InputError(f"cannot run {command[0]!r}: {error.strerror}", hint=hint) from None
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
