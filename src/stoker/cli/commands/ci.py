"""Run a pipeline of cached jobs from stoker.toml, say what would run, or write a GitHub workflow for it.

examples:
  stoker ci run
  stoker ci run --job "test (cpu)" --html report.html
  stoker ci run --backend slurm --cache /shared/cache
  stoker ci plan
  stoker ci github --output .github/workflows/stoker.yml
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import to_builtins

from stoker.ci.model import Pipeline
from stoker.cli.options import add_settings
from stoker.cli.pipeline_options import SETTINGS, pipeline_settings
from stoker.quantities import seconds
from stoker.report.console import print_json
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.api.pipelines import JobChoice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    summaries = {
        "run": "run the jobs that the cache lacks",
        "plan": "say which jobs would run, and why",
        "github": "write a GitHub Actions workflow",
    }
    for name, summary in summaries.items():
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        action.add_argument("file", nargs="?", metavar="FILE", help="the pipeline (default: stoker.toml)")
        action.add_argument("--job", action="append", default=[], metavar="NAME", help="only this job and its needs")
        action.add_argument(
            "--skip",
            dest="left_out",
            action="append",
            default=[],
            metavar="NAME",
            help="not this job, nor what needs it",
        )
        action.add_argument(
            "--base", metavar="REVISION", help="what blame and `changed` compare with (default: origin's head)"
        )
        if name == "run":
            action.add_argument("--stream", metavar="NAME", help="print this job's output as it comes")
            action.add_argument(
                "--passed", action="append", default=[], metavar="NAME", help="this need has passed on another machine"
            )
            action.add_argument(
                "--blame-budget",
                type=budget,
                metavar="TIME",
                help="to try failed tests on the base; 0: only look them up (default: the run's time, or 60 s)",
            )
        action.add_argument("--afresh", action="store_true", help="run the named jobs, or all, even if they are cached")
        if name == "github":
            action.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
            action.add_argument("--install", metavar="REQUIREMENT", help="what pip installs stoker from, as a git URL")
            action.add_argument("--missing", type=int, metavar="STAGE", help="print that stage's matrix instead")
            action.add_argument("--stages", type=int, metavar="N", help="with --missing: how many the workflow has")
            action.add_argument(
                "--after-failure", action="store_true", help="with --missing: leave out jobs whose needs are not cached"
            )
        else:
            action.add_argument("--json", action="store_true", help="print the state of each job as JSON")
        add_settings(action, *SETTINGS, "slurm", *(["report"] if name == "run" else []))


def budget(text: str) -> float:
    return 0 if text.strip() == "0" else seconds(text)


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.pipelines import find_pipeline

    return {"run": _run, "plan": _plan, "github": _github}[arguments.action](find_pipeline(arguments.file), arguments)


def _choice_and_settings(pipeline: Pipeline, arguments: argparse.Namespace) -> tuple["JobChoice", Settings]:
    from stoker.api.pipelines import JobChoice

    choice = JobChoice(
        arguments.job, arguments.left_out, arguments.base, arguments.afresh, vars(arguments).get("blame_budget")
    )
    choice = choice._replace(streamed=vars(arguments).get("stream"))
    return choice, pipeline_settings(pipeline, arguments)


def _run(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from stoker.api.pipelines import run_pipeline
    from stoker.ci.choice import without_passed

    pipeline = without_passed(pipeline, arguments.passed)
    arguments.left_out += arguments.passed
    stream = sys.stderr if arguments.json else sys.stdout
    record, status = run_pipeline(pipeline, *_choice_and_settings(pipeline, arguments), stream)
    if arguments.json:
        rows = [
            {"name": task.name, **to_builtins(record.outcomes.get(task.name, {"state": "pending"}))}
            for task in record.tasks
        ]
        jobs = [row | {"failures": row.get("failures", ())} for row in rows if row["name"] in pipeline.jobs]
        print_json({"jobs": jobs, "builds": [row for row in rows if row["name"] not in pipeline.jobs]})
    return status


def _plan(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from stoker.api.pipelines import plan_pipeline

    forecasts, builds = plan_pipeline(pipeline, *_choice_and_settings(pipeline, arguments))
    if arguments.json:
        print_json({"jobs": forecasts, "builds": builds})
        return 0
    for module in builds:
        print(f"build   {module}")
    for each in forecasts:
        print(f"{each.state:7} {each.name}{': ' if each.reason else ''}{each.reason}")
    return 0


def _github(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from stoker.api.github import stage_matrix, workflow_text
    from stoker.api.pipelines import plan_pipeline

    if (stage := arguments.missing) is not None:
        choice, settings = _choice_and_settings(pipeline, arguments)
        forecasts, _ = plan_pipeline(pipeline, choice._replace(apart=True), settings)
        print_json(stage_matrix(pipeline, forecasts, stage, arguments.stages, after_failure=arguments.after_failure))
        return 0
    text = workflow_text(pipeline, arguments.install)
    if arguments.output:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        arguments.output.write_text(text, encoding="utf-8")
    else:
        sys.stdout.buffer.write(text.encode())
    return 0
