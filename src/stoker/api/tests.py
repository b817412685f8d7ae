"""Read test results, keep their history, judge it, and exchange it with other sites."""

import gc
import hashlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from stoker.errors import InputError, did_you_mean
from stoker.results.exchange import export_runs, read_runs
from stoker.results.history import History, open_history, record_report
from stoker.results.joining import combine
from stoker.results.model import Report
from stoker.results.redaction import without_secrets
from stoker.settings import Settings
from stoker.store.permissions import site_umask
from stoker.system.atomic import replacing
from stoker.system.logs import LogSource

if TYPE_CHECKING:
    from stoker.results.trends import Trends
    from stoker.results.verdicts import Verdict

RUNNERS = "Bazel, GoogleTest, pytest, unittest, CTest, Meson, Automake, cargo, Go, prove or TAP"
PIPELINE_HISTORY = Path(".stoker/history.db")


class RunLabels(NamedTuple):
    """What the history says of a run, beside its results."""

    revision: str
    project: str
    machine: Mapping[str, str]

    def check(self) -> None:
        if not self.revision.strip():
            raise InputError("the revision is empty", hint="give a commit or a version")
        for label in (self.revision, self.project, *self.machine, *self.machine.values()):
            if not label.isprintable():
                raise InputError(f"{label!r} holds characters that cannot be printed")


class HistoryFile:
    """The one that is named; else that of the settings, unless they have only the default and this folder has one."""

    def __init__(self, settings: Settings, named: str | None = None) -> None:
        self._settings = settings
        default = settings.prefix / "history.db"
        of_pipeline = settings.history == default and PIPELINE_HISTORY.exists()
        self.path = Path(named) if named else PIPELINE_HISTORY if of_pipeline else settings.history or default

    def record(self, report: Report, labels: RunLabels, run_id: str | None = None) -> bool:
        """False if a run with this id and these labels is there already."""
        with site_umask(self._settings):
            return record_report(self.path, report, run_id=run_id, **labels._asdict())

    def record_files(self, files: Sequence[str], labels: RunLabels, run: str | None) -> tuple[Report, bool]:
        """Their report, and whether it is new. `run` tells apart runs that print the same bytes."""
        report, digest = _read_files(files)
        return report, self.record(report, labels, f"{digest}:{run!a}")

    def verdicts(self, project: str | None, patterns: Sequence[str]) -> list["Verdict"]:
        from stoker.ci.inputs.ancestry import ancestry_of
        from stoker.results.verdicts import history_verdicts

        gc.disable()  # millions of small objects, and no cycles among them
        try:
            with open_history(self.path) as history:
                verdicts = history_verdicts(history, _projects(history, project), ancestry_of(Path.cwd()))
        finally:
            gc.enable()
        return [each for each in verdicts if any(text in each.id for text in patterns)] if patterns else verdicts

    def trends(self, project: str | None, commits: int) -> "Trends":
        from stoker.ci.inputs.ancestry import ancestry_of
        from stoker.results.trends import trends_of

        with open_history(self.path) as history:
            return trends_of(history, _projects(history, project), ancestry_of(Path.cwd()), commits)

    def export(self, target: Path | None, project: str | None, since: datetime | None) -> int:
        """To standard output if there is no `target`. Gives the number of runs."""
        import gzip

        start = int(since.timestamp() * 10**6) if since else 0
        with open_history(self.path) as history:
            projects = _projects(history, project)
            if target is None:
                return export_runs(history, projects, sys.stdout.buffer, start)
            if target.exists() and (target.samefile(self.path) or not target.is_file()):
                raise InputError("the export would replace the history, or what is no plain file", file=target)
            with (
                replacing(target) as file,
                gzip.GzipFile("", "wb", 6, file) if target.suffix == ".gz" else nullcontext(file) as packed,
            ):
                return export_runs(history, projects, cast(BinaryIO, packed), start)

    def add_exports(self, files: Sequence[str]) -> int:
        """All of them or none. Gives the number of new runs."""
        with site_umask(self._settings), open_history(self.path, create=True) as history:
            return sum(history.add(read_runs(LogSource(file))) for file in files)


def read_results(files: Sequence[str]) -> Report:
    """One report for all the files."""
    return without_secrets(_read_files(files)[0])


def _read_files(files: Sequence[str]) -> tuple[Report, str]:
    """Their report, and a digest of their content."""
    from stoker.results.reading import read_report

    reports: dict[str, Report] = {}
    for file in files:
        digest = hashlib.sha256()
        report = read_report(file, digest.update)
        if report.runner == "unknown":
            hint = f"give the output of {RUNNERS}, or JUnit XML; `stoker explain` reads any log"
            raise InputError("no test run was found", file=file, hint=hint)
        reports[digest.hexdigest()] = report
    return combine(list(reports.values())), ",".join(sorted(reports))


def _projects(history: History, chosen: str | None) -> list[str]:
    known = history.projects()
    if chosen is not None and chosen not in known:
        hint = did_you_mean(chosen, known) or f"it has {', '.join(map(repr, known[:10])) or 'none'}"
        raise InputError(f"the history has no project {chosen!r}", hint=hint)
    return known if chosen is None else [chosen]
