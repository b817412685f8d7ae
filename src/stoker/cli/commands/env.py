"""Print the shell commands that load modules; needs no module tool.

Name a module in full, by its name alone if it has one version or a default, or by its recipe.

examples:
  eval "$(stoker env Mako)"
  stoker env --shell fish Mako | source
  stoker env --shell csh Mako > mako.csh; source mako.csh
  stoker env --json lz4/1.9.4-GCCcore-12.2.0
"""

import argparse
import sys

from stoker.api.loading import load_modules
from stoker.cli.options import add_settings, read_settings
from stoker.modules.shells import Shell, for_system, script
from stoker.report.console import print_json

SHELLS: dict[str, Shell] = {"sh": "sh", "bash": "sh", "zsh": "sh", "csh": "csh", "tcsh": "csh", "fish": "fish"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("modules", nargs="+", metavar="MODULE", help="a module, a package's name or a recipe")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--shell", choices=SHELLS, default="sh", help="the shell to write for (default: sh)")
    form.add_argument("--json", action="store_true", help="print the modules, variables and aliases as JSON")
    add_settings(parser, "prefix", "recipes")


def run(arguments: argparse.Namespace) -> int:
    loaded = load_modules(arguments.modules, read_settings(arguments))
    if arguments.json:
        print_json({key: getattr(loaded, key) for key in ("modules", "variables", "unset", "aliases")})
    else:
        commands = script(SHELLS[arguments.shell], loaded.variables, loaded.aliases, loaded.unset)
        sys.stdout.buffer.write(for_system(commands))
    return 0
