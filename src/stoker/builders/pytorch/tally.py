"""Counting the failures in the output of PyTorch's run_test.py, which runs each file of tests as a suite.

A suite's output follows its "Running" line or, where suites run side by side, lies between two "LOG FILE" lines.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

TELLING_LINES = r"^(Running|(FINISHED )?PRINTING LOG FILE|FAIL|ERROR|UNEXPECTED SUCCESS)| failed!|failed consistently"
"""For `grep -E`: the whole output has hundreds of megabytes."""

_SUITE = r"(?P<suite>[\w/.-]+)(?: \d+/\d+)?"
_STARTS = re.compile(rf"Running {_SUITE} \.\.\. \[")
_LOG = re.compile(rf"(?P<end>FINISHED )?PRINTING LOG FILE of {_SUITE} \(")
_ENDS_BADLY = re.compile(rf"{_SUITE} failed!(?P<signal> Received signal)?")
_OF_UNITTEST = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (?P<test>\w+ \([\w.]+\).*)")
_OF_PYTEST = re.compile(r"(?:FAILED|ERROR)(?: \[[\d.]+s\]| CONSISTENTLY:)? (?P<test>[\w/.-]+\.py::\S+)")
_AFTER_RETRIES = re.compile(r"The following tests failed consistently: \[(?P<tests>.*)\]")


class SuiteFailures(Struct, frozen=True):
    failed: list[str]  # the tests, in suites that failed
    uncounted: list[str]  # suites that failed and named no test, or were killed
    unreported: list[str]  # suites with a test that failed each retry, which run_test.py did not list as failed


def tally(lines: Iterable[str]) -> SuiteFailures:
    named: dict[str, dict[str, None]] = defaultdict(dict)
    consistent: dict[str, dict[str, None]] = defaultdict(dict)
    killed: dict[str, bool] = {}  # by each suite that failed
    running, printing = "", ""
    for line in map(str.strip, lines):
        if match := _LOG.match(line):
            printing = "" if match["end"] else match["suite"]
        elif match := _STARTS.match(line):
            running = match["suite"]
        elif match := _ENDS_BADLY.match(line):
            killed[match["suite"]] = killed.get(match["suite"], False) or bool(match["signal"])
        elif match := _AFTER_RETRIES.match(line):
            tests = re.findall(r"'([^']*)'|\"([^\"]*)\"", match["tests"])
            consistent[printing or running] |= dict.fromkeys(map("".join, tests))
        elif match := _OF_UNITTEST.match(line) or _OF_PYTEST.match(line):
            named[printing or running][match["test"]] = None
    tests_of = {suite: consistent.get(suite) or named.get(suite) or {} for suite in killed}
    return SuiteFailures(
        failed=[test if "::" in test else f"{suite}: {test}" for suite, tests in tests_of.items() for test in tests],
        uncounted=[suite for suite, tests in tests_of.items() if killed[suite] or not tests],
        unreported=[suite for suite in consistent if suite not in killed],
    )
