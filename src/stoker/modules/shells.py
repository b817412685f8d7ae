"""Commands that hand any text to a shell unchanged."""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from typing import Literal

from stoker.modules.model import SetVariable

Shell = Literal["sh", "csh", "fish"]

_UNSET = {"sh": "unset", "csh": "unsetenv", "fish": "set -e"}


def script(shell: Shell, variables: Mapping[str, str], aliases: Mapping[str, str], unset: Iterable[str] = ()) -> str:
    """Commands to evaluate or to source."""
    if shell == "sh":
        lines = [f"export {name}={shlex.quote(value)};" for name, value in variables.items()]
        lines += [f"alias {shlex.quote(f'{name}={command}')};" for name, command in aliases.items()]
    elif shell == "csh":
        lines = [f"setenv {name} {_csh_word(value)};" for name, value in variables.items()]
        lines += [f"alias {_csh_word(name)} {_csh_word(command)};" for name, command in aliases.items()]
    else:
        lines = [f"set -gx {name} {_fish_word(value)};" for name, value in variables.items()]
        lines += [f"alias {_fish_word(name)} {_fish_word(command)};" for name, command in aliases.items()]
    lines += [f"{_UNSET[shell]} {name};" for name in unset]
    return "".join(f"{line}\n" for line in lines)


def for_system(text: str) -> bytes:
    """As `os.fsencode`, but a locale that knows only ASCII gets a module's text in UTF-8, as its file has it."""
    return _bytes(text) if sys.getfilesystemencoding() == "ascii" else os.fsencode(text)


def environment_for_system(env: Mapping[str, str]) -> dict[bytes, bytes]:
    return {for_system(name): for_system(value) for name, value in env.items()}


def exact_export(change: SetVariable) -> dict[str, str]:
    """By type of shell, a one-line command that sets a variable, and survives any module tool and any `eval`.

    It runs after the tool's own, so there is none for a variable that takes in its earlier value.
    """
    name = change.name
    if name in change.reads:
        return {}
    form, values = "".join(change.pieces(_octal, lambda _: "%s")), "".join(f' "${{{each}-}}"' for each in change.reads)
    # The dot keeps final newlines, which a command substitution would drop.
    posix = f'{name}="$(printf \'{form}.\'{values})"; export {name}="${{{name}%.}}";'
    word = "".join(change.pieces(_fish_escapes, lambda variable: f'"${variable}"'))
    return {"sh": posix, "fish": f"set -gx {name} {word};"}


def exact_alias(name: str, command: str) -> dict[str, str]:
    return {"sh": f"alias {name}=\"$(printf '{_octal(command)}')\";", "fish": f"alias {name} {_fish_escapes(command)};"}


def flattened(text: str) -> str:
    """The nearest text that every module tool can quote."""
    return on_one_line(text).rstrip(" ")


def on_one_line(text: str) -> str:
    return "".join(" " if character < " " else character for character in text)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _octal(text: str) -> str:
    return "".join(chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in _bytes(text))


def _fish_escapes(text: str) -> str:
    return "".join(chr(byte) if bytes([byte]).isalnum() else f"\\X{byte:02x}" for byte in _bytes(text)) or "''"


def _csh_word(text: str) -> str:
    # A backslash stands outside the quotes, where it means the same with and without `backslash_quote`.
    escapes = {"'": "'\\''", "\\": "'\\\\'", "!": "'\\!'", "\n": "\\\n"}
    return "'" + text.translate(str.maketrans(escapes)) + "'"


def _fish_word(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "'\\n'") + "'"
