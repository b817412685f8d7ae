import json

from hypothesis import example, given
from hypothesis import strategies as st
from junitparser import JUnitXml

from stoker.report.junit import junit_xml
from stoker.report.style import printable
from stoker.schedule.events import Outcome
from tests.report.records import HOSTILE, failed_with, hostile_record, record_of


def test_other_programs_read_a_case_per_task(tmp_path, stoker):
    outcomes = {
        "made": Outcome("passed", seconds=1.5, warnings=("mind this",)),
        "old": Outcome("cached"),
        "broken": failed_with(tmp_path / "log", b"a.c:1:10: fatal error: zlib.h: No such file or directory \xff\x01\n"),
        "victim": Outcome("cancelled", "broken failed"),
        "later": Outcome("skipped", "needs broken, which failed"),
        "queued": None,
    }
    file = tmp_path / "junit.xml"
    file.write_bytes(junit_xml(record_of(outcomes), printable))

    (suite,) = JUnitXml.fromfile(str(file))
    declared = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert declared == (suite.tests, suite.failures, suite.errors, suite.skipped) == (6, 1, 0, 3)
    cases = {case.name: case for case in suite}
    assert (cases["made"].time, cases["made"].system_out) == (1.5, "warning: mind this")
    assert cases["broken"].result[0].type == "missing-dependency"
    assert "> 1 | a.c:1:10: fatal error: zlib.h" in cases["broken"].result[0].text
    assert cases["victim"].result[0].message == "cancelled: broken failed"

    report = json.loads(stoker("tests", "read", file, "--json").stdout)
    assert report["complete"]
    assert [report["counts"][name] for name in ("passed", "failed", "skipped")] == [2, 1, 3]
    assert [test["id"] for test in report["tests"] if test["outcome"] == "failed"] == ["demo.broken"]


@given(st.text(st.characters(), max_size=40))
@example(HOSTILE)
def test_it_is_xml_whatever_the_text(tmp_path_factory, text):
    (suite,) = JUnitXml.fromstring(junit_xml(hostile_record(tmp_path_factory.getbasetemp(), text), printable))
    assert [case.name for case in suite] == [f"{printable(text)} {number}" for number in (1, 2, 3, 4)]
