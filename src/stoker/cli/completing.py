"""What could come next on a command line. argcomplete reads the commands' parsers; this adds recipes and modules."""

import argparse
import glob
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

import argcomplete
from argcomplete.completers import BaseCompleter, FilesCompleter

from stoker.cli.dispatch import command_names, load_command
from stoker.cli.options import read_settings
from stoker.config.table import OPTIONS
from stoker.errors import StokerError
from stoker.settings import Settings

MAX_PACKAGES = 40  # with more, only their names are offered


def answer_shell(stream: TextIO | None = None, end: Callable[[int], Any] = os._exit) -> None:
    """The shell's script has put the command line into the environment."""
    parser = argparse.ArgumentParser("stoker")
    parser.add_argument("--version", action="store_true")
    commands, words = parser.add_subparsers(), os.environ.get("COMP_LINE", "").split()
    for name in command_names():
        command = commands.add_parser(name)
        if name in words[1:2]:
            load_command(name).add_arguments(command)
    argcomplete.autocomplete(
        parser,
        always_complete_options=False,
        print_suppressed=True,
        default_completer=_Values(),
        output_stream=stream,
        exit_method=end,
    )


def answer_line(line: str, stream: TextIO) -> None:
    os.environ.update(_ARGCOMPLETE="1", _ARGCOMPLETE_IFS="\n", COMP_LINE=line, COMP_POINT=str(len(line)))
    answer_shell(stream, lambda status: None)


class _Values(BaseCompleter):
    """An argument's metavar says what it takes."""

    def __call__(
        self, *, prefix: str, action: argparse.Action, parsed_args: argparse.Namespace, **rest: Any
    ) -> list[str]:
        kind = str(action.metavar)
        found = kind.split("|") if "|" in kind and "," not in kind else []
        found += OPTIONS if kind == "SETTING" else ()
        with suppress(StokerError, OSError):
            if "RECIPE" in kind and "/" not in prefix and not prefix.startswith((".", "~")):
                found += _recipes(prefix, _settings(parsed_args))
            if "MODULE" in kind:
                from stoker.store.prefix import Store

                found += Store(_settings(parsed_args)).modules()
        return [word for word in found if word.startswith(prefix)] or list(FilesCompleter()(prefix))


def _settings(arguments: argparse.Namespace) -> Settings:
    """The options that are on the line already say where recipes and modules are."""
    places = {name: getattr(arguments, name, None) for name in ("recipes", "prefix", "modules_dir")}
    return read_settings(argparse.Namespace(**places))


def _recipes(start: str, settings: Settings) -> list[str]:
    from stoker.recipe.collection.layout import Layout

    found = [*glob.glob(f"{glob.escape(start)}*.eb"), *glob.glob(f"{glob.escape(start)}*/")]
    for layout in map(Layout, map(str, settings.recipes)):
        packages = [name for name in layout.shelved if name.startswith(start) or start.startswith(f"{name}-")]
        if len(packages) > MAX_PACKAGES:
            found += [f"{name}-" for name in packages]
            packages = []
        found += map(os.path.basename, (*layout.loose, *(p for name in packages for p in layout.shelved_recipes(name))))
    return sorted(found)
