"""Which files a diff changes, and how their names and line endings map onto a folder."""

import os
import re
from pathlib import Path

from msgspec import Struct

_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_GIT = re.compile(rb'diff --git ("?a/.+) ("?b/.+)')


class DiffSection(Struct):
    """The part of a diff that is about one file. The text before the first file is a section without names."""

    names: list[str] = []
    lines: list[tuple[bytes, bool]] = []  # with whether it is a line of the file, rather than of the diff's syntax
    creates: bool = False
    hunks: int = 0


def sections(text: bytes) -> list[DiffSection]:
    found = [DiffSection()]
    lines = re.findall(rb"[^\n]*\n", text)
    old = new = 0  # lines left in the hunk
    for line, following in zip(lines, [*lines[1:], b""], strict=False):
        in_hunk = (old > 0 or new > 0) and line[0] in b" +-\r\n\t"
        if in_hunk:
            old -= line[0] not in b"+"
            new -= line[0] not in b"-"
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            found[-1].hunks += 1
            found[-1].creates |= line.startswith(b"@@ -0,0 ")
        elif not line.startswith(b"\\"):
            old = new = 0
            _read_header(line, following, found)
        found[-1].lines.append((line, in_hunk and not following.startswith(b"\\")))
    return found


def _read_header(line: bytes, following: bytes, found: list[DiffSection]) -> None:
    if git := _GIT.match(line):
        found.append(DiffSection([_name(git[1]), _name(git[2])]))
    elif (line[:4], following[:4]) in ((b"--- ", b"+++ "), (b"*** ", b"--- ")) and not line.rstrip().endswith(b"****"):
        first = found[-1].lines[:1]
        if found[-1].hunks or not first or not _GIT.match(first[0][0]):
            found.append(DiffSection())
        names = [_name(line[4:]), _name(following[4:])]
        found[-1].names = [name for name in names if name != "/dev/null"]
        found[-1].creates |= names[0] == "/dev/null"
    elif line.startswith((b"new file mode", b"*** 0 ****")):
        found[-1].creates = True


def _name(field: bytes) -> str:
    field = field.strip()
    if quoted := re.match(rb'"((?:[^"\\]|\\.)*)"', field):
        return os.fsdecode(quoted[1].decode("unicode_escape", "replace").encode("latin-1", "replace"))
    # A tab ends a name that may hold spaces; without a tab, a date may follow after spaces.
    return os.fsdecode(re.split(rb"\t| +(?=\d{4}-\d\d-\d\d|[A-Z][a-z]{2} [A-Z][a-z]{2} +\d|\()", field)[0].rstrip())


def _stripped(section: DiffSection, level: int) -> list[str]:
    splits = (re.split("/+", name) for name in section.names)
    return [
        "/".join(parts[level:]) for parts in splits if len(parts) > level and parts[level] and ".." not in parts[level:]
    ]


def _target(section: DiffSection, folder: Path, level: int) -> Path | None:
    return next((folder / name for name in reversed(_stripped(section, level)) if os.path.isfile(folder / name)), None)


def changed(found: list[DiffSection]) -> list[DiffSection]:
    """Those whose files must be there beforehand."""
    named = [section for section in found if section.names]
    created = {section.names[-1] for section in named if section.creates}
    return [section for section in named if section.names[-1] not in created]


def guess_level(found: list[DiffSection], folder: Path) -> int | None:
    """As in EasyBuild, the lowest level at which the first file that exists does so, by its new name.

    Where that could only fail, it is the level at which most of the files exist, by either name.
    """
    named, needed = [section for section in found if section.names], changed(found)
    levels = range(max(name.count("/") for section in named for name in section.names) + 1)
    first = next((level for section in named for level in levels if _fits(section, folder, level)), None)
    if not needed:
        return _level_for_new_files(named, folder) if first is None else first
    scores = [sum(_target(section, folder, level) is not None for section in needed) for level in levels]
    if first is not None and scores[first] == max(scores):
        return first
    return scores.index(max(scores)) if max(scores) else None


def _fits(section: DiffSection, folder: Path, level: int) -> bool:
    """A diff that fills an empty file looks like one that creates it."""
    path = _target(DiffSection(section.names[-1:]), folder, level)
    return path is not None and not (section.creates and path.stat().st_size)


def _level_for_new_files(named: list[DiffSection], folder: Path) -> int | None:
    """EasyBuild asks for the level of these. We do so too, unless their names leave no doubt."""
    paths = [section.names[-1].split("/") for section in named]
    if all(len(parts) == 1 for parts in paths):
        return 0
    tops = {top for top in ("b", folder.name) if not os.path.lexists(folder / top)}
    return 1 if all(parts[0] in tops and parts[1:] and folder.name not in parts[1:-1] for parts in paths) else None


def missing_files(found: list[DiffSection], folder: Path, level: int) -> list[str]:
    absent = [s for s in found if s.names and not s.creates and _target(s, folder, level) is None]
    return [(_stripped(section, level) or section.names)[-1] for section in absent]


def rejects(found: list[DiffSection], folder: Path, level: int) -> list[Path]:
    paths = (folder / f"{name}.rej" for section in found for name in _stripped(section, level))
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def with_line_endings_of(found: list[DiffSection], folder: Path, level: int) -> bytes | None:
    """A unified diff again, each hunk with the line endings of its file. None where carriage returns play no part."""
    if any(section.names and not section.hunks and b"***" in section.lines[0][0] for section in found):
        return None
    text = []
    matters = False
    for section in found:
        ending = _ending_of(_target(section, folder, level)) if section.hunks else None
        # Where the diff's own lines end in CRLF, an editor converted all of it.
        converted = any(line.startswith(b"@@") and line.endswith(b"\r\n") for line, _ in section.lines)
        old_lines = [line for line, content in section.lines if content and line[0] in b" -"]
        adapt = ending is not None and not all(_ending(line) == ending for line in old_lines)
        matters |= adapt or (converted and ending == b"\r\n")
        for line, content in section.lines:
            bare = line.removesuffix(b"\n").removesuffix(b"\r")
            if content and ending and (adapt or converted):
                text.append(bare + ending)
            else:
                text.append(bare + b"\n" if converted or not section.hunks else line)
    return b"".join(text) if matters else None


def _ending(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n"


def _ending_of(path: Path | None) -> bytes | None:
    """None for a file that is missing, or mixes both kinds."""
    text = path.read_bytes() if path else b""
    returns, lines = text.count(b"\r\n"), text.count(b"\n")
    return None if not lines or 0 < returns < lines else b"\r\n" if returns else b"\n"
