"""Change parts of a recipe's text, and leave every other character as it is."""

import ast
import re
from typing import NamedTuple

from stoker.recipe.language.interpreter import parse


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    """Gathers edits, which must not overlap. New text is given with LF, and gets the file's line ends."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.tree = parse(text, path)
        ends = list(re.finditer(r"\r\n?|\n", text))
        self._newline = ends[0][0] if ends else "\n"
        self._line_starts = [0, *(end.end() for end in ends)]
        self._edits: list[Edit] = []

    def assignments(self, name: str) -> list[ast.Assign | ast.AugAssign]:
        """Those at the top level, in order."""
        return [
            node
            for node in self.tree.body
            if isinstance(node, ast.Assign | ast.AugAssign)
            and [getattr(each, "id", "") for each in getattr(node, "targets", None) or [node.target]] == [name]  # type: ignore[union-attr]
        ]

    def start(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def line_end(self, node: ast.expr | ast.stmt) -> int:
        """After any comment that follows it."""
        found = re.compile(r"[\r\n]").search(self.text, self.end(node))
        return found.start() if found else len(self.text)

    def indent(self, node: ast.expr) -> str:
        line = self.text[self._line_starts[node.lineno - 1] : self.start(node)]
        return line[: len(line) - len(line.lstrip())]

    def _offset(self, line: int, column: int) -> int:
        start = self._line_starts[line - 1]  # ast counts columns in bytes of UTF-8
        return start + len(self.text[start : start + column].encode()[:column].decode(errors="ignore"))

    def replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        self.replace_span(self.start(node), self.end(node), text)

    def replace_value(self, node: ast.expr, value: object) -> None:
        """A string keeps the author's quotes."""
        is_doubled = self.text[self.start(node)] == '"' and repr(value) == f"'{value}'"
        self.replace(node, f'"{value}"' if is_doubled else repr(value))

    def replace_span(self, start: int, end: int, text: str) -> None:
        self._edits.append(Edit(start, end, text))

    def insert(self, at: int, text: str) -> None:
        self._edits.append(Edit(at, at, text))

    def append(self, statement: str) -> None:
        self.insert(len(self.text), ("" if self.text.endswith(("\n", "\r")) else "\n") + statement + "\n")

    def assign(self, name: str, value: str) -> None:
        """In place where the recipe sets it once, so that the lines which use it follow."""
        nodes = self.assignments(name)
        stores = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node.id == name]
        if nodes and isinstance(nodes[0], ast.Assign):
            self.replace(nodes[0], f"{name} = {value}")
        if not nodes or sum(isinstance(node.ctx, ast.Store) for node in stores) > 1:
            self.append(f"{name} = {value}")

    def result(self) -> str:
        pieces, position = [], 0
        for edit in sorted(self._edits, key=lambda edit: edit.start):
            pieces += [self.text[position : edit.start], edit.text.replace("\n", self._newline)]
            position = edit.end
        return "".join(pieces) + self.text[position:]
