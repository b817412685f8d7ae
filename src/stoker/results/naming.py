"""One test under two names, and names that stand for many tests."""

import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from stoker.results.model import Report

_UNITTEST_MODULE = re.compile(r"^unittest\.loader\.\w+\.")


def console_ids(console: Report, files: Report) -> dict[str, str]:
    """The failed tests that pytest's XML names otherwise than its command line does.

    The XML starts from pytest's root folder, and has dots for slashes. The command line starts from the present folder.
    """
    if console.runner != "pytest":
        return {}
    shown, reported = ({test.id for test in each.failed} for each in (console, files))
    by_name = defaultdict(list)
    for test in sorted(shown - reported):
        by_name[_parts(test)[-1]].append(test)
    ids = {}
    for test in sorted(reported - shown):
        parts = _parts(test)
        alike = [each for each in by_name[parts[-1]] if _end_alike(parts, _parts(each))]
        if len(alike) == 1:
            ids[test] = alike[0]
    return ids


def _parts(test: str) -> list[str]:
    name, bracket, parameters = test.partition("[")
    *outer, last = [part for part in re.split(r"\.py\b|[/.:]", name) if part] or [name]
    return [*outer, last + bracket + parameters]


def _end_alike(one: list[str], other: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def with_reported_ids(report: Report, ids: Mapping[str, str]) -> Report:
    """Undo `console_ids` in the report of a rerun."""
    reported = {shown: test for test, shown in ids.items()}
    tests = (replace(test, id=reported[test.id]) if test.id in reported else test for test in report.tests)
    return replace(report, tests=tuple(tests))


def starts_of_its_tests(suite: str) -> tuple[str, ...]:
    """A file that can't be imported, or a package that does not build, fails under its own name."""
    suite = _UNITTEST_MODULE.sub("", suite)
    return f"{suite}::", f"{suite}.", f"{suite}/"


def id_before_renaming(test: str, renamed: Mapping[str, str]) -> str | None:
    """`renamed` has the old path of each file. A test's id may start from any folder above its file."""
    for new, old in renamed.items():
        for spell in (_as_pytest, _as_unittest):
            for start in (0, *(found.end() for found in re.finditer("/", new))):
                if old[:start] == new[:start] and test.startswith(now := spell(new[start:])):
                    return spell(old[start:]) + test.removeprefix(now)
    return next((old for new, old in renamed.items() if new == test), None)


def _as_pytest(file: str) -> str:
    return f"{file}::"


def _as_unittest(file: str) -> str:
    return file.removesuffix(".py").replace("/", ".") + "."
