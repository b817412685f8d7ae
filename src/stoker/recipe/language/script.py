"""What a recipe's text sets, and on which lines."""

import ast
from typing import Any

from msgspec import Struct

from stoker.errors import InputError
from stoker.recipe.language.limits import MAX_NAME, Budget
from stoker.recipe.model import STANDARD, Dialect, Doubt


class Script(Struct, frozen=True):
    path: str
    arch: str  # the architecture that it was read for
    values: dict[str, Any]
    lines: dict[str, int]
    helpers: set[str]  # variables that the recipe itself reads or loops over
    origins: dict[int, tuple[ast.expr, Any]]
    budget: Budget  # what is left once these values are paid for
    judged: set[str] = set()  # unknown names that are no misspellings
    variables: tuple[str, ...] = ()  # of the environment, that it read
    saw_files: bool = False
    warnings: list[str] = []
    doubts: list[Doubt] = []
    dialect: Dialect = STANDARD

    def warn(self, line: int, text: str) -> None:
        self.warnings.append(f"{self.path}:{line}: {text}")

    def doubt(self, error: InputError) -> None:
        self.doubts.append(Doubt(error.cause, error.line or 1, error.hint))
        self.warn(error.line or 1, f"{error.cause}, so it has no effect")

    def line_of(self, container: Any, key: Any, fallback: int) -> int:
        """Where an item of a list, tuple or dict was written, as nearly as can be told."""
        if container is self.values:
            return self.lines.get(key, fallback)
        node = self.origins.get(id(container), (None,))[0]
        if isinstance(node, ast.Dict):
            written = (name for name in node.keys if isinstance(name, ast.Constant) and name.value == key)
            return next(written, node).lineno
        if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == len(container) and isinstance(key, int):
            return node.elts[key].lineno
        if isinstance(key, int) and id(container[key]) in self.origins:
            return self.origins[id(container[key])][0].lineno
        return fallback


class ScriptPlace:
    """A value of the recipe and the way to it. Its line is only worked out on demand, as few are ever needed."""

    __slots__ = ("key", "parent", "script", "value")

    def __init__(self, script: Script, value: Any, parent: "ScriptPlace | None" = None, key: Any = None) -> None:
        self.script = script
        self.value = value
        self.parent = parent
        self.key = key

    def __getitem__(self, key: Any) -> "ScriptPlace":
        return ScriptPlace(self.script, self.value[key], self, key)

    def items(self) -> list["ScriptPlace"]:
        """The items of a list or tuple; any other value stands for a list of itself."""
        if isinstance(self.value, list | tuple):
            return [ScriptPlace(self.script, item, self, at) for at, item in enumerate(self.value)]
        return [] if self.value is None else [self]

    def entries(self) -> dict[Any, "ScriptPlace"]:
        return {key: ScriptPlace(self.script, item, self, key) for key, item in self.value.items()}

    @property
    def line(self) -> int:
        return self.script.line_of(self.parent.value, self.key, self.parent.line) if self.parent else 1

    def error(self, cause: str, hint: str | None = None) -> InputError:
        return InputError(cause, file=self.script.path, line=self.line, hint=hint)

    def wrong(self, what: str, expected: str, hint: str | None = None) -> InputError:
        if hint is None and type(self.value) in (int, float) and "text" in expected:
            hint = "put it in quotes"
        return self.error(f"{what} must be {expected}, not {self.value!r:.80}", hint or f"write it as {expected}")

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.wrong(what, "text")
        return self.value

    def name(self, what: str, *, may_be_empty: bool = False) -> str:
        """Text that becomes part of a module's name, and so of a path."""
        text = self.text(what)
        if not text and not may_be_empty:
            raise self.error(f"{what} is empty", "fill it in")
        if len(text) > MAX_NAME:
            raise self.error(f"{what} is longer than {MAX_NAME} characters", "shorten it")
        if "/" in text or " " in text or not text.isprintable() or text in (".", ".."):
            hint = "it names a folder and a module: leave out slashes, spaces and control characters"
            raise self.error(f"{what} can't be {text!r}", hint)
        return text
