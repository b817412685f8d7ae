"""What a site has told EasyBuild in config files and variables."""

import configparser
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from stoker import quantities
from stoker.config.easybuild.table import WHEN_BARE, Configuration, EbOption, Given, eb_options, spellings
from stoker.config.standing import easybuild_files, read_config_text
from stoker.errors import InputError, did_you_mean
from stoker.recipe.collection.index import default_collection
from stoker.system.machine import user_name

SECTIONS = (
    *("MAIN", "basic", "config", "container", "easyconfig", "github", "informative", "job", "override", "package"),
    *("regtest", "software", "unittest"),
)
NAMING_SECTIONS = ("container", "job", "unittest")  # in [job], `cores` is job-cores
DEFAULT_PREFIX = "~/.local/easybuild"
_OFF = ("0", "no", "false")


def read_configuration(command_line: list[Given], ignored: Sequence[str] = ()) -> Configuration:
    """Files, then variables, then the command line. The `ignored` names count only on the last."""
    if "all" in ignored:
        return Configuration().overlaid(command_line)
    variables = list(_variables(ignored))
    early = Configuration().overlaid(variables + command_line)
    left_out = set(map(os.path.abspath, early.value("ignoreconfigfiles", ())))
    files = [*easybuild_files(), *map(Path, early.value("configfiles", ()))]
    in_files = _from_files([file for file in files if os.path.abspath(file) not in left_out], ignored)
    return Configuration().overlaid([*in_files, *variables, *command_line])


def from_text(option: EbOption, text: str, level: str, origin: str) -> Given:
    """A value as a config file or an easystack writes it, where a switch needs a word too."""
    if option.kind == "flag":
        try:
            return Given(option, quantities.switch(text), level, origin)
        except ValueError as error:
            raise InputError(f"{origin}: {option.name} is {text!r}: {error}") from None
    if option.name in WHEN_BARE and text.lower() in ("", "1", "true", "yes"):
        return Given(option, WHEN_BARE[option.name], level, origin)
    if option.name in WHEN_BARE and text.lower() in _OFF:
        return Given(option, False, level, origin)
    return Given(option, option.read(text, origin), level, origin)


def _variables(ignored: Sequence[str]) -> Iterator[Given]:
    """A switch is turned off by EASYBUILD_DISABLE_NAME=1; a value of 0 only leaves the variable without effect."""
    for variable in sorted(os.environ, key=lambda name: (name.startswith("EASYBUILD_DISABLE_"), name)):
        name, text = variable.removeprefix("EASYBUILD_").lower().replace("_", "-"), os.environ[variable]
        if not variable.startswith("EASYBUILD_") or name in ignored or name.removeprefix("disable-") in ignored:
            continue
        if name not in spellings():
            known = (f"EASYBUILD_{other.upper().replace('-', '_')}" for other in spellings())
            raise InputError(f"${variable} names no option of EasyBuild 5", hint=_hint(variable, known, name))
        option, enabled = spellings()[name]
        if option.kind != "flag" and enabled:
            yield from_text(option, text, "E", f"${variable}")
        elif text.lower() not in _OFF:
            yield Given(option, enabled, "E", f"${variable}")


def _hint(word: str, known: Iterator[str], name: str) -> str:
    return did_you_mean(word, known) or f"remove it, or set STOKER_IGNORE_EASYBUILD={name}"


def _from_files(files: list[Path], ignored: Sequence[str]) -> Iterator[Given]:
    """The files are merged before any %(name)s is filled in, and of two sections the later in SECTIONS counts."""
    merged = configparser.ConfigParser(file_constants())
    places: dict[tuple[str, str], tuple[Path, int]] = {}
    for file in files:
        text = read_config_text(file)
        own = configparser.RawConfigParser(default_section="\0")
        try:
            own.read_string(text, str(file))
            merged.read_string(text, str(file))
        except configparser.Error as error:
            raise _syntax_error(error, file) from None
        for section in own.sections():
            if section not in (*SECTIONS, "DEFAULT"):
                print(f"warning: {file}: EasyBuild reads no section [{section}], nor does stoker", file=sys.stderr)
            places |= {(section, key): (file, _line(text, section, key)) for key in own[section]}
    for section in filter(merged.has_section, SECTIONS):
        for key in merged[section]:
            name = f"{section}-{key}" if section in NAMING_SECTIONS and not key.startswith(section) else key
            if name not in ignored and (place := places.get((section, key)) or places.get(("DEFAULT", key))):
                yield _entry(merged[section], key, name, *place)


def _line(text: str, section: str, key: str) -> int:
    start = max(text.find(f"[{section}]"), 0)
    place = re.compile(rf"^[ \t]*{re.escape(key)}[ \t]*[=:]", re.MULTILINE | re.IGNORECASE).search(text, start)
    return text.count("\n", 0, place.start()) + 1 if place else 1


def _entry(section: configparser.SectionProxy, key: str, name: str, file: Path, line: int) -> Given:
    if name not in eb_options():
        hint = _hint(name, iter(eb_options()), name)
        raise InputError(f"EasyBuild 5 has no option {name!r:.80}", file=file, line=line, hint=hint)
    try:
        if re.search(r"\s[#;]\s", section[key]):
            print(f"warning: {file}:{line}: as for EasyBuild, the comment is part of the value", file=sys.stderr)
        return from_text(eb_options()[name], section[key], "F", f"{file}:{line}")
    except configparser.InterpolationError:
        hint = "write a percent sign as %%; %(NAME)s takes HOME, USER, DEFAULT_ROBOT_PATHS or an option of this section"
        raise InputError(f"the % in the value of {key} stands for nothing", file=file, line=line, hint=hint) from None


def _syntax_error(error: configparser.Error, file: Path) -> InputError:
    if isinstance(error, configparser.MissingSectionHeaderError):
        return InputError("a section such as [config] must come first", file=file, line=error.lineno)
    if isinstance(error, configparser.ParsingError):
        return InputError("expected `name = value` or `[section]`", file=file, line=error.errors[0][0])
    name = getattr(error, "option", None) or getattr(error, "section", "")
    return InputError(f"{name!r:.80} is there twice", file=file, line=getattr(error, "lineno", None))


def file_constants() -> dict[str, str]:
    values = {
        "HOME": os.path.expanduser("~"),
        "USER": user_name(),
        "DEFAULT_ROBOT_PATHS": str(default_collection()),
        "DEFAULT_REPOSITORYPATH": os.path.expanduser(f"{DEFAULT_PREFIX}/ebfiles_repo"),
    }
    return {name: value.replace("%", "%%") for name, value in values.items()}
