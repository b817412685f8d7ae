"""Mend a recipe that fails to build, and prove it with a clean build.

It builds the recipe in a prefix of its own, turns the failure into edits, and goes on while the build gets further.
It never skips a test, changes a checksum, drops a patch or empties a sanity check.

examples:
  stoker fix ./my-1.0.eb --output mended
  stoker fix ./my-1.0.eb --output mended --use-host GCCcore,binutils --max-tries 10 --max-time 20m
"""

import argparse
import signal
import sys
from functools import partial
from pathlib import Path

from stoker import quantities
from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.report.console import print_json, tell_on


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RECIPE", help="a recipe's path or file name")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, default=Path("fixed"), help="default: ./fixed")
    parser.add_argument("-f", "--force", action="store_true", help="replace files in DIR that have other contents")
    parser.add_argument("--max-tries", metavar="N", default="25", help="edits to build (default: 25)")
    parser.add_argument("--max-time", metavar="TIME", default="1h", help="for all tries together (default: 1h)")
    parser.add_argument("--trial-prefix", metavar="DIR", type=Path, help="build there, and keep it for the next run")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON, and progress to standard error")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build", "cache")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.fixing import FixBudget, fix
    from stoker.report.fixing import fix_json, fix_text

    try:
        budget = FixBudget(quantities.whole_number(arguments.max_tries, 0), quantities.seconds(arguments.max_time))
    except ValueError as error:
        raise InputError(f"--max-tries or --max-time: {error}") from None
    tell = partial(tell_on, sys.stderr if arguments.json else sys.stdout)
    choices = {"trial_prefix": arguments.trial_prefix, "overwrite": arguments.force}
    done = fix(arguments.name, arguments.output, budget, read_settings(arguments), tell, **choices)
    if arguments.json:
        print_json(fix_json(done.mending, done.file, done.diff, done.log))
    else:
        tell("\n".join(fix_text(done.mending, done.file, done.diff, done.log)))
    return 128 + signal.SIGINT if done.mending.is_interrupted else int(done.mending.setback is not None)
