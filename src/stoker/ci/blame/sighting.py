"""What one run in a work tree says of a test."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal

from stoker.results.model import UNTRIED, Report, Result, Way
from stoker.results.naming import starts_of_its_tests

Seen = Literal["passed", "failed", "absent", "unknown"]
_LINE = re.compile(r" \(line \d+\)$")
_NOT_FOUND = re.compile(r"^ERROR: (?:file or directory )?not found: (.*)$", re.MULTILINE)
_NO_MODULE = re.compile(r"^ModuleNotFoundError: No module named '([\w.]+)'$", re.MULTILINE)
_NONE_CHOSEN = re.compile(r"^No tests were found|^Ran 0 tests|Running 0 tests from", re.MULTILINE)


class Sighting:
    def __init__(self, report: Report, absent: Collection[str] = ()) -> None:
        self.report = report
        self.absent = absent

    @cached_property
    def results(self) -> dict[str, Result]:
        return {test.id: test for test in self.report.tests}

    def result_of(self, test: str) -> Result | None:
        """An example in Rust's documentation is named by its line, which any edit above it changes."""
        if test in self.results or not _LINE.search(test):
            return self.results.get(test)
        moved = [each for each in self.report.tests if _LINE.sub("", each.id) == _LINE.sub("", test)]
        return moved[0] if len(moved) == 1 else None

    def of(self, test: str, way: Way | None = None) -> Seen:
        """A test that does not build has given no answer, unless that is the `way` in which it is known to fail."""
        report = self.report
        if test in self.absent:
            return "absent"
        if result := self.result_of(test):
            if result.outcome == "not_run" or (result.way in ("build", "missing") and result.way != way):
                return "unknown"
            return "absent" if result.outcome in UNTRIED else "failed" if result.outcome == "failed" else "passed"
        if way in ("collection", "build") and any(name.startswith(starts_of_its_tests(test)) for name in self.results):
            return "passed"
        may_be_hidden = any(each.way in ("collection", "build") or ".setUp" in each.id for each in report.failed)
        if not report.is_whole or may_be_hidden:
            return "unknown"
        return "passed" if report.unnamed.get("passed") else "absent"


def said_to_be_absent(tests: Collection[str], output: str) -> set[str]:
    """Those that a runner has looked for in vain."""
    if _NONE_CHOSEN.search(output):
        return set(tests)
    places = _NOT_FOUND.findall(output)
    modules = tuple(f"{module}." for module in _NO_MODULE.findall(output))
    return {test for test in tests if test.startswith(modules) or any(_is_at(test, place) for place in places)}


def _is_at(test: str, place: str) -> bool:
    """pytest names a test by its absolute path, and a missing file or folder as it was given."""
    return f"/{place}".endswith(f"/{test}") or test.startswith((f"{place}::", f"{place.rstrip('/')}/"))
