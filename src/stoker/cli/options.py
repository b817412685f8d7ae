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

# The settings that `--help` shows. `--help-all` has the others too.
COMMON = {"recipes", "prefix", "upstream", "sources", "offline", "use-host", "filter-deps", "rebuild", "try-toolchain"}
COMMON |= {"optarch", "cuda-compute-capabilities", "jobs", "resume", "skip-tests", "cache", "backend", "junit", "html"}


class FullHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        vars(parser).pop("rare_options")
        parser.print_help()
        parser.exit()


def add_settings(parser: argparse.ArgumentParser, *groups: str) -> None:
    parser.set_defaults(setting_groups=(*(parser.get_default("setting_groups") or ()), *groups))
    if "rare_options" not in vars(parser):
        parser.add_argument("--help-all", action=FullHelp, nargs=0, help="also show the less common options")
    rare = vars(parser).setdefault("rare_options", [])
    for title in groups:
        group = parser.add_argument_group(TITLES.get(title, title))
        for option in GROUPS[title]:
            flags = ["-j", "--jobs"] if option.name == "jobs" else [f"--{option.name}"]
            if option.read is switch:
                added = group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=option.help)
            else:
                action = "append" if option.repeats else "store"
                added = group.add_argument(
                    *flags, action=action, dest=option.field, metavar=option.metavar, help=option.help
                )
            if option.name not in COMMON:
                rare.append(added)


def argument_choices(arguments: argparse.Namespace) -> Iterator[Choice]:
    for option in OPTIONS.values():
        if (raw := getattr(arguments, option.field, None)) is not None:
            yield choose(option, raw, "the command line")


def read_choices(arguments: argparse.Namespace) -> list[Choice]:
    own = [*standing_choices(), *argument_choices(arguments)]
    return with_easybuild(own, getattr(arguments, "setting_groups", ()))


def read_settings(arguments: argparse.Namespace) -> Settings:
    return settings_from(read_choices(arguments))
