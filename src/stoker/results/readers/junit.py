"""JUnit XML from any tool, as a stream. Entities are refused, so a file can neither grow nor read other files."""

import math
import re
from collections.abc import Callable, Iterable
from xml.parsers import expat

import msgspec

from stoker.errors import InputError
from stoker.results.model import Outcome, Report, Result, Way, add_attempt
from stoker.results.readers.base import failure, way_in, way_of_exception
from stoker.results.readers.junit_text import well_formed
from stoker.results.readers.pytest_ids import module_id, node_id

MAX_DEPTH = 100
MAX_TEXT = 1_000_000  # characters kept of one element
MAX_TAG = 64 * 2**20  # bytes of one tag with its attributes
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")  # Surefire and nextest
_PARTS = ("failure", "error", "skipped", "system-out", "system-err", *_RETRIES)
_OF_A_MODULE = ("collection failure", "collection skipped")  # pytest's
# expat's words for a document that stops early
_CUT = ("no element found", "unclosed token", "partial character", "unclosed CDATA section")


class _XmlPart(msgspec.Struct, gc=False):
    tag: str
    attributes: dict[str, str]
    line: int
    chunks: list[str]
    size: int = 0

    @property
    def message(self) -> str:
        return self.attributes.get("message", "")

    @property
    def text(self) -> str:
        return "".join(self.chunks)


class _Suite(msgspec.Struct):
    name: str
    declared_tests: int
    declared_failures: int
    first: int  # where its cases begin among all


def read_junit(pieces: Iterable[str], name: str) -> Report:
    document = _Document(name)
    fed = 0
    try:
        for chunk in map(str.encode, well_formed(pieces)):
            document.parser.Parse(chunk, False)
            fed += len(chunk)
            if fed - document.parser.CurrentByteIndex > MAX_TAG:
                document.refuse(f"a tag is larger than {MAX_TAG // 2**20} MiB")
        document.parser.Parse(b"", True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        if reason not in _CUT:
            raise InputError(f"the XML is malformed: {reason}", file=name, line=error.lineno) from None
        document.incomplete("the XML ends early")
    return document.report()


class _Document:
    def __init__(self, name: str) -> None:
        self.name = name
        self.parser = parser = expat.ParserCreate("utf-8")  # it is text already, whatever it declares
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.EntityDeclHandler = lambda *_: self.refuse("the XML declares entities, which test reports never need")
        self.runner = "junit"
        self.tests: list[Result] = []
        self.suites: list[_Suite] = []  # those that are open
        self.case: dict[str, str] | None = None
        self.parts: list[_XmlPart] = []
        self.part: _XmlPart | None = None
        self.depth = self.part_depth = 0
        self.problems: list[str] = []
        self.complete = True

    @property
    def suite(self) -> str:
        return self.suites[-1].name

    def refuse(self, cause: str) -> None:
        raise InputError(cause, file=self.name, line=self.parser.CurrentLineNumber)

    def incomplete(self, problem: str) -> None:
        self.complete = False
        self.problems.append(problem)

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.refuse(f"the XML is nested more than {MAX_DEPTH} deep")
        if self.depth == 1 and tag not in ("testsuites", "testsuite"):
            self.refuse(f"this XML is no JUnit report: it starts with <{tag[:80]}>, not <testsuites> or <testsuite>")
        if tag == "testcase":
            self.case, self.parts = attributes, []
        elif tag in _PARTS and self.part is None:
            self.part, self.part_depth = _XmlPart(tag, attributes, self.parser.CurrentLineNumber, []), self.depth
            self.parser.CharacterDataHandler = self._text
        elif tag in ("testsuites", "testsuite"):
            self._open_suite(tag, attributes)
        elif tag == "property" and attributes.get("name") == "go.version":
            self.runner = "go"

    def _open_suite(self, tag: str, attributes: dict[str, str]) -> None:
        declared = _count(attributes, "tests"), _count(attributes, "failures", "errors")
        self.suites.append(_Suite(attributes.get("name", ""), *declared, len(self.tests)))
        known = {"pytest": "pytest", "pytest tests": "pytest", "AllTests": "gtest", "jest tests": "jest"}
        if self.depth <= 2 and self.runner == "junit" and self.suite in known:
            self.runner = known[self.suite]
        elif self.depth == 1 and tag == "testsuite" and {"disabled", "hostname"} <= set(attributes):
            self.runner = "junit" if "errors" in attributes else "ctest"

    def _text(self, text: str) -> None:
        if self.part is not None and self.part.size < MAX_TEXT:
            self.part.chunks.append(text)
            self.part.size += len(text)

    def _close(self, tag: str) -> None:
        if self.part is not None and self.depth == self.part_depth:
            part, self.part = self.part, None
            self.parser.CharacterDataHandler = None
            if self.case is not None:
                self.parts.append(part)
            else:
                self._suite_part(part)
        elif tag == "testcase" and self.case is not None:
            self._close_case(self.case)
            self.case = None
        elif tag in ("testsuites", "testsuite"):
            self._close_suite(self.suites.pop())
        self.depth -= 1

    def _suite_part(self, part: _XmlPart) -> None:
        if part.tag in ("failure", "error"):
            self.problems.append(f"the suite {self.suite} failed outside any test: {part.message or part.text}"[:500])
        elif self.runner == "bazel" and self.tests and (test := self.tests[-1]).outcome == "failed":
            # Bazel writes this XML for a test that wrote none, and puts the test's log beside the case.
            lines = [(part.line, line) for line in part.text.splitlines()]
            way = way_in(part.text[-2000:], test.way or "error")
            self.tests[-1] = failure(test.id, way, lines, message=test.message, time=test.time)

    def _close_case(self, case: dict[str, str]) -> None:
        if self.runner == "pytest" and "name" not in case:
            self.incomplete("pytest was interrupted")
            return
        self.tests.append(self._result(self._test_id(case), case))

    def _close_suite(self, suite: _Suite) -> None:
        cases = self.tests[suite.first :]
        if suite.declared_failures and not self.problems and not any(case.failed_attempts for case in cases):
            self.problems.append(f"the XML counts failures in {suite.name or 'a suite'} that none of its tests shows")
        # Elsewhere one name twice is two tests, since one's pass must not hide the other's failure.
        if self.runner == "go":
            self.tests[suite.first :] = _joined(cases, add_attempt)
        elif self.runner == "pytest":
            cases = _joined(cases, _as_pytest_teardown)
            has_reruns = 0 < suite.declared_tests < len(cases)
            self.tests[suite.first :] = _joined(cases, _as_pytest_rerun) if has_reruns else cases

    def _test_id(self, case: dict[str, str]) -> str:
        name, group = case.get("name", ""), case.get("classname", "")
        if self.runner == "pytest":
            is_module = self.parts and any(part.message in _OF_A_MODULE for part in self.parts)
            return module_id(f"{group}.{name}".lstrip(".")) if is_module else node_id(group, name, case.get("file", ""))
        if not group and name == self.suite and "duration" in case:
            self.runner = "bazel"
            return "//" + ":".join(re.sub(r"_shard_\d+/\d+$", "", name).rpartition("/")[::2])
        if self.runner in ("junit", "meson") and group == self.suite and (f"{group}:" in name or f"{group} / " in name):
            self.runner = "meson"
            return name
        if name == group or name.startswith(f"{group}."):
            return name or self.suite
        return f"{group or self.suite}.{name}".lstrip(".")

    def _result(self, test_id: str, case: dict[str, str]) -> Result:
        time, status = _seconds(case.get("time")), case.get("status", "")
        status = "skipped" if case.get("result") == "skipped" else status  # all that GoogleTest 1.10 says of it
        if not self.parts and status in ("", "run"):
            return Result(test_id, "passed", time)
        failures = [part for part in self.parts if part.tag in ("failure", "error")]
        retries = [part for part in self.parts if part.tag in _RETRIES]
        skip = next((part for part in self.parts if part.tag == "skipped"), None)
        if skip and self.runner == "ctest" and not re.match(r"SKIP_|Disabled", skip.message):
            return failure(test_id, "missing", [], status_lines=[skip.line], message=skip.message, time=time)
        if skip and "tagged with !mayfail" in skip.message:  # Catch2 says so of !shouldfail too
            return Result(test_id, "xfailed", time)
        if not (failures or retries or status in ("fail", "failed", "failure", "error")):
            return Result(test_id, _quiet_outcome(status, skip), time, message=skip.message[:200] if skip else "")
        result = self._failure(test_id, failures or retries, time)
        flaky = not failures and bool(retries) and all(part.tag.startswith("flaky") for part in retries)
        return msgspec.structs.replace(
            result,
            outcome="flaky" if flaky else "failed",
            attempts=len(retries) + 1,
            failed_attempts=len(retries) + (not flaky),
        )

    def _failure(self, test_id: str, failures: list[_XmlPart], time: float | None) -> Result:
        told = [part for part in failures if part.text.strip()] or [p for p in self.parts if p.tag.startswith("system")]
        lines = [(part.line + n, line) for part in told for n, line in enumerate(part.text.splitlines())]
        message = failures[0].message if failures else ""
        whole = f"{message}\n{''.join(part.text[:2000] for part in told)}"
        way: Way = "error" if failures and "rror" in failures[0].tag else "assertion"
        if message == "collection failure" or test_id == "pytest.py::internal":
            way = "collection"
            self.incomplete(f"pytest could not collect {test_id}")
        elif self.runner == "pytest":
            way = way_in(message, "error") if way == "error" else way_of_exception(message)
        elif whole.strip().startswith("Test unexpectedly passed"):
            way = "unexpected-pass"
        else:
            way = "timeout" if re.match(r"Timeout|.*code 142", message) else way_in(whole, way)
        status_lines = [part.line for part in failures[:1]]
        return failure(test_id, way, lines, status_lines=status_lines, message=message, time=time)

    def report(self) -> Report:
        runner = "junit" if self.runner in ("go", "jest") else self.runner
        return Report(runner, self.complete, tuple(self.tests), {}, tuple(self.problems))


def _quiet_outcome(status: str, skip: _XmlPart | None) -> Outcome:
    if skip:
        return "xfailed" if skip.attributes.get("type") == "pytest.xfail" else "skipped"
    return "disabled" if status in ("notrun", "disabled") else "skipped" if status == "skipped" else "passed"


def _joined(cases: list[Result], join: Callable[[Result, Result], Result | None]) -> list[Result]:
    """With one result for the attempts at one test. `join` gives None for two tests of one name."""
    if len({case.id for case in cases}) == len(cases):
        return cases
    tests: list[Result] = []
    places: dict[str, int] = {}
    for case in cases:
        if case.id in places and (both := join(tests[places[case.id]], case)):
            tests[places[case.id]] = both
        else:
            places[case.id] = len(tests)
            tests.append(case)
    return tests


def _as_pytest_teardown(earlier: Result, later: Result) -> Result | None:
    return earlier if earlier.outcome == "failed" and later.message.startswith("failed on teardown") else None


def _as_pytest_rerun(earlier: Result, later: Result) -> Result | None:
    """pytest-rerunfailures leaves an empty case, which the suite does not count, for each attempt that failed."""
    if earlier.outcome not in ("passed", "flaky"):
        return None
    return add_attempt(msgspec.structs.replace(earlier, outcome="failed", failed_attempts=earlier.attempts), later)


def _count(attributes: dict[str, str], *keys: str) -> int:
    counts = (attributes.get(key, "") for key in keys)
    return sum(int(count) for count in counts if count.isdecimal() and len(count) < 12)


def _seconds(text: str | None) -> float | None:
    try:
        seconds = float((text or "").replace(",", "" if "." in (text or "") else "."))
    except ValueError:
        return None
    return seconds if math.isfinite(seconds) else None
