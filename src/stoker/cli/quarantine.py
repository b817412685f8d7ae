"""`stoker tests quarantine` and `stoker tests times`, which write files that a pipeline names."""

import argparse
import re
from datetime import date, timedelta
from typing import TYPE_CHECKING

from stoker.cli.options import add_settings
from stoker.cli.pipeline_options import pipeline_settings
from stoker.errors import InputError

if TYPE_CHECKING:
    from stoker.api.tests_quarantine import Ward

USUAL_DAYS = 30
Answer = tuple[dict[str, object], str]


def add_quarantine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="ID", help="as `ci run` names them; none: list the quarantine")
    parser.add_argument("--owner", help="who is to mend them")
    parser.add_argument("--reason", help="why their failures may pass for now")
    parser.add_argument("--expires", type=last_day, metavar="DAY", help=f"as in 2030-06-30 or 14d ({USUAL_DAYS}d)")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--job", metavar="NAME", help="only in this job of the pipeline")
    scope.add_argument("--project", help="only in the builds of this software")
    parser.add_argument("--machine", action="append", default=[], metavar="KEY=VALUE", help="only where this holds")
    parser.add_argument("--release", action="store_true", help="take these tests out of quarantine")
    parser.add_argument(
        "--test-policy", "--policy", dest="policy", metavar="FILE", help="default: the one that stoker.toml names"
    )


def add_times_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the pipeline (default: stoker.toml)")
    add_settings(parser, "cache")


def last_day(text: str) -> date:
    days = re.fullmatch(r"[0-9]{1,4}d|[0-9]{1,3}", text)
    return date.today() + timedelta(days=int(text.removesuffix("d"))) if days else date.fromisoformat(text)


def _ward(arguments: argparse.Namespace) -> "Ward":
    from msgspec.structs import replace

    from stoker.api.pipelines import find_pipeline
    from stoker.api.tests import HistoryFile
    from stoker.api.tests_quarantine import Ward
    from stoker.config.choices import settings_from
    from stoker.config.standing import standing_choices

    try:
        pipeline = find_pipeline(None)
    except InputError as error:
        if error.file:  # there is one, with a mistake
            raise
        settings = settings_from(standing_choices())
        return Ward(None, replace(settings, history=HistoryFile(settings, arguments.history).path), arguments.policy)
    return Ward(pipeline, pipeline_settings(pipeline, arguments), arguments.policy)


def quarantine(arguments: argparse.Namespace) -> Answer:
    from stoker.results.machine import parse_facts

    ward, tests = _ward(arguments), arguments.tests
    project = ward.project_of(arguments.job) if arguments.job else arguments.project
    if not tests and (arguments.release or arguments.owner or arguments.reason or arguments.expires):
        raise InputError("no test is named")
    if arguments.release:
        ward.release(tests, project)
        return {"file": ward.file, "released": tests}, "\n".join(f"released {test}" for test in tests)
    if tests:
        if not (arguments.owner and arguments.reason):
            raise InputError("a test in quarantine needs --owner and --reason")
        expires = arguments.expires or last_day(f"{USUAL_DAYS}d")
        ward.admit(tests, arguments.owner, arguments.reason, expires, project, parse_facts(arguments.machine))
    shown = [each for each in ward.standings() if (each.test in tests or not tests) and project in (None, each.project)]
    rows = [
        f"{each.state:8} {each.test}{f' ({each.project})' if each.project else ''}\n"
        f"         {each.owner or 'no owner'}, until {each.expires}: {each.reason}\n"
        f"         {each.evidence}{' --release takes it out.' * (each.state == 'stable')}"
        for each in shown
    ]
    return {"file": ward.file, "tests": shown}, "\n".join(rows) or f"no test is in quarantine in {ward.file}"


def times(arguments: argparse.Namespace) -> Answer:
    from stoker.api.pipelines import find_pipeline
    from stoker.api.tests_times import update_times
    from stoker.results.rates import counted

    pipeline = find_pipeline(arguments.file)
    count = update_times(pipeline, pipeline_settings(pipeline, arguments))
    text = f"wrote the times of {counted(count, 'test')} to {pipeline.test_times}; commit it"
    return {"file": pipeline.test_times, "tests": count}, text
