"""A builder's options as a mapping: writing them for a build system, unless the recipe's own have decided."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from msgspec import Struct


class Expanded(Struct, frozen=True):
    """A value whose variables the shell is to fill in, as in `Expanded("$CFLAGS -fPIC")`."""

    text: str


Options = Mapping[str, object]
"""By name, the value: text, a number, a path or a list of them. None leaves the option out, and True and False
turn it on and off.

A name that starts with a dash stands as it is: `{"--with-zlib": root, "--enable-shared": False}`. Any other is a
variable: `{"CC": "gcc"}`.
"""

_OPPOSITES = {"--enable-": "--disable-", "--with-": "--without-"}
_SETTING = re.compile(r"(?P<name>[\w.+-]+?)(?::\w+)?(?:[+:?]?=(?P<value>.*))?", re.DOTALL)  # CMake adds a :TYPE


class Syntax(Struct, frozen=True):
    """How a build system takes its variables."""

    prefix: str = ""
    spellings: str = ""  # a pattern for each way in which recipes write that prefix
    on: str = "yes"
    off: str = "no"
    separator: str = " "  # between the items of a list
    either_dash: bool = False  # a-b and a_b are one name

    def format(self, options: Options | Sequence[str], given: str = "") -> list[str]:
        """Words for the shell, less those whose option the recipe's text sets either way. A list stays as it is."""
        if not isinstance(options, Mapping):
            return [options] if isinstance(options, str) else list(options)
        settled = self.read(given).keys()
        written = (self._word(name, value) for name, value in options.items() if value is not None)
        return [word for word in written if word and settled.isdisjoint(self.read(word))]

    def read(self, text: str) -> dict[str, str | bool]:
        """What options set, by name. The last word counts, and `--disable-x` is `--enable-x` with False."""
        found: dict[str, str | bool] = {}
        for word in shell_words(text):
            if setting := _SETTING.fullmatch(re.sub(f"^(?:{self.spellings})", "", word)):
                name, is_on = _positive(setting["name"].replace("-", "_") if self.either_dash else setting["name"])
                found.pop(name, None)
                found[name] = is_on and (True if setting["value"] is None else setting["value"])
        return found

    def _word(self, name: str, value: object) -> str | None:
        if not name.startswith("-"):
            return f"{shlex.quote(self.prefix + name)}={self._quoted(value)}"
        if value is False:
            return next((off + name.removeprefix(on) for on, off in _OPPOSITES.items() if name.startswith(on)), None)
        return shlex.quote(name) if value is True else f"{shlex.quote(name)}={self._quoted(value)}"

    def _quoted(self, value: object) -> str:
        match value:
            case bool():
                return self.on if value else self.off
            case Expanded(text):
                return '"{}"'.format(text.replace('"', '\\"'))
            case str() | int() | PurePath():
                return shlex.quote(str(value))
            case Sequence():
                return shlex.quote(self.separator.join(map(str, value)))
        raise TypeError(f"{value!r} can't be the value of an option")


CONFIGURE = Syntax()
MAKE = Syntax(on="1", off="0")
CMAKE = Syntax("-D", "-[DU]", "ON", "OFF", ";")
MESON = Syntax("-D", "-D|--", "true", "false", ",", either_dash=True)


def shell_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # a quote that another part of the command closes
        return text.split()


def _positive(name: str) -> tuple[str, bool]:
    name = name.replace("_", "-") if name.startswith("--") else name  # autoconf takes either
    for on, off in (*_OPPOSITES.items(), ("--", "--no-")):
        if name.startswith(off):
            return on + name.removeprefix(off), False
    return name, True


def switch_in(options: str, feature: str) -> bool | None:
    """Whether configure options turn a feature on or off. None if they don't mention it."""
    names = [_positive(start + feature)[0] for start in _OPPOSITES]
    values = [value for name, value in CONFIGURE.read(options).items() if name in names]
    return values[-1] not in (False, "no") if values else None


def variable_in(options: str, name: str, syntax: Syntax = MAKE) -> str | None:
    """The value that options give a variable, without its quotes."""
    value = syntax.read(options).get(name)
    return value if isinstance(value, str) else None
