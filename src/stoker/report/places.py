"""The file and line in a checkout that a failure points to."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from stoker.ci.state.folder import state_dir
from stoker.report.failures import Failure
from stoker.report.logs import lines_from
from stoker.results.shell import unquote

LINES_BELOW = 40  # pytest names the place below the assertion
PLACE = re.compile(r"""File "([^"]+)", line (\d{1,9})|(?<![^\s'"(\[])([^\s:'"(\[]+):(\d{1,9})\b""")
LINES_OF_A_SCRIPT = 30
CHANGE_OF_FOLDER = re.compile(r"""(?:^\$?|&&|[;(]) *(?:cd|pushd) +("[^"\n]*"|'[^'\n]*'|[^\s;&|)]+)""", re.MULTILINE)
RECIPE = re.compile(r"== building \S+ from (.+)")
Place = tuple[str, int | None]


def place_of(failure: Failure, checkout: Path) -> Place | None:
    """Only a file that is there counts, as logs name system headers and unpacked sources too."""
    top = Path(os.path.realpath(checkout))
    folders = folders_of(failure.first.log)
    for name, line in _mentions(failure):
        for folder in folders if "\0" not in name else ():
            file = Path(os.path.realpath(folder / name))
            if file.is_relative_to(top) and os.path.isfile(file):
                return str(file.relative_to(top)), line
    return None


def folders_of(log: str | None) -> list[Path]:
    """A job runs in the folder of its pipeline file, which also holds its log. Its script may leave that."""
    above = Path(log).parents if log else ()
    roots = [folder.parent for folder in above if folder == state_dir(folder.parent)]
    return [*(_entered(log, roots[0]) if log and roots else ()), *roots, Path.cwd()]


def _entered(log: str, folder: Path) -> list[Path]:
    """By the script, with which the log begins; the last first."""
    start = "\n".join(line.text for line in lines_from(log, 1, LINES_OF_A_SCRIPT))
    entered = []
    for found in CHANGE_OF_FOLDER.finditer(start):
        if os.path.isdir(inner := folder / unquote(found[1])):
            entered.append(folder := inner)
    return entered[::-1]


def _mentions(failure: Failure) -> Iterator[Place]:
    log = failure.first.log
    if failure.first.phase:  # a package: its `Makefile` is not the checkout's
        yield from ((found[1], None) for line in lines_from(log, 1, 5) if (found := RECIPE.match(line.text)))
        return
    for finding in failure.findings[:1]:
        is_test = finding.subject_type == "test"
        below = lines_from(log, finding.lines[0], LINES_BELOW) if is_test and finding.evidence else ()
        for line in (*finding.evidence[:1], *below, *finding.evidence[1:]):
            yield from _places(line.text)
        if is_test:
            yield finding.subject.partition("::")[0], None
    if not failure.findings:
        yield from _places(failure.cause[0])


def _places(text: str) -> Iterator[Place]:
    return ((found[1] or found[3], int(found[2] or found[4]) or None) for found in PLACE.finditer(text))
