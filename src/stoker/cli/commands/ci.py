"""Run a pipeline of cached jobs from stoker.toml, say what would run, or write a GitHub workflow for it.

examples:
  stoker ci run
  stoker ci run --job "test (cpu)" --html report.html
  stoker ci run --backend slurm --cache /shared/cache
  stoker ci plan
  stoker ci github --output .github/workflows/stoker.yml
"""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

from stoker.ci.model import Pipeline
from stoker.cli.options import add_settings

SETTINGS = ("cache", "prefix", "recipes", "sources", "plan", "build", "slurm")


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
        action.add_argument("--base", metavar="REVISION", help="what `changed` compares with (default: origin's head)")
        action.add_argument("--afresh", action="store_true", help="run the named jobs, or all, even if they are cached")
        if name == "github":
            action.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
            action.add_argument("--install", metavar="REQUIREMENT", help="what pip installs stoker from, as a git URL")
            action.add_argument("--missing", type=int, metavar="STAGE", help="print that stage's matrix instead")
        else:
            action.add_argument("--json", action="store_true", help="print the state of each job as JSON")
        add_settings(action, *SETTINGS, *(["report"] if name == "run" else []))


def run(arguments: argparse.Namespace) -> int:
    from stoker.ci.inputs.project import only_run
    from stoker.cli.pipelines import find_pipeline
    from stoker.report.console import warn

    pipeline = find_pipeline(arguments.file)
    if arguments.action != "run":
        return {"plan": _plan, "github": _github}[arguments.action](pipeline, arguments)
    with only_run(pipeline.root, warn):
        return _run(pipeline, arguments)


def _run(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from msgspec import to_builtins
    from msgspec.structs import replace

    from stoker.api import building
    from stoker.api.running import run_graph
    from stoker.ci.work import PipelineWork
    from stoker.cli.pipelines import Setup
    from stoker.install.preflight import faulty_files
    from stoker.report.style import inert_json
    from stoker.system import machine

    setup = Setup(pipeline, arguments)
    settings, project, stream = setup.settings, setup.project, sys.stderr if arguments.json else sys.stdout
    for error in faulty_files(settings):
        raise error
    assignments = {
        name: replace(each, revision=project.revision) if each.job.tests else each
        for name, each in setup.assignments.items()
    }
    project.listings.save()
    project.digests.save()  # for the workers
    with ExitStack() as stack:
        stack.callback(project.digests.save)
        builds = (
            stack.enter_context(building.stack_work(plan, settings, stream)) if (plan := setup.builds()).steps else None
        )
        gpus = machine.usable_gpus()
        work = PipelineWork(project, assignments, setup.cache, builds, gpus)
        record, status = run_graph("pipeline", setup.pipeline.name, work.tasks(), work, settings, stream, gpus)
    if any(outcome.log for outcome in record.outcomes.values()):
        setup.warn_of_undeclared_files()
    if arguments.json:
        rows = [
            {"name": task.name, **to_builtins(record.outcomes.get(task.name, {"state": "pending"}))}
            for task in record.tasks
        ]
        jobs = [row for row in rows if row["name"] in assignments]
        print(inert_json(json.dumps({"jobs": jobs, "builds": [row for row in rows if row["name"] not in assignments]})))
    return status


def _plan(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from msgspec import to_builtins

    from stoker.cli.pipelines import Setup

    setup = Setup(pipeline, arguments)
    forecasts = setup.forecasts()
    builds = [spec.module for spec in setup.builds().steps if spec.to_build]
    if arguments.json:
        print(json.dumps({"jobs": to_builtins(forecasts), "builds": builds}))
        return 0
    for module in builds:
        print(f"build   {module}")
    for each in forecasts:
        print(f"{each.state:7} {each.name}{': ' if each.reason else ''}{each.reason}")
    return 0


def _github(pipeline: Pipeline, arguments: argparse.Namespace) -> int:
    from stoker.ci import github
    from stoker.cli.pipelines import Setup

    if arguments.missing is not None:
        setup = Setup(pipeline, arguments)
        print(json.dumps(github.missing_matrix(setup.pipeline, arguments.missing, setup.forecasts())))
        return 0
    top = next((folder for folder in pipeline.file.parents if (folder / ".git").exists()), pipeline.root)
    text = github.workflow(pipeline, os.path.relpath(pipeline.file, top), arguments.install)
    if arguments.output:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        arguments.output.write_text(text)
    else:
        print(text, end="")
    return 0
