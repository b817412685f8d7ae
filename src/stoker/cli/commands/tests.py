"""Read test results, keep their history, and say which failures matter.

examples:
  stoker tests read build.log
  stoker tests record junit.xml --revision 2.7.1 --machine cpu=zen2 --machine gpu=none
  stoker tests verdicts
  stoker tests report --html tests.html
  stoker tests export site-a.jsonl.gz
  stoker tests import site-b.jsonl.gz
  stoker tests stress -- pytest tests/test_ops.py::test_reduce
  stoker tests bisect tests/test_ops.py::test_reduce --good v2.7.0
  stoker tests quarantine tests/test_ops.py::test_reduce --owner solvers --reason "races on the cache"
"""

import argparse
import signal
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from stoker.cli import quarantine
from stoker.cli.options import add_settings
from stoker.cli.pipeline_options import SETTINGS, pipeline_settings
from stoker.errors import InputError

if TYPE_CHECKING:
    from stoker.api.tests import HistoryFile, RunLabels

TAKES_COMMAND = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str, *, history: bool = True) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print JSON")
        if history:
            sub.add_argument(
                "--history", metavar="DB", help="the history (default: this folder's pipeline's, else the prefix's)"
            )
        return sub

    read = action("read", "show the results in a log or in JUnit XML", history=False)
    record = action("record", "add one run to the history")
    verdicts = action("verdicts", "say of each test whether it is stable, flaky, machine-specific, regressed or broken")
    report = action("report", "show commits by jobs, the flakiest and the slowest tests, and those that got slower")
    report.add_argument("--html", type=Path, metavar="FILE", help="also write it as one self-contained page")
    report.add_argument("--commits", type=_positive(int), default=30, metavar="N", help="the latest N commits (30)")
    export = action("export", "write the history for another site")
    imports = action("import", "add other sites' exports to the history")
    stress = action(
        "stress", "repeat the command after -- until its failure rate is known; --revision records the runs"
    )

    _bisect_arguments(action("bisect", "find the commit that broke a test of this folder's pipeline", history=False))

    quarantine.add_quarantine_arguments(action("quarantine", "let tests fail for a while, list them, or release them"))
    quarantine.add_times_arguments(action("times", "write the file of test times that balances the pipeline's shards"))

    for sub in (read, record):
        sub.add_argument("files", nargs="+", metavar="FILE", help="a log or XML; several make one run; - is stdin")
    for sub in (read, verdicts):
        sub.add_argument("--all", action="store_true", help="list every test")
    for sub in (record, stress):
        sub.add_argument("--revision", required=sub is record, help="what was tested: a commit or a version")
        sub.add_argument("--project", default="", help="keeps apart the tests and revisions of different software")
        sub.add_argument("--machine", action="append", default=[], metavar="KEY=VALUE", help="one fact; repeatable")
    record.add_argument("--this-machine", action="store_true", help="add this machine's CPU, GPU and compiler")
    record.add_argument("--run", metavar="ID", help="tells apart runs whose reports are the same, byte for byte")
    for sub in (verdicts, report, export):
        sub.add_argument("--project", help="only this project")
    verdicts.add_argument("patterns", nargs="*", metavar="TEXT", help="only tests whose name holds one of these")
    export.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="gzipped if it ends in .gz; default: stdout"
    )
    export.add_argument("--since", type=iso_time, metavar="TIME", help="only runs from then on, as in 2030-06-30T12:00")
    imports.add_argument("files", nargs="+", metavar="FILE", help="an export; - is stdin")
    stress.add_argument("--margin", type=_positive(float), default=2.0, help="know the rate to +- this many %% (2)")
    stress.add_argument("--max-runs", type=_positive(int), default=1000, metavar="N", help="stop after N runs (1000)")
    stress.add_argument("--max-time", type=_positive(float), metavar="SECONDS", help="start no run after this long")
    stress.add_argument("--timeout", type=_positive(float), metavar="SECONDS", help="a longer run is a failure")


def _bisect_arguments(bisect: argparse.ArgumentParser) -> None:
    bisect.add_argument("test", metavar="ID", help="the test, as `ci run` names it")
    bisect.add_argument("file", nargs="?", metavar="FILE", help="the pipeline (default: stoker.toml)")
    bisect.add_argument("--good", required=True, metavar="REVISION", help="a commit on which it passed")
    bisect.add_argument("--bad", default="HEAD", metavar="REVISION", help="a commit on which it fails (HEAD)")
    bisect.add_argument("--job", metavar="NAME", help="the job to run it in (default: that of its last failure)")
    bisect.add_argument("--max-runs", type=_positive(int), default=1000, metavar="N", help="stop after N runs (1000)")
    add_settings(bisect, *SETTINGS)


def iso_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < 1e9:
            raise ValueError(text)
        return value

    return positive_number


def run(arguments: argparse.Namespace) -> int:
    if arguments.action != "stress" and getattr(arguments, "command", None):
        raise InputError("only `stoker tests stress` takes a command after --")
    if arguments.action == "bisect":
        return _bisect(arguments)
    ACTIONS[arguments.action](arguments)
    return 0


def _answer(arguments: argparse.Namespace, data: dict[str, object], text: Callable[[], str]) -> None:
    from msgspec import to_builtins

    from stoker.report.console import print_json
    from stoker.report.tests import JSON_VERSION

    if arguments.json:
        print_json({"version": JSON_VERSION, **to_builtins(data, enc_hook=str)})
    else:
        print(text())


def _history(arguments: argparse.Namespace) -> "HistoryFile":
    from stoker.api.tests import HistoryFile
    from stoker.config.choices import settings_from
    from stoker.config.standing import standing_choices

    return HistoryFile(settings_from(standing_choices()), arguments.history)


def _labels(arguments: argparse.Namespace, *, this_machine: bool) -> "RunLabels":
    from stoker.api.tests import RunLabels
    from stoker.results.machine import machine_facts, parse_facts

    facts = (machine_facts() if this_machine else {}) | parse_facts(arguments.machine)
    labels = RunLabels(arguments.revision, arguments.project, facts)
    labels.check()
    return labels


def _read(arguments: argparse.Namespace) -> None:
    from stoker.api.tests import read_results
    from stoker.report.tests import report_json, report_text

    report = read_results(arguments.files)
    _answer(arguments, report_json(report), lambda: report_text(report, everything=arguments.all))


def _record(arguments: argparse.Namespace) -> None:
    from stoker.report.tests import recorded_text

    labels = _labels(arguments, this_machine=arguments.this_machine)
    report, new = _history(arguments).record_files(arguments.files, labels, arguments.run)
    data = {"recorded": new, "complete": report.complete, "counts": report.counts}
    _answer(arguments, data, lambda: recorded_text(report, labels.revision, new=new))


def _verdicts(arguments: argparse.Namespace) -> None:
    from stoker.report.tests import verdicts_text

    verdicts = _history(arguments).verdicts(arguments.project, arguments.patterns)
    everything = arguments.all or bool(arguments.patterns)
    _answer(arguments, {"verdicts": verdicts}, lambda: verdicts_text(verdicts, everything=everything))


def _report(arguments: argparse.Namespace) -> None:
    from msgspec.structs import asdict

    from stoker.report.trends import trends_text, write_trends_page

    history = _history(arguments)
    trends = history.trends(arguments.project, arguments.commits)
    if arguments.html:
        write_trends_page(trends, arguments.html, history.path)
    _answer(arguments, asdict(trends), lambda: trends_text(trends, arguments.html))


def _export(arguments: argparse.Namespace) -> None:
    from stoker.results.rates import counted

    target = None if arguments.file == "-" else Path(arguments.file)
    count = _history(arguments).export(target, arguments.project, arguments.since)
    if target:
        _answer(arguments, {"runs": count}, lambda: f"exported {counted(count, 'run')} to {target}")


def _import(arguments: argparse.Namespace) -> None:
    from stoker.results.rates import counted

    added = _history(arguments).add_exports(arguments.files)
    _answer(arguments, {"runs": added}, lambda: f"imported {counted(added, 'new run')}")


def _stress(arguments: argparse.Namespace) -> None:
    from stoker.api.tests_stress import StressTest
    from stoker.report.tests import stress_text

    if not getattr(arguments, "command", None):
        raise InputError("there is no command to repeat", hint="put it after --, as in `stoker tests stress -- ./test`")
    test = StressTest(arguments.command, arguments.timeout)
    if arguments.revision is not None:
        history, labels = _history(arguments), _labels(arguments, this_machine=True)
        test.on_run.append(lambda report: history.record(report, labels))
    elif arguments.history or arguments.machine or arguments.project:
        raise InputError("recording the runs needs --revision")
    if sys.stderr.isatty():
        test.on_run.append(lambda _: print(f"{test.failed_runs} of {test.runs} runs failed", end="\r", file=sys.stderr))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's time limit still gets its answer
    found = test.run(margin=arguments.margin / 100, max_runs=arguments.max_runs, max_seconds=arguments.max_time)
    data = {
        "runs": found.rate.trials,
        "failures": found.rate.failures,
        "rate": found.rate,
        "stopped_by": found.stopped_by,
        "failed_tests": dict(test.failed_tests),
        "first_failure": test.first_failure,
    }
    _answer(arguments, data, lambda: stress_text(found, test.failed_tests, test.first_failure, arguments.margin))


def _bisect(arguments: argparse.Namespace) -> int:
    from msgspec.structs import asdict

    from stoker.api.pipelines import find_pipeline
    from stoker.api.tests_bisect import bisect_test
    from stoker.report.bisecting import bisected_text

    pipeline = find_pipeline(arguments.file)
    choices = {name: vars(arguments)[name] for name in ("good", "bad", "job", "max_runs")}
    found = bisect_test(pipeline, arguments.test, pipeline_settings(pipeline, arguments), **choices)
    _answer(arguments, asdict(found), lambda: bisected_text(found, pipeline.root))
    return int(found.first_bad is None)


def _quarantine(arguments: argparse.Namespace) -> None:
    data, text = quarantine.quarantine(arguments)
    _answer(arguments, data, lambda: text)


def _times(arguments: argparse.Namespace) -> None:
    data, text = quarantine.times(arguments)
    _answer(arguments, data, lambda: text)


ACTIONS = {
    "quarantine": _quarantine,
    "times": _times,
    "read": _read,
    "record": _record,
    "verdicts": _verdicts,
    "report": _report,
    "export": _export,
    "import": _import,
    "stress": _stress,
}
