"""What the code in a module file can ask and do, in either syntax."""

import os
import re
from collections.abc import Iterable
from typing import Literal, Protocol

from msgspec import Struct

from stoker.modules.model import AddPath, Change, SetVariable

MAX_DEPTH = 40
MAX_TEXT = 4 << 20

LOADS = ("load", "depends_on", "always_load")
WITHOUT_EFFECT = (
    *("help", "family", "add_property", "prereq", "prereq_any", "complete", "set_shell_function"),
    *("io.stderr:write", "LmodMessage", "LmodWarning"),
)
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

PathKind = Literal["any", "file", "dir"]
PATH_TESTS = {"any": os.path.exists, "file": os.path.isfile, "dir": os.path.isdir}


class CodeError(Exception):
    """The code is faulty, or does something that only a module tool can work out."""

    def __init__(self, reason: str = "is beyond what stoker reads") -> None:
        super().__init__(reason)
        self.line = 0


class Call(Struct, frozen=True):
    """Of one of Lmod's functions. A Tcl command goes by the name of its twin there."""

    function: str
    arguments: tuple[str, ...]


class ModuleHost(Protocol):
    """What stands in for the module tool while a module loads."""

    name: str  # of that module

    def getenv(self, variable: str) -> str | None: ...

    def is_loaded(self, module: str) -> bool: ...

    def exists(self, path: str, kind: PathKind) -> bool: ...

    def perform(self, call: Call) -> None:
        """Raises CodeError for one that it doesn't know."""


def change_of(call: Call) -> Change | None:
    match call.function, call.arguments:
        case "setenv" | "pushenv", (name, value) if VARIABLE.fullmatch(name) and "\0" not in value:
            return SetVariable(name, value, push=call.function == "pushenv")
        case "prepend_path" | "append_path", (name, path, *more) if VARIABLE.fullmatch(name) and len(more) < 2:
            if all(call.arguments) and "\0" not in path:
                return AddPath(name, path, call.function == "append_path", *more)
    return None


def is_among(name: str, modules: Iterable[str]) -> bool:
    """A name without a version means any."""
    return any(f"{module}/".startswith(f"{name}/") for module in modules)


def joined(texts: Iterable[str], separator: str = "") -> str:
    pieces = list(texts)
    if sum(map(len, pieces)) > MAX_TEXT:
        raise CodeError(f"makes a text of more than {MAX_TEXT >> 20} MiB")
    return separator.join(pieces)


def tidy(path: str) -> str:
    return os.path.normpath(re.sub("//+", "/", path)) if path else ""
