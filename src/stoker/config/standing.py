"""Gather the choices of a site and a user from config files and variables, weakest first."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from stoker.config.table import OPTIONS, Option
from stoker.errors import InputError, did_you_mean
from stoker.system.text import read_unix_text

MAX_CONFIG_BYTES = 2**20
NOT_SETTINGS = ("STOKER_CONFIG", "STOKER_BUILD")


class Choice(NamedTuple):
    option: Option
    value: object
    origin: str
    for_easybuild: bool = False  # it was said in EasyBuild's words


def choose(option: Option, raw: object, origin: str) -> Choice:
    try:
        return Choice(option, option.read(raw), origin)
    except ValueError as error:
        raise InputError(f"{origin}: {option.name} is {raw!r}: {error}") from None


def user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default))


def _site_folders() -> list[str]:
    """Weakest first."""
    return (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")[::-1]


def config_files() -> list[Path]:
    if named := os.environ.get("STOKER_CONFIG"):
        return [Path(file) for file in named.split(":")]
    folders = ["/etc", *_site_folders(), str(user_folder("XDG_CONFIG_HOME", "~/.config"))]
    return [file for folder in folders if os.path.isfile(file := Path(folder, "stoker/config.toml"))]


def easybuild_files() -> list[Path]:
    """Those that EasyBuild reads unasked, weakest first."""
    shelves = [shelf for folder in _site_folders() if os.path.isdir(shelf := os.path.join(folder, "easybuild.d"))]
    files = [file for shelf in shelves for file in sorted(Path(shelf).glob("[!.]*.cfg"))]
    return list(filter(os.path.isfile, [*files, user_folder("XDG_CONFIG_HOME", "~/.config") / "easybuild/config.cfg"]))


def easybuild_is_configured() -> bool:
    return any(name.startswith("EASYBUILD_") for name in os.environ) or bool(easybuild_files())


def read_config_text(file: Path) -> str:
    return read_unix_text(file, "the configuration", MAX_CONFIG_BYTES)


def file_choices(file: Path) -> Iterator[Choice]:
    import tomllib

    text = read_config_text(file)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot read the configuration: {error}", file=file) from None
    for key, raw in table.items():
        place = re.search(rf"^[ \t\[\"']*{re.escape(key)}\b", text, re.MULTILINE)
        line = text.count("\n", 0, place.start()) + 1 if place else 1
        option = OPTIONS.get(key.lower().replace("_", "-"))
        if option is None:
            hint = did_you_mean(key, OPTIONS) or "`stoker config` lists them"
            raise InputError(f"there is no setting {key!r}", file=file, line=line, hint=hint)
        yield choose(option, raw, f"{file}:{line}")


def standing_choices() -> Iterator[Choice]:
    for file in config_files():
        yield from file_choices(file)
    options = {option.variable: option for option in OPTIONS.values()}
    for variable in sorted(name for name in os.environ if name.startswith("STOKER_") and name not in NOT_SETTINGS):
        if variable not in options:
            _refuse_misspelt(variable, options)
        elif raw := os.environ[variable]:
            yield choose(options[variable], raw, f"${variable}")


def _refuse_misspelt(variable: str, known: Iterable[str]) -> None:
    """Any other unknown one may be a script's own."""
    from difflib import get_close_matches

    names = [name.removeprefix("STOKER_") for name in known]
    for near in get_close_matches(variable.removeprefix("STOKER_").upper(), names, n=1, cutoff=0.85):
        raise InputError(f"${variable} names no setting", hint=f"did you mean STOKER_{near}?")
