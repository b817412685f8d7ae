"""Judging a run of lit, LLVM's test runner, by the lists and the counts that end its output."""

import re
from collections.abc import Sequence

_LIST = re.compile(r"^(?P<kind>[A-Z][A-Za-z ]+) Tests \(\d+\):\r?\n(?P<names>(?:  \S.*\n)+)", re.MULTILINE)
_COUNT = re.compile(r"^ +(?P<kind>[A-Z][A-Za-z ]*?) *: +(?P<count>\d+)", re.MULTILINE)


def counted_failures(output: str, kinds: Sequence[str], ignored: Sequence[str]) -> list[str] | None:
    """The tests that ended in one of these ways and hold none of the `ignored` texts. None if lit did not finish.

    Only the last summary is read, as a test of lit itself may print one too.
    """
    before, found, summary = output.rpartition("Testing Time:")
    counts = {match["kind"]: int(match["count"]) for match in _COUNT.finditer(summary)}
    if not (found and counts):
        return None
    lists = {match["kind"]: match["names"].splitlines() for match in _LIST.finditer(before)}
    failures = []
    for kind in kinds:
        count = counts.get(kind, 0)
        names = [name.strip() for name in lists.get(kind, [])][:count]
        failures += [name for name in names if not any(text in name for text in ignored)]
        failures += ["(not named)"] * (count - len(names))
    return failures
