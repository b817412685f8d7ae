"""Show each setting, its value, and where it came from.

Options given here count as they would for `stoker build`. From weakest to strongest: defaults, EasyBuild's config
files, EASYBUILD_ variables, stoker's config files, STOKER_ variables, the command line.

examples:
  stoker config
  stoker config --changed
  stoker config prefix software-dir --prefix ~/stack --json
"""

import argparse
import json

from stoker.api.configuration import settings_in_force
from stoker.cli.options import add_settings, argument_choices
from stoker.config.easybuild.translate import spelling
from stoker.config.standing import standing_choices
from stoker.config.table import GROUPS, OPTIONS
from stoker.errors import InputError, did_you_mean
from stoker.report.console import print_json, without_secrets

_COMMANDS = {
    "prefix": "every command that uses a prefix",
    "plan": "the commands that plan, fetch or build",
    "build": "the commands that plan or build",
    "job": "builds on Slurm",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SETTING", help="show only these")
    parser.add_argument("--changed", action="store_true", help="leave out the settings that have their defaults")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_settings(parser, *GROUPS)


def run(arguments: argparse.Namespace) -> int:
    for name in arguments.names:
        if name not in OPTIONS:
            raise InputError(f"there is no setting {name!r}", hint=did_you_mean(name, OPTIONS))
    settings, origins, files, refused = settings_in_force([*standing_choices(), *argument_choices(arguments)])
    rows = {
        name: (_plain(name, getattr(settings, field)), origins.get(field, "default"))
        for name in arguments.names or OPTIONS
        if (field := OPTIONS[name].field) in origins or not arguments.changed
    }
    if arguments.json:
        unsupported = [
            {"option": each.option.name, "value": without_secrets(each.text), "origin": each.origin} for each in refused
        ]
        values = {name: {"value": value, "origin": origin} for name, (value, origin) in rows.items()}
        print_json({"settings": values, "files": files, "unsupported": unsupported}, indent=2)
        return 0
    width = max(map(len, rows), default=0)
    for name, (value, origin) in rows.items():
        print(f"{name:{width}} = {json.dumps(value, ensure_ascii=False):24}  # {origin}".replace("= null", "= -   "))
    if not arguments.names:
        print(f"\nConfig files, weakest first: {', '.join(files) or 'none'}")
    for given in refused:
        words = without_secrets(spelling(given))
        print(f"Not supported: {words} ({given.origin}) stops {_COMMANDS[given.option.bearing]}")
    return 0


def _plain(name: str, value: object) -> object:
    """As a config file would have it."""
    if name == "umask" and isinstance(value, int):
        return f"{value:03o}"
    if isinstance(value, tuple):
        return [without_secrets(str(item)) for item in value]
    return value if value is None or isinstance(value, int) else without_secrets(str(value))
