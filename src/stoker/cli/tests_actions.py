"""What `stoker tests read`, `record`, `verdicts`, `export` and `import` do."""

import argparse
import gc
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast

import msgspec

from stoker.errors import InputError, did_you_mean
from stoker.report.tests import JSON_VERSION, report_json, report_text, verdicts_text
from stoker.results.history import History, open_history, record_report
from stoker.results.machine import machine_facts, parse_facts
from stoker.results.model import Report
from stoker.results.rates import counted

RUNNERS = "Bazel, GoogleTest, pytest, unittest, CTest, Meson or Automake"


def answer(arguments: argparse.Namespace, data: dict[str, object], text: str) -> None:
    if arguments.json:
        sys.stdout.buffer.write(msgspec.json.encode({"version": JSON_VERSION, **data}) + b"\n")
    else:
        print(text)


def history_path(arguments: argparse.Namespace) -> Path:
    if arguments.history:
        return Path(arguments.history)
    from stoker.config.choices import settings_from
    from stoker.config.standing import standing_choices

    settings = settings_from(standing_choices())
    of_pipeline = Path(".stoker/history.db")
    if of_pipeline.exists() and settings.history == settings.prefix / "history.db":
        return of_pipeline
    return settings.history or settings.prefix / "history.db"


def check_labels(arguments: argparse.Namespace) -> None:
    if not arguments.revision.strip():
        raise InputError("the revision is empty", hint="give a commit or a version")
    for label in (arguments.revision, arguments.project, *arguments.machine):
        if not label.isprintable():
            raise InputError(f"{label!r} holds characters that cannot be printed")


@contextmanager
def _regular_file(name: str) -> Iterator[str]:
    """Standard input and pipes can be read only once, so they are copied first."""
    if name != "-" and not Path(name).is_fifo():
        yield name
        return
    with tempfile.NamedTemporaryFile(prefix="stoker-input-") as copy:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as source:
            shutil.copyfileobj(source, copy)
        copy.flush()
        yield copy.name


def _read_files(names: list[str]) -> tuple[Report, str]:
    """One report for all the files, and a digest of their content."""
    from stoker.results.reading import combine, read_report

    reports: dict[str, Report] = {}
    for name in names:
        with _regular_file(name) as path:
            report = read_report(path)
            if report.runner == "unknown":
                hint = f"give the output of {RUNNERS}, or JUnit XML, uncompressed; `stoker explain` reads any log"
                raise InputError("no test run was found", file=name, hint=hint)
            with open(path, "rb") as file:
                reports[hashlib.file_digest(file, "sha256").hexdigest()] = report
    return combine(list(reports.values())) if len(reports) > 1 else report, ",".join(sorted(reports))


def _read(arguments: argparse.Namespace) -> None:
    report, _ = _read_files(arguments.files)
    answer(arguments, report_json(report), "" if arguments.json else report_text(report, everything=arguments.all))


def _record(arguments: argparse.Namespace) -> None:
    check_labels(arguments)
    facts = (machine_facts() if arguments.this_machine else {}) | parse_facts(arguments.machine)
    report, digest = _read_files(arguments.files)
    new = record_report(
        history_path(arguments),
        report,
        project=arguments.project,
        revision=arguments.revision,
        machine=facts,
        run_id=f"{digest}:{arguments.run!a}",
    )
    text = f"recorded {counted(len(report.tests), 'test')} on revision {arguments.revision}"
    if unnamed := sum(report.unnamed.values()):
        text += f"; {unnamed:,} more are not named (a verbose log or JUnit XML names them)"
    text += "" if report.complete else "; the run is incomplete"
    again = "this report is recorded already; if it is from another run, give that an id with --run"
    answer(arguments, {"recorded": new, "complete": report.complete, "counts": report.counts}, text if new else again)


def _projects(history: History, chosen: str | None) -> list[str]:
    known = history.projects()
    if chosen is not None and chosen not in known:
        hint = did_you_mean(chosen, known) or f"it has {', '.join(map(repr, known[:10])) or 'none'}"
        raise InputError(f"the history has no project {chosen!r}", hint=hint)
    return known if chosen is None else [chosen]


def _verdicts(arguments: argparse.Namespace) -> None:
    from stoker.results.verdicts import history_verdicts

    gc.disable()  # millions of small objects, and no cycles among them
    with open_history(history_path(arguments)) as history:
        verdicts = history_verdicts(history, _projects(history, arguments.project))
    gc.enable()
    if arguments.patterns:
        verdicts = [verdict for verdict in verdicts if any(text in verdict.id for text in arguments.patterns)]
    everything = arguments.all or bool(arguments.patterns)
    answer(arguments, {"verdicts": verdicts}, "" if arguments.json else verdicts_text(verdicts, everything=everything))


def _open(path: str, mode: str, *, zipped: bool) -> BinaryIO:
    import gzip

    return cast(BinaryIO, gzip.open(path, mode, compresslevel=6) if zipped else open(path, mode))


def _is_zipped(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _export(arguments: argparse.Namespace) -> None:
    from stoker.results.exchange import export_runs

    source, target = history_path(arguments), Path(arguments.file)
    with open_history(source) as history:
        projects = _projects(history, arguments.project)
        if arguments.file == "-":
            export_runs(history, projects, sys.stdout.buffer)
            return
        if target.exists() and (target.samefile(source) or not target.is_file()):
            raise InputError("the export would replace the history, or what is no plain file", file=target)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".stoker-") as folder:
            with _open(f"{folder}/{target.name}", "wb", zipped=target.suffix == ".gz") as file:
                count = export_runs(history, projects, file)
            os.replace(file.name, target)
    answer(arguments, {"runs": count}, f"exported {counted(count, 'run')} to {target}")


def _import(arguments: argparse.Namespace) -> None:
    import zlib

    from stoker.results.exchange import read_runs

    added = 0
    with open_history(history_path(arguments), create=True) as history:
        for name in arguments.files:
            try:
                with _regular_file(name) as path, _open(path, "rb", zipped=_is_zipped(path)) as file:
                    added += history.add(read_runs(file, name))
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", file=name) from None
    answer(arguments, {"runs": added}, f"imported {counted(added, 'new run')}")


ACTIONS = {"read": _read, "record": _record, "verdicts": _verdicts, "export": _export, "import": _import}
