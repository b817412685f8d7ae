"""A builder's options as a mapping: writing them for a build system, unless the recipe's own have decided."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from msgspec import Struct

from stoker.builders.context import Loaded
from stoker.errors import StokerError


class Expanded(Struct, frozen=True):
    """A value whose variables the shell is to fill in, as in `Expanded("$CFLAGS -fPIC")`."""

    text: str


Options = Mapping[str, object]
"""By name, the value: text, a number, a path, a dependency for its root, or a list of them. None leaves the option
out, and True and False turn it on and off.

A name that starts with a dash stands as it is: `{"--with-zlib": root, "--enable-shared": False}`. Any other is a
variable: `{"CC": "gcc"}`.
"""

_OPPOSITES = {"--enable-": "--disable-", "--with-": "--without-"}
_SETTING = re.compile(r"(?P<name>[\w.+-]+?)(?::\w+)?(?:[+:?]?=(?P<value>.*))?", re.DOTALL)  # CMake adds a :TYPE
_IN_QUOTES = re.compile(r'[$`"\\]')
_WORD = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`|\$\([^)]*+\)|\\.|[^\s;&|()"'`])*+"""
_ASSIGNMENT = re.compile(rf"(\w+)=({_WORD})")
_EXPORT = re.compile(rf"\bexport((?: +\w+={_WORD})+)")
_IN_FRONT = re.compile(rf"(?:^|[;&|\n])\s*+(?:env +)?((?:\w+={_WORD} *+)++)$")


class Syntax(Struct, frozen=True):
    """How a build system takes its variables."""

    prefix: str = ""
    spellings: str = ""  # a pattern for each way in which recipes write that prefix
    on: str = "yes"
    off: str = "no"
    separator: str = " "  # between the items of a list
    either_dash: bool = False  # a-b and a_b are one name
    takes_bare: bool = False  # -DA needs no value

    def format(self, options: Options | Sequence[str], given: str = "", before: str = "") -> list[str]:
        """Words for the shell, less those whose option the recipe's text sets either way. A list stays as it is.

        A variable that the text `before` the command hands to it keeps that value.
        """
        if not isinstance(options, Iterable):
            raise StokerError(f"the builder gives {options!r:.80} for its options", hint="return a mapping or a list")
        if not isinstance(options, Mapping):
            return [options] if isinstance(options, str) else list(options)
        handed = {} if self.prefix else _handed_on(before)
        settled = self.read(given).keys()
        written = (
            f"{name}={handed[name]}" if handed and _gives_way(name, value, handed) else self._word(name, value)
            for name, value in options.items()
            if value is not None
        )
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
        if not name.startswith("-") or (self.prefix and name.startswith(self.prefix) and not self.takes_bare):
            return f"{shlex.quote(self.prefix + name.removeprefix(self.prefix))}={self._quoted(value)}"
        if value is False:
            return next((off + name.removeprefix(on) for on, off in _OPPOSITES.items() if name.startswith(on)), None)
        return shlex.quote(name) if value is True else f"{shlex.quote(name)}={self._quoted(value)}"

    def _quoted(self, value: object) -> str:
        items = value if isinstance(value, Sequence) and not isinstance(value, str | bytes) else [value]
        items = [item for item in items if item is not None]
        if not any(isinstance(item, Expanded) for item in items):
            return shlex.quote(self.separator.join(map(self._text, items)))
        texts = (
            item.text.replace('"', '\\"')
            if isinstance(item, Expanded)
            else _IN_QUOTES.sub(r"\\\g<0>", self._text(item))
            for item in items
        )
        return f'"{self.separator.join(texts)}"'

    def _text(self, value: object) -> str:
        match value:
            case bool():
                return self.on if value else self.off
            case str() | int() | float() | PurePath():
                return str(value)
            case Loaded():
                return str(value.root)
        raise StokerError(f"the builder gives {value!r:.80}, which can't be the value of an option")


CONFIGURE = Syntax()
MAKE = Syntax(on="1", off="0")
CMAKE = Syntax("-D", "-[DU]", "ON", "OFF", ";")
MESON = Syntax("-D", "-D|--", "true", "false", ",", either_dash=True)


def shell_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # a quote that another part of the command closes
        return text.split()


def _handed_on(before: str) -> dict[str, str]:
    """The variables that a text sets for the command that follows it, each with shell text that gives its value."""
    handed: dict[str, str] = {}
    for exported in _EXPORT.findall(before):
        handed |= {name: f'"${name}"' for name, _ in _ASSIGNMENT.findall(exported)}
    if in_front := _IN_FRONT.search(before):  # the command's own words don't see these yet
        handed |= _ASSIGNMENT.findall(in_front[1])
    return handed


def _gives_way(name: str, value: object, handed: Mapping[str, str]) -> bool:
    """A value that builds on an exported variable, as "$CFLAGS -fPIC" does, has the recipe's in it already."""
    items = value if isinstance(value, list | tuple) else [value]
    builds_on = any(isinstance(item, Expanded) and re.search(rf"\$\{{?{name}\b", item.text) for item in items)
    return name in handed and not (builds_on and handed[name] == f'"${name}"')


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
