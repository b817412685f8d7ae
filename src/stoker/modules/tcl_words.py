"""Split Tcl into commands and words. Nothing is substituted yet."""

import re
from typing import NamedTuple

from stoker.modules.calls import MAX_DEPTH, CodeError

_GAP = re.compile(r"(?:[ \t]|\\\n)*")
_BETWEEN_COMMANDS = re.compile(r"(?:[\s;]|#(?:[^\\\n]|\\.)*+)*+", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_PIECE = re.compile(
    r"\\(?P<escape>[0-3][0-7]{2}|\n[ \t]*|.)|\$(?P<name>(?:\w|::)+(?:\(\w+\)|\()?)|\$\{(?P<braced>[^}]+)\}|\w+|.",
    re.DOTALL | re.ASCII,
)
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_OPERATOR = re.compile(r"\s*(&&|\|\||[=!]=|eq\b|ne\b|[!()]|)\s*")


class TclVariable(NamedTuple):
    name: str


class TclCommand(NamedTuple):
    words: list["Word"]
    line: int


class Substitution(NamedTuple):
    commands: list[TclCommand]


Word = list[str | TclVariable | Substitution]


def commands_in(script: str, line: int) -> list[TclCommand]:
    scanner = _TclScanner(script, line)
    try:
        return scanner.commands("")
    except CodeError as error:
        error.line = scanner.line
        raise


def terms_in(expression: str, line: int) -> list[str | Word]:
    """Its operators, and the words between them."""
    return _TclScanner(expression, line).terms()


class _TclScanner:
    def __init__(self, text: str, line: int) -> None:
        self.line = line
        self._text = text
        self._at = self._counted = self._depth = 0

    def commands(self, end: str) -> list[TclCommand]:
        commands = []
        while self._after(_BETWEEN_COMMANDS) not in ("", end):
            self.line += self._text.count("\n", self._counted, self._at)
            self._counted = self._at
            command = TclCommand([], self.line)
            while self._after(_GAP) not in ("", "\n", ";", end):
                command.words.append(self._word(" \t\n;" + end))
                if self._next not in " \t\n;" + end and not self._text.startswith("\\\n", self._at):
                    raise CodeError
            commands.append(command)
        return commands

    def terms(self) -> list[str | Word]:
        terms: list[str | Word] = []
        while self._next:
            operator = _OPERATOR.match(self._text, self._at)
            assert operator is not None
            self._at = operator.end()
            if operator[1] or self._next:
                terms.append(operator[1] or self._operand())
        return terms

    def _operand(self) -> Word:
        if self._next not in '"{$[0123456789':
            raise CodeError
        return self._word("") if self._next in '"{' else [self._piece()]

    @property
    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _after(self, pattern: re.Pattern[str]) -> str:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return self._next

    def _word(self, ends: str) -> Word:
        if self._next == "{":
            return [self._braced()]
        pieces = []
        if self._next != '"':
            while self._next not in ends and not self._text.startswith("\\\n", self._at):
                pieces.append(self._piece())
            return pieces
        self._at += 1
        while self._next != '"':
            pieces.append(self._piece())
        self._at += 1
        return pieces

    def _braced(self) -> str:
        depth = 0
        for match in _BRACE.finditer(self._text, self._at):
            depth += {"{": 1, "}": -1}.get(match[0], 0)
            if not depth:
                start, self._at = self._at + 1, match.end()
                return self._text[start : match.start()]
        raise CodeError

    def _piece(self) -> str | TclVariable | Substitution:
        if (piece := _PIECE.match(self._text, self._at)) is None:
            raise CodeError
        self._at = piece.end()
        if piece["escape"]:
            return _unescaped(piece["escape"])
        if name := piece["name"] or piece["braced"]:
            return TclVariable(name)
        return self._substitution() if piece[0] == "[" else piece[0]

    def _substitution(self) -> Substitution:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise CodeError(f"is nested more than {MAX_DEPTH} deep")
        commands = self.commands("]")
        if self._next != "]":
            raise CodeError
        self._at += 1
        self._depth -= 1
        return Substitution(commands)


def _unescaped(escape: str) -> str:
    if escape[0] == "\n":
        return " "
    if len(escape) == 3:
        return chr(int(escape, 8))
    if escape in "xuU01234567":
        raise CodeError
    return _ESCAPES.get(escape, escape)
