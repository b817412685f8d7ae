"""Write a recipe for a package on PyPI, a source archive or its URL.

It knows Autotools, CMake, Meson, plain make, Python, Perl, R and Cargo. A trial build, in a prefix of its own,
finds what the sources don't say, and gives the sanity checks.

examples:
  stoker new pypi:rich --toolchain GCCcore,13.3.0 --output recipes
  stoker new ./mytool-1.2.tar.gz --toolchain GCCcore,12.3.0 --use-host GCCcore,binutils
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from stoker.cli.options import add_settings, read_settings
from stoker.report.console import print_json, tell_on


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="pypi:NAME, pypi:NAME==VERSION, a URL or an archive's path")
    parser.add_argument("--toolchain", metavar="NAME,VERSION", required=True, help="as in foss,2024a, or system")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, default=Path(), help="where to write (default: .)")
    parser.add_argument("-f", "--force", action="store_true", help="replace the recipe, if DIR has it already")
    parser.add_argument("--name", default="", help="the package's name, if the sources have another or none")
    parser.add_argument("--version", default="", help="its version, likewise")
    parser.add_argument("--no-trial", action="store_true", help="build nothing, and guess the sanity checks")
    parser.add_argument("--trial-prefix", metavar="DIR", type=Path, help="build there, and keep it for the next run")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON, and progress to standard error")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build", "cache")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.composing import Wish, compose

    given = (arguments.name, arguments.version, not arguments.no_trial, arguments.trial_prefix, arguments.force)
    tell = partial(tell_on, sys.stderr if arguments.json else sys.stdout)
    done = compose(
        Wish(arguments.source, arguments.toolchain, *given), arguments.output, read_settings(arguments), tell
    )
    if arguments.json:
        print_json(done)
    else:
        ending = {True: "which was built and passed its checks", False: "which does not build yet", None: "untried"}
        tell(
            "\n".join(
                [
                    f"\n{done.text}",
                    f"Wrote {os.path.relpath(done.file)}, {ending[done.built]}",
                    *(f"  {note}" for note in done.notes),
                ]
            )
        )
    return int(done.built is False)
