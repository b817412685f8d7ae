"""Show what a build would do: the dependencies as a tree, and what is installed.

marks:
  [ ] to build    [x] installed    [!] stale    [h] the host's    [e] an external module

examples:
  stoker plan TensorFlow-2.18.1-foss-2024a-CUDA-12.6.0.eb
  stoker plan Markdown-3.6-GCCcore-12.3.0.eb --use-host GCCcore,binutils,Python
  stoker plan Markdown-3.6-GCCcore-12.3.0.eb --filter-deps 'zlib,Perl=[5.30:6[' --json
  stoker plan --easystack site.yml
"""

import argparse
import os
import sys

from stoker.cli.options import add_settings
from stoker.cli.stacks import add_stack_options, runs_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser)
    parser.add_argument("--json", action="store_true", help="print the steps as JSON, dependencies first")
    parser.add_argument("--full", action="store_true", help="show a package under everything that needs it")
    parser.add_argument("--backend", metavar="local|slurm", help="with slurm, this machine's CPU makes nothing stale")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls", "build")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.planning import joined, plan_for
    from stoker.report.plan import plan_json, plan_text

    plan = joined([plan_for(names, settings) for names, settings in runs_of(arguments)])
    if arguments.json:
        from stoker.report.console import print_json

        print_json(plan_json(plan))
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(plan_text(plan, colour=colour, full=arguments.full), flush=True)
    for warning in plan.warnings:
        print(f"stoker: warning: {warning}", file=sys.stderr)
    return 0
