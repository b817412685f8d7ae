"""Open a shell in a recipe's build folder, with the environment of its build.

After a failed build it opens where the failed command ran. Otherwise the dependencies are built,
and the sources unpacked and patched. `stoker build --resume` then goes on with what you changed.

examples:
  stoker shell ./my-1.0.eb
  stoker shell ./my-1.0.eb -- make V=1
"""

import argparse

from stoker.cli.options import add_settings, read_settings

TAKES_COMMAND = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] RECIPE [-- COMMAND...]"
    parser.add_argument("name", metavar="RECIPE", help="a recipe's path or file name")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "pulls", "build")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.pull_requests import with_pulled
    from stoker.api.shell import shell

    (name,), settings = with_pulled([arguments.name], read_settings(arguments))
    return shell(name, arguments.command, settings)
