import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.results.readers.junit import read_junit
from stoker.results.readers.pytest_ids import node_id
from stoker.results.reading import read_report
from tests.results.suites import counts

SUREFIRE = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="ATest" tests="4" errors="1" skipped="1" failures="0">
  <testcase name="port" classname="ATest" time="1,204.5">
    <flakyFailure message="in use" type="java.lang.AssertionError"><stackTrace>at ATest</stackTrace></flakyFailure>
  </testcase>
  <testcase name="größe" classname="ATest"><error message="x"/><rerunError message="x"/><rerunError/></testcase>
  <testcase name="off" classname="ATest"><skipped/></testcase>
  <testcase name="ok" classname="ATest"><system-out><![CDATA[\x1b[31m<failure/>]]></system-out></testcase>
</testsuite>"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "r").write_bytes(text.encode(encoding))
        return read_report(tmp_path / "r")

    return from_text


def test_gtests_skip_without_an_element_and_its_failure_without_a_name(read):
    cases = '<testcase name="a" status="run" result="skipped"/><testcase name=""><failure/></testcase>'
    report = read(f'<testsuite name="S">{cases}</testsuite>')
    assert [(test.id, test.outcome) for test in report.tests] == [("S.a", "skipped"), ("S", "failed")]


def test_retries_inside_a_case(read):
    report = read(SUREFIRE)
    assert counts(report) == {"passed": 1, "failed": 1, "skipped": 1, "flaky": 1}
    assert [(t.id, t.attempts, t.way) for t in report.tests[:2]] == [
        ("ATest.port", 2, "assertion"),
        ("ATest.größe", 3, "error"),
    ]
    assert report.tests[0].time == 1204.5


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_declared_encodings(read, encoding):
    assert read(SUREFIRE.replace("UTF-8", encoding).replace("\x1b", ""), encoding).failed[0].id == "ATest.größe"


def test_xml_that_is_cut_anywhere_is_incomplete(read):
    assert not any(read(SUREFIRE[:end]).complete for end in range(5, len(SUREFIRE) - 1, 7))


@pytest.mark.parametrize(
    ("suite", "first", "second", "expected"),
    [
        ('name="retry"', "<failure/>", "", {"failed": 1, "passed": 1}),
        ('name="pytest"', "<failure/>", "", {"failed": 1, "passed": 1}),
        ('name="pytest"', "", "", {"passed": 2}),
        ('name="jest tests"', "<failure/>", "", {"failed": 1, "passed": 1}),
        ('name="same titles"', "", "<failure/>", {"failed": 1, "passed": 1}),
    ],
)
def test_one_name_twice(read, suite, first, second, expected):
    cases = "".join(f'<testcase name="t">{body}</testcase>' for body in (first, second))
    report = read(f"<testsuites {suite}><testsuite>{cases}</testsuite></testsuites>")
    assert (counts(report), len({test.id for test in report.tests})) == (expected, len(report.tests))


@pytest.mark.parametrize("text", ['<testsuite errors="1"/>', '<testsuite><error message="no database"/></testsuite>'])
def test_a_failure_outside_any_case_is_not_green(read, text):
    assert not read(text).green


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE t [<!ENTITY a "aa">]><testsuite name="&a;"/>', "declares entities"),
        ('<!DOCTYPE t [<!ENTITY a SYSTEM "other.txt">]><testsuite>&a;</testsuite>', "declares entities"),
        ("<testsuite>" * 200, "nested more than 100"),
        ("<testsuite>\n<testcase></testsuite>", ":2: the XML is malformed"),
        ('<?xml version="1.0"?><project/>', "no JUnit report"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_suites_own_error_is_not_explained_by_another_suites_failure(read):
    failing = '<testsuite name="a" failures="1"><testcase name="t"><failure/></testcase></testsuite>'
    report = read(f'<testsuites>{failing}<testsuite name="b" errors="1"/></testsuites>')
    assert report.problems == ("the XML counts failures in b that none of its tests shows",)


@pytest.mark.parametrize(
    ("skip", "outcome"), [('message="TEST_CASE tagged with !mayfail"', "xfailed"), ('type="SKIP"', "failed")]
)
def test_catch2s_skip_beside_a_failure(read, skip, outcome):
    report = read(f'<testsuite><testcase name="t"><skipped {skip}/><failure/></testcase></testsuite>')
    assert report.tests[0].outcome == outcome


FORBIDDEN = ["\x1b[1;31m", "&#27;[0m", "&#x1B;", "&#0;", "&#x07;", "&#xD83D;", "&#xFFFF;", "\x08", "\ufffe"]


@given(st.lists(st.sampled_from([*FORBIDDEN, "a", "&#233;"]), max_size=9), st.integers(0, 150))
def test_what_xml_forbids_is_dropped_wherever_the_stream_is_cut(parts, cut):
    text = f'<testsuite><testcase name="t"><failure message="{"".join(parts)}"/></testcase></testsuite>'
    kept = "".join(part for part in parts if part not in FORBIDDEN).replace("&#233;", "é")
    assert read_junit([text[:cut], text[cut:]], "r").failed[0].message == kept


@pytest.mark.parametrize(
    ("classname", "name", "file", "expected"),
    [
        ("tests.Unit.test_a.TestA.TestB", "test_x[1.5]", "", "tests/Unit/test_a.py::TestA::TestB::test_x[1.5]"),
        ("tests.test_a.lower_case", "test_x", "", "tests/test_a.py::lower_case::test_x"),
        ("tests.test_a._Private", "test_x", "", "tests/test_a.py::_Private::test_x"),
        ("test_ops.test_add", "test_x", "", "test_ops/test_add.py::test_x"),
        ("test_data.util", "test_data.util.load", "", "test_data/util.py::test_data.util.load"),
        ("v1.2.TestOps.TestA", "test_x", "v1.2/TestOps.py", "v1.2/TestOps.py::TestA::test_x"),
        ("test_a.TestA", "test_inherited", "base.py", "test_a.py::TestA::test_inherited"),
        ("", "test_x", "", "::test_x"),
        (".TestA", "test_x", "", "::TestA::test_x"),
    ],
)
def test_pytests_class_names_become_node_ids(classname, name, file, expected):
    assert node_id(classname, name, file) == expected
