"""What clang-format, clang-tidy and ruff say of which line, in each of their formats for people."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from stoker.diagnose.model import Line
from stoker.diagnose.text import Stretch, without_escapes
from stoker.system.logs import LogSource

MOST_REMARKS = 10_000
LONGEST_LINE = 2000
TIDY_GROUPS = (
    "abseil|altera|android|boost|bugprone|cert|clang|concurrency|cppcoreguidelines|darwin|fuchsia|google|hicpp"
    "|linuxkernel|llvm|llvmlibc|misc|modernize|mpi|objc|openmp|performance|portability|readability|zircon"
)
NUMBER = r"\d{1,9}"
PLACE = rf"(?P<file>[^\s:][^:]*):(?P<line>{NUMBER}):(?P<column>{NUMBER})"
CODE = r"(?P<check>[A-Z]{1,5}\d{3,4}|SyntaxError(?=:)|[a-z]+(?:-[a-z0-9]+)+(?=:)|unformatted(?=:)):?(?: \[\*\])?"
PYTHON_FILE = r"(?P<file>[^\s:][^:]*\.(?:pyi?|toml))"
ON_ONE_LINE = tuple(
    map(
        re.compile,
        (
            rf"{PLACE}: (?P<level>warning|error): (?P<message>.+) \[-W(?P<check>clang-format)-violations\]$",
            rf"{PLACE}: (?P<level>warning|error): (?P<message>.+) \[(?P<check>(?:{TIDY_GROUPS})-[\w.-]+)[\w.,-]*\]$",
            rf"{PYTHON_FILE}:(?P<line>{NUMBER}):(?P<column>{NUMBER}): {CODE} (?P<message>.+)",
            rf"{PYTHON_FILE}:(?P<line>{NUMBER}): \[(?P<check>[A-Z]+\d+|invalid-syntax)\] (?P<message>.+)",
            rf"(?P<message>Would reformat): {PYTHON_FILE}$",
        ),
    )
)
FOR_GITHUB = re.compile(
    rf"::\w+ title=[Rr]uff \((?P<check>[\w-]+)\),file=(?P<file>[^,:]+)(?:,line=(?P<line>{NUMBER}))?"
    rf"(?:,col=(?P<column>{NUMBER}))?[^:]*::(?:[^:]+:\d+:\d+: \S+ )?(?P<message>.+)"
)
HEADING = re.compile(rf"(?:(?:error|warning)\[(?P<named>[\w-]+)\](?:\[\*\])?:|{CODE}) (?P<message>.+)")
ARROW = re.compile(rf" *--> {PYTHON_FILE}:(?P<line>{NUMBER}):(?P<column>{NUMBER})$")
GROUP = re.compile(rf"{PYTHON_FILE}:$")
IN_GROUP = re.compile(rf" +(?P<line>{NUMBER}):(?P<column>{NUMBER}) +{CODE} (?P<message>.+)")
HUNK = re.compile(rf"@@ -({NUMBER})")
TOTAL = re.compile(
    r"Found \d+ errors?|\[\*\] \d+ fixable|No fixes available|\d+ warnings? (?:treated|generated)"
    r"|(?P<diffs>\d+ files? would be reformatted|Would fix \d+ error)"
)
EXCERPT = re.compile(r"$| |\d+ +[|+-]|help: |\.\.\.|\S+:\d+:\d+: note: ")
HINTS = re.compile(rf"\[(?:-Wclang-format|{TIDY_GROUPS})-|\.(?:pyi?|toml)(?::|\n@@)|Would reformat".encode())


class Remark(Struct, frozen=True):
    file: str
    line: int  # 0: the whole file
    column: int
    check: str  # such as F401, modernize-use-nullptr or clang-format
    message: str
    is_error: bool
    said: Line


class LintReader:
    def __init__(self) -> None:
        self.own_lines: set[int] = set()  # with the source that is quoted, which may say anything
        self._remarks: dict[tuple[str, int, str, str], Remark] = {}
        self._previous = Line(0, "")
        self._group = ""
        self._diff_of = ""
        self._next_in_hunk = 0
        self._hunks: list[Remark] = []  # they count only once ruff's total follows, as tests print diffs too
        self._diff_began = 0

    @property
    def remarks(self) -> list[Remark]:
        """One of a kind for each line: clang-format speaks of every space, and clang-tidy of a header many times."""
        return list(self._remarks.values())

    def read(self, lines: Iterable[Line]) -> None:
        for line in lines:
            if len(self._remarks) < MOST_REMARKS and len(line.text) <= LONGEST_LINE and self._is_own(line):
                self.own_lines.add(line.number)
            self._previous = line

    def _is_own(self, line: Line) -> bool:
        text, before = line.text, self._previous
        if found := next(filter(None, (pattern.match(text) for pattern in ON_ONE_LINE)), None):
            return self._add(found.groupdict(), line)
        if found := FOR_GITHUB.match(text):
            return self._add({key: unquote(value or "") for key, value in found.groupdict().items()}, line)
        if (found := ARROW.match(text)) and (heading := HEADING.match(before.text)):
            self.own_lines.add(before.number)
            return self._add(found.groupdict() | heading.groupdict(), before)
        if self._group and (found := IN_GROUP.match(text)):
            return self._add(found.groupdict() | {"file": self._group}, line)
        self._group = found["file"] if (found := GROUP.match(text)) else ""
        self._follow_diff(line)
        if found := TOTAL.match(text):
            if found["diffs"] and self._hunks:
                self._remarks |= {(each.file, each.line, "", ""): each for each in self._hunks}
                self.own_lines.update(range(self._diff_began, line.number))
                self._hunks = []
            return bool(self._remarks)
        quotes_source = any(each in before.text for each in ("-violations]", ": note: ", "-warnings-as-errors]"))
        return bool(self._group or (before.number in self.own_lines and (quotes_source or EXCERPT.match(text))))

    def _follow_diff(self, line: Line) -> None:
        text = line.text
        if text.startswith("+++ ") and self._previous.text == f"--- {text[4:]}":
            self._diff_of, self._diff_began = text[4:], self._diff_began if self._hunks else line.number - 1
        elif self._diff_of and (hunk := HUNK.match(text)):
            self._next_in_hunk = max(int(hunk[1]), 1)
        elif self._next_in_hunk and text.startswith(("+", "-")) and len(self._hunks) < MOST_REMARKS:
            self._hunks.append(
                Remark(self._diff_of, self._next_in_hunk, 0, "ruff", "ruff would change this", True, line)
            )
            self._next_in_hunk = 0
        elif self._next_in_hunk:
            self._next_in_hunk += 1

    def _add(self, parts: dict[str, str], said: Line) -> bool:
        check = parts.get("check") or parts.get("named") or "unformatted"
        line, column = (int(parts.get(key) or 0) for key in ("line", "column"))
        remark = Remark(parts["file"], line, column, check, parts["message"], parts.get("level") != "warning", said)
        self._remarks.setdefault((remark.file, line, check, remark.message), remark)
        return check != "clang-diagnostic-error"  # a compiler's error, which the rules explain better


def read_lint(log: Path | str) -> LintReader:
    reader, first_line = LintReader(), 1
    for block in LogSource(log).blocks():
        if reader.own_lines or HINTS.search(without_escapes(block)):
            reader.read(Stretch(first_line, block).lines())
        first_line += block.count(b"\n")
    return reader
