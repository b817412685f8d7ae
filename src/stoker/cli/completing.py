"""What could come next on a command line, read from the commands' own parsers. No candidate means: offer files."""

import argparse
import glob
import os
import shlex
from contextlib import suppress
from itertools import pairwise

from stoker.cli.main import command_names, command_parser
from stoker.config.choices import settings_from, with_easybuild
from stoker.config.standing import choose, standing_choices
from stoker.config.table import OPTIONS
from stoker.errors import StokerError
from stoker.settings import Settings

MAX_PACKAGES = 40  # with more, only their names are offered
Candidates = dict[str, str]  # with their descriptions


def complete(line: str) -> tuple[str, Candidates]:
    """What stands before the value in `--option=value`, and the candidates."""
    try:
        *words, current = shlex.split(line + "\0")[1:] or [""]
    except ValueError:  # inside quotes
        return "", {}
    current, head = current.removesuffix("\0"), ""
    if current.startswith("--") and "=" in current:
        option, _, current = current.partition("=")
        words, head = [*words, option], f"{option}="
    with suppress(StokerError, OSError):
        return head, {word: text for word, text in _candidates(words, current).items() if word.startswith(current)}
    return "", {}


def _candidates(words: list[str], current: str) -> Candidates:
    if words in ([], ["help"]):
        return dict.fromkeys(["--help", "--version"] if current.startswith("-") else command_names(), "")
    if "--" in words:
        return {}
    parser: argparse.ArgumentParser = command_parser(words[0])
    for word in words[1:]:
        parser = _subcommands(parser).get(word, parser)
    options = {flag: action for action in parser._actions for flag in action.option_strings}
    if (action := options.get(words[-1])) and action.nargs != 0:
        return _values(action, words, current)
    if current.startswith("-"):
        return {flag: _description(action) for flag, action in options.items()}
    positionals = (action for action in parser._actions if not action.option_strings)
    return {word: text for action in positionals for word, text in _values(action, words, current).items()}


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((each.choices for each in parser._actions if isinstance(each, argparse._SubParsersAction)), {})


def _description(action: argparse.Action) -> str:
    return "" if action.help == argparse.SUPPRESS else action.help or ""


def _values(action: argparse.Action, words: list[str], current: str) -> Candidates:
    kind = str(action.metavar)
    found = list(map(str, action.choices or (kind.split("|") if "|" in kind and "," not in kind else ())))
    if kind == "SETTING":
        found += OPTIONS
    if "RECIPE" in kind and "/" not in current and not current.startswith((".", "~")):
        found += _recipes(current, _settings(words))
    if "MODULE" in kind:
        from stoker.store.prefix import Store

        found += Store(_settings(words)).modules()
    return dict.fromkeys(found, "")


def _settings(words: list[str]) -> Settings:
    """The options that are on the line already say where recipes and modules are."""
    pieces = [piece for word in words for piece in (word.split("=", 1) if word.startswith("--") else [word])]
    own = list(standing_choices())
    for name in ("recipes", "prefix", "modules-dir"):
        if values := [value for flag, value in pairwise(pieces) if flag == f"--{name}"]:
            own.append(choose(OPTIONS[name], values if OPTIONS[name].repeats else values[-1], "the command line"))
    return settings_from(with_easybuild(own, ()))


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
