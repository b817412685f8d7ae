"""Say why a build or a CI run failed.

LOG is any build or CI log: plain, gz, bz2, xz or zst. With no LOG, or with -, standard input is read.
The exit status is 0 whenever the log could be read, whatever it says.

examples:
  stoker explain build.log
  make 2>&1 | stoker explain
  stoker explain today.log.gz --good last-week.log.gz
  stoker explain build.log --markdown > report.md
"""

import argparse
import os
import sys
from pathlib import Path

from stoker.config.standing import standing_choices
from stoker.diagnose.explain import explain_log
from stoker.diagnose.model import Explanation
from stoker.diagnose.of_jobs import for_its_reader
from stoker.errors import InputError
from stoker.report.console import complain, print_json
from stoker.report.findings import as_json, render_text
from stoker.report.style import wants_colour
from stoker.system.logs import STANDARD_INPUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", metavar="LOG")
    parser.add_argument("--good", metavar="LOG", help="a log of a run that worked, to compare with")
    parser.add_argument("--failed", action="store_true", help="the run failed, even if its log does not say so")
    parser.add_argument(
        "--rules", action="append", type=Path, metavar="PATH", help="your own rules: a TOML file or a folder of them"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--all", action="store_true", help="show every finding, line and warning")
    form.add_argument("--markdown", action="store_true", help="write a bug report, without secrets and home folders")
    form.add_argument("--json", action="store_true", help="write one line of JSON for each log")


def _rule_paths(arguments: argparse.Namespace) -> list[Path]:
    standing = {choice.option.name: choice.value for choice in standing_choices()}.get("rules")
    return [*(arguments.rules or ()), *(standing if isinstance(standing, tuple) else ())]


def _render(explanation: Explanation, arguments: argparse.Namespace) -> str:
    if arguments.markdown:
        from stoker.report.markdown import render_markdown

        return render_markdown(explanation, os.environ)
    return render_text(explanation, colour=wants_colour(sys.stdout), everything=arguments.all)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.logs and sys.stdin.isatty():
        raise InputError("no log was named", hint="name a file, or pipe a build's output in")
    if arguments.good and not os.path.isfile(arguments.good):
        raise InputError("--good must name a file, since it is read twice", file=arguments.good)
    rule_paths = _rule_paths(arguments)
    logs = arguments.logs or [STANDARD_INPUT]
    status = 0
    for index, log in enumerate(logs):
        try:
            explanation = explain_log(log, rule_paths=rule_paths, good=arguments.good, failed=arguments.failed)
            explanation = for_its_reader(explanation, Path(log))
        except InputError as error:
            if len(logs) == 1 or error.file != log:
                raise
            complain(error)
            status = error.exit_status
            continue
        if arguments.json:
            print_json(as_json(explanation))
        else:
            sys.stdout.buffer.write(
                ("\n" * (index > 0) + _render(explanation, arguments) + "\n").encode(errors="replace")
            )
    return status
