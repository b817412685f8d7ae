"""What the commands that a recipe itself writes tell of its downloads."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from stoker.plan.network import read_exceptions
from stoker.recipe.model import Part, Recipe
from stoker.recipe.templates import expand_text
from stoker.settings import Settings

_HOLDS_COMMANDS = re.compile(r"(pre)?(config|build|test|install)opts|.*_?cmds?|cmds_map|sanity_check_commands|runtest")
_START = r"(?<![\w.=-])"
_PACKAGE_MANAGER = re.compile(
    _START
    + r"(cargo (?:fetch|generate-lockfile|update|vendor)|go (?:get|mod)|nimble (?:build|install)|npm (?:ci|install)"
    r"|(?:pnpm|yarn) install|stack (?:build|install|setup)"
    r"|(?:gradlew?|mvnw?|sbt|krakenuniq-download|ufcg download)(?= (?!--?(?:help|v|version)\b)))(?![\w-])"
    r"(?![^;&|\n]* (?:--offline|-o)\b)"
)
_PLAIN_DOWNLOAD = re.compile(_START + r"((?:curl|wget)(?= [^;&|\n]*\b(?:https?|ftp)://)|git clone)")


def package_managers(part: Part) -> tuple[str, ...]:
    """The recipe's calls of tools whose job is to fetch dependencies or databases, such as `npm install`."""
    return tuple(dict.fromkeys(found for _, text in _commands(part) for found in _PACKAGE_MANAGER.findall(text)))


def undeclared_downloads(recipe: Recipe, settings: Settings) -> Iterator[str]:
    """A file that a command fetches could be a source with a checksum, so the user decides."""
    if settings.isolate_network and recipe.name not in read_exceptions(settings.allow_network):
        for part in recipe.parts:
            for parameter, text in _commands(part):
                if found := _PLAIN_DOWNLOAD.search(text):
                    advice = f"make the download a source, or add --allow-network {recipe.name}"
                    yield f"{parameter} runs {found[1]}, and builds have no network: {advice}"


def holds_any(command: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", command) for name in names)


def _commands(part: Part) -> Iterator[tuple[str, str]]:
    for name, value in part.parameters.items():
        if _HOLDS_COMMANDS.fullmatch(name):
            yield from ((name, expand_text(text, part.templates)) for text in _texts(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
