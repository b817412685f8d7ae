"""Take EasyBuild's command line, variables and config files, with its exit statuses.

Every option of EasyBuild 5 that is not listed above is refused by name, unless it has its default value.
A switch also has a --disable- form, and each option is also a variable EASYBUILD_NAME.

examples:
  stoker eb Mako-1.2.4-GCCcore-12.3.0.eb --robot -D
  stoker eb Mako-1.2.4-GCCcore-12.3.0.eb --try-toolchain GCCcore,13.2.0 -M
  stoker eb -S '^zlib-1.3'
  stoker eb --show-config
"""

import argparse
import textwrap
from typing import Any

from stoker import __version__
from stoker.cli.eb.front import run_eb
from stoker.cli.eb.statuses import with_status
from stoker.cli.eb.words import parse_words
from stoker.config.easybuild.table import CHOICES, eb_options
from stoker.errors import StokerError

TAKES_WORDS = True
_TITLES = {
    "command": "what to do",
    "setting": "settings",
    "eb": "the packages that these concern go to `eb`",
    "void": "accepted, with nothing to do for stoker",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """For help and completion alone: EasyBuild's rules for words are not argparse's."""
    parser.usage = "%(prog)s [OPTION...] RECIPE..."
    parser.add_argument("names", nargs="*", metavar="RECIPE", help="a recipe's path or file name, or a folder of them")
    for use, title in _TITLES.items():
        options = [option for option in eb_options().values() if option.use == use and "help" not in option.name]
        names = [f"--{option.name}" + (f"\0(-{option.letter})" if option.letter else "") for option in options]
        group = parser.add_argument_group(
            title, textwrap.fill(", ".join(names), 100, break_on_hyphens=False).replace("\0", " ")
        )
        for option in options:
            action = "store_true" if option.kind in ("flag", "robot", "optional") else "store"
            choices: dict[str, Any] = {"choices": CHOICES.get(option.name)} if action == "store" else {}
            flags = [f"--{option.name}", *[f"--disable-{option.name}"] * (option.kind in ("flag", "robot"))]
            group.add_argument(*flags, action=action, help=argparse.SUPPRESS, **choices)


def run(arguments: argparse.Namespace) -> int:
    try:
        options, names = parse_words(arguments.words)
        asked = {given.option.name for given in options if given.value}
        if asked & {"help", "shorthelp"}:
            from stoker.cli.dispatch import command_parser

            print(command_parser("eb").format_help())
            return 0
        if "version" in asked:
            print(f"This is stoker {__version__}, with the command line of EasyBuild 5.4")
            return 0
        return run_eb(options, names)
    except StokerError as error:
        raise with_status(error) from None
