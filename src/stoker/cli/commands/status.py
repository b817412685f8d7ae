"""Show, follow or cancel a run that was submitted to Slurm.

The exit status is 1 once something in the run has failed, and 0 otherwise.

examples:
  stoker status --prefix /apps            the latest run
  stoker status --prefix /apps --wait     follow it to its end
  stoker status --prefix /apps --all      a line for each run
"""

import argparse
import sys
from typing import TYPE_CHECKING

from stoker.cli.options import add_settings, read_settings
from stoker.report.console import json_text, print_json

if TYPE_CHECKING:
    from stoker.schedule.slurm.watch import Watch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="as printed at submission (default: the latest)")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--wait", action="store_true", help="follow the run to its end")
    action.add_argument("--cancel", action="store_true", help="cancel what has not finished")
    action.add_argument("--all", action="store_true", help="list all runs")
    parser.add_argument("--json", action="store_true", help="print the state of each task as JSON")
    add_settings(parser, "prefix", "report")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.running import conclude
    from stoker.api.runs import look_at, submitted_runs

    settings = read_settings(arguments)
    folders = submitted_runs(settings, arguments.run)
    if arguments.all:
        watches = [look_at(folder) for folder in folders]
        print(json_text(list(map(_as_json, watches))) if arguments.json else "\n".join(map(_headline, watches)))
        return 0
    watch = look_at(folders[-1])
    if arguments.cancel:
        watch.cancel("cancelled with `stoker status`")
    if arguments.cancel or arguments.wait:
        watch.follow()
    stream = sys.stderr if arguments.json else sys.stdout
    print(_headline(watch), *(f"  {state:12} {name}" for name, state in _states(watch).items()), sep="\n", file=stream)
    if watch.is_over:
        conclude(watch.record, settings, stream)
    if arguments.json:
        print_json(_as_json(watch))
    return int(any(outcome.state == "failed" for outcome in watch.outcomes.values()))


def _states(watch: "Watch") -> dict[str, str]:
    finished = {name: watch.record.words.get(outcome.state, outcome.state) for name, outcome in watch.outcomes.items()}
    return {
        task.name: finished.get(task.name) or watch.unfinished.get(task.name, "ending") for task in watch.record.tasks
    }


def _headline(watch: "Watch") -> str:
    record = watch.record
    how = ("passed" if record.ok else "did not pass") if watch.is_over else "is going on"
    return f"{watch.folder.path.name}: {record.title} {how}; {len(record.outcomes)} of {len(record.tasks)} finished"


def _as_json(watch: "Watch") -> dict[str, object]:
    from msgspec import to_builtins

    jobs = []
    for task in watch.record.tasks:
        waiting = {"state": watch.unfinished.get(task.name, "running").split()[0]}
        found = to_builtins(watch.outcomes[task.name]) if task.name in watch.outcomes else waiting
        jobs.append({"name": task.name, "job": watch.submission.jobs.get(task.name), **found})
    return {"run": watch.folder.path.name, "over": watch.is_over, "jobs": jobs}
