"""The text of a pipeline file, and where things stand in it, which tomllib does not tell."""

import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any

from stoker.errors import InputError
from stoker.system.text import read_unix_text

MAX_BYTES = 2**20
_KEY = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_DOTTED = rf"{_KEY}(?:[ \t]*\.[ \t]*{_KEY})*"
_TEXT_OR_COMMENT = r"""\"\"\"(?:\\.|.)*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\\n])*" | '[^'\n]*' | \#[^\n]*"""
_NUMBER_OR_DATE = re.compile(
    rf"""{_TEXT_OR_COMMENT}
    | (?<=[=\[,\s]) (?P<value>[+-]?(?:\d[\w.:+-]*(?:[ ]\d[\w.:+-]*)?|inf|nan)) (?=[ \t]*(?:[],}}\#\n]|\Z))""",
    re.DOTALL | re.VERBOSE,
)
_PIECE = re.compile(
    rf"""^[ \t]*\[+[ \t]*(?P<table>{_DOTTED})[ \t]*\]+[ \t]*(?:\#[^\n]*)?$ | ^[ \t]*(?P<key>{_DOTTED})[ \t]*=
    | {_TEXT_OR_COMMENT}""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


class PipelineDocument:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.text = read_unix_text(file, "the pipeline", MAX_BYTES)
        try:
            self.table: dict[str, Any] = tomllib.loads(self.text)
        except RecursionError:
            raise InputError("lists or tables are nested too deeply", file=file) from None
        except ValueError as error:
            place = re.search(r" \(at line (\d+), column \d+\)", str(error))
            cause, line = str(error).replace(place[0] if place else "", ""), self.text.count("\n") + 1
            line = int(place[1]) if place else line
            hint = "the line has a non-breaking space" if "\xa0" in self.text.split("\n")[line - 1] else None
            raise InputError(f"this is not TOML: {cause}", file=file, line=line, hint=hint) from None

    @cached_property
    def as_written(self) -> dict[str, Any]:
        """The table with each number and date as the text that was written: the version 3.10 is not 3.1."""

        def quoted(piece: re.Match[str]) -> str:
            is_safe = piece["value"] is None or re.fullmatch(r"0|-?[1-9]\d*", piece["value"])
            return piece[0] if is_safe else f'"{piece[0]}"'

        text = _NUMBER_OR_DATE.sub(quoted, self.text)
        return self.table if text == self.text else tomllib.loads(text)

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        lines: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        line, position = 1, 0
        for piece in _PIECE.finditer(self.text):
            if dotted := piece["table"] or piece["key"]:
                line, position = line + self.text.count("\n", position, piece.start()), piece.start()
                words = tuple(word.strip("\"'") for word in re.findall(_KEY, dotted))
                table, path = (words, words) if piece["table"] else (table, table + words)
                for length in range(1, len(path) + 1):
                    lines.setdefault(path[:length], line)
        return lines

    def line_of(self, *path: str) -> int:
        """Of the key, or else of the nearest table around it."""
        return next((self._lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self._lines), 1)

    def error(self, path: tuple[str, ...], cause: str, hint: str | None = None) -> InputError:
        return InputError(cause, file=self.file, line=self.line_of(*path), hint=hint)
