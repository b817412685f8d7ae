"""Read a test report from a log or from JUnit XML. The runner is detected by content."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from os import PathLike

from msgspec.structs import replace

from stoker.results.joining import of_one_log, with_distinct_names
from stoker.results.model import Report
from stoker.results.readers.automake import AutomakeReader
from stoker.results.readers.base import Line, Reader
from stoker.results.readers.bazel import BazelReader
from stoker.results.readers.cargo import CargoReader
from stoker.results.readers.ctest import CTestReader
from stoker.results.readers.go import GoReader
from stoker.results.readers.gtest import GoogleTestReader
from stoker.results.readers.junit import read_junit
from stoker.results.readers.meson import MesonReader
from stoker.results.readers.prove import ProveReader
from stoker.results.readers.pytest import PytestReader
from stoker.results.readers.tap import TapReader
from stoker.results.readers.unittest import UnittestReader
from stoker.system.logs import BLOCK_SIZE, LogSource, lines_in

MAX_LINE = 4_000  # characters read of one line, nearly all from its start
MAX_NESTING = 3  # runners inside runners
READERS: dict[str, type[Reader]] = {
    "bazel": BazelReader,
    "gtest": GoogleTestReader,
    "ctest": CTestReader,
    "meson": MesonReader,
    "pytest": PytestReader,
    "unittest": UnittestReader,
    "automake": AutomakeReader,
    "cargo": CargoReader,
    "go": GoReader,
    "prove": ProveReader,
    "tap": TapReader,
}
_START = re.compile("|".join(f"(?P<{name}>{reader.start})" for name, reader in READERS.items()))
_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([AB0]|[\]_][^\x07\x1b]*(?:\x07|\x1b\\))")
# What GitHub Actions (also through `gh run view --log`), GitLab, Jenkins, `ts`, Docker and OBS put before each line.
_STAMP = re.compile(
    r"(?:[^\t]{1,200}+\t[^\t]{1,200}+\t\ufeff?)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
    r"(?: \d\d[OE][ +]| (?:##\[error\])?|$)"
    r"|\[(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\](?: |$)"
    r"|(?:[A-Z][a-z]{2} \d\d |\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d(?: |$)"
    r"|(?:#\d+ \d+\.\d+|\[ *\d+s\])(?: |$)"
)
_XML = re.compile(r"\s*(?:<\?xml|<!--|<!DOCTYPE|<testsuite)")


def read_report(path: str | PathLike[str], tap: Callable[[bytes], object] | None = None) -> Report:
    """A log or JUnit XML; "-" is standard input. `tap` is given its bytes."""
    source = LogSource(path, tap)
    pieces = source.pieces()
    head = next(pieces, "")
    if _XML.match(head):
        report = with_distinct_names(read_junit(chain([head.lstrip()], pieces), source.name))
    else:
        report = read_lines(lines_in(chain([head], pieces), BLOCK_SIZE))
    if source.damage:
        return replace(report, complete=False, problems=(*report.problems, source.damage))
    return report


def read_log(path: str | PathLike[str]) -> Report:
    """What a command printed, which is no XML however it begins."""
    return read_lines(log_lines(path))


def log_lines(path: str | PathLike[str]) -> Iterator[str]:
    return lines_in(LogSource(path).pieces(), BLOCK_SIZE)


def read_lines(lines: Iterable[str]) -> Report:
    """Read a log, given as one string per line. Colour and the time stamps of CI systems are removed."""
    return _read(_without_excerpts(enumerate(map(clean_line, lines), 1)), MAX_NESTING)


def clean_line(line: str) -> str:
    if "\x1b" in line:
        line = _COLOUR.sub("", line)
    if stamp := _STAMP.match(line):
        line = line[stamp.end() :]
    line = line.rstrip().replace("\xa0", " ")  # as copied from a web page
    line = line.rpartition("\r")[2] if "\r" in line else line
    # A runner's status follows whatever the test left on the line.
    return line if len(line) <= MAX_LINE else line[: MAX_LINE - 500] + line[-500:]


def _without_excerpts(lines: Iterable[Line]) -> Iterator[Line]:
    """EasyBuild 4 repeats the start of a failed command's output, which would read as a run that was cut short."""
    left = 0
    for number, line in lines:
        if "build failed (first 300 chars): " in line:
            left = 300 - len(line.partition("chars): ")[2])
        elif left > 0 and not line.startswith("== "):
            left -= len(line) + 1
        else:
            left = 0
            yield number, line


def _read(lines: Iterable[Line], nesting: int) -> Report:
    runs: list[Report | None] = []
    reader: Reader | None = None
    for number, line in lines if nesting else ():
        start = _START.match(line)
        if start and start.lastgroup and not (reader and reader.holds(line, start.lastgroup)):
            if reader and (run := reader.finish()):
                runs.append(run)
            reader = READERS[start.lastgroup](partial(_read, nesting=nesting - 1))
        if reader:
            reader.feed(number, line)
    runs.append(reader.finish() if reader else None)
    return of_one_log([run for run in runs if run])
