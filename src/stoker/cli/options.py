"""The options that commands share, one for each setting."""

import argparse
from collections.abc import Iterator

from stoker.config.choices import settings_from, with_easybuild
from stoker.config.standing import Choice, choose, standing_choices
from stoker.config.table import GROUPS, OPTIONS
from stoker.config.values import switch
from stoker.settings import Settings

TITLES = {
    "recipes": "recipes",
    "prefix": "the prefix",
    "sources": "sources",
    "plan": "what is built",
    "pulls": "pull requests and commits",
    "parts": "a part of the work",
    "slurm": "Slurm",
    "report": "reports",
    "cache": "the binary cache",
    "build": "how it is built",
}


def add_settings(parser: argparse.ArgumentParser, *groups: str) -> None:
    parser.set_defaults(setting_groups=(*(parser.get_default("setting_groups") or ()), *groups))
    for title in groups:
        group = parser.add_argument_group(TITLES.get(title, title))
        for option in GROUPS[title]:
            flags = ["-j", "--jobs"] if option.name == "jobs" else [f"--{option.name}"]
            if option.read is switch:
                group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=option.help)
            else:
                action = "append" if option.repeats else "store"
                group.add_argument(*flags, action=action, dest=option.field, metavar=option.metavar, help=option.help)


def argument_choices(arguments: argparse.Namespace) -> Iterator[Choice]:
    for option in OPTIONS.values():
        if (raw := getattr(arguments, option.field, None)) is not None:
            yield choose(option, raw, "the command line")


def read_choices(arguments: argparse.Namespace) -> list[Choice]:
    own = [*standing_choices(), *argument_choices(arguments)]
    return with_easybuild(own, getattr(arguments, "setting_groups", ()))


def read_settings(arguments: argparse.Namespace) -> Settings:
    return settings_from(read_choices(arguments))
