"""Run a command with modules loaded; needs no module tool.

Name a module in full, by its name alone if it has one version or a default, or by its recipe.
The exit status is the command's own: 127 if there is no such command, 126 if it can't be run.

examples:
  stoker run Mako -- python -c 'import mako'
  stoker run --prefix /apps lz4/1.9.4-GCCcore-12.2.0 Zip -- bash
"""

import argparse
import os
import signal
import sys

from stoker.api.loading import load_modules
from stoker.cli.options import add_settings, read_settings
from stoker.errors import InputError
from stoker.modules.shells import environment_for_system

TAKES_COMMAND = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] MODULE... -- COMMAND [ARGUMENT...]"
    parser.add_argument("modules", nargs="+", metavar="MODULE", help="a module, a package's name or a recipe")
    add_settings(parser, "prefix", "recipes")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.command or not arguments.command[0]:
        raise InputError(
            "no command to run", hint=f"put it after --, as in `stoker run {arguments.modules[0]} -- bash`"
        )
    env = environment_for_system(load_modules(arguments.modules, read_settings(arguments)).env)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(arguments.command[0], arguments.command, env)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = "command not found" if missing else error.strerror
        print(f"stoker: error: {arguments.command[0]}: {cause}", file=sys.stderr)
        return 127 if missing else 126
