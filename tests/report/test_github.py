import json
import re

import pytest
from markdown_it import MarkdownIt

from stoker.report import github
from stoker.report.failures import failures
from stoker.report.places import folders_of
from stoker.report.style import inert_json
from stoker.schedule.events import Outcome
from tests.report.records import HOSTILE, failed_with, hostile_record, record_of, workflow_commands

PYTEST = """\
============================= test session starts ==============================
collected 1 item

tests/test_a.py F                                                        [100%]

=================================== FAILURES ===================================
___________________________________ test_it ____________________________________

    def test_it():
>       assert 1 == 2
E       assert 1 == 2

tests/test_a.py:9: AssertionError
=========================== short test summary info ============================
FAILED tests/test_a.py::test_it - assert 1 == 2
============================== 1 failed in 0.01s ===============================
"""


def commands(record, checkout):
    return workflow_commands("\n".join(github.annotations(record, failures(record), checkout)))


@pytest.mark.parametrize(
    ("log", "phase", "place"),
    [
        ("src/a,b.c:12:3: error: 'x' undeclared\n", "", ("sub/src/a,b.c", "12")),
        ("{top}/sub/src/a,b.c:12:3: error: 'x' undeclared\n", "", ("sub/src/a,b.c", "12")),
        (PYTEST, "", ("sub/tests/test_a.py", "9")),
        ("src/absent.c:12:3: error: 'x' undeclared\n", "", (None, None)),
        ("../../outside.c:12:3: error: 'x' undeclared\n", "", (None, None)),
        ("== building a/1 from {top}/sub/a.eb\nsrc/a,b.c:12:3: error: 'x' undeclared\n", "build", ("sub/a.eb", None)),
    ],
)
def test_an_error_names_its_place_in_the_checkout(tmp_path, log, phase, place):
    top = tmp_path / "top"
    for name in ("src/a,b.c", "tests/test_a.py", "a.eb", ".stoker/logs/job.log", "../../outside.c"):
        (top / "sub" / name).parent.mkdir(parents=True, exist_ok=True)
        (top / "sub" / name).touch()
    outcome = failed_with(top / "sub/.stoker/logs/job.log", log.format(top=top), phase=phase)
    ((level, properties, _),) = commands(record_of({"job": outcome}), top)
    assert (level, properties.get("file"), properties.get("line")) == ("error", *place)


def test_text_makes_no_commands_of_its_own(tmp_path):
    found = commands(hostile_record(tmp_path), tmp_path)
    assert [(level, list(properties)) for level, properties, _ in found] == [
        (level, ["title"]) for level in ("error", "error", "warning")
    ]
    assert "%0A::error::a" in found[1][2]
    document = inert_json(json.dumps(HOSTILE))
    assert (workflow_commands(document), json.loads(document)) == ([], HOSTILE)


def test_failures_beyond_githubs_limit_share_the_last_error(tmp_path):
    found = commands(record_of({f"job {n}": Outcome("failed", f"cause {n}") for n in range(14)}), tmp_path)
    assert len(found) == 10
    assert found[-1][1] == {"title": "5 more failures"}
    assert "job 13 failed: cause 13" in found[-1][2]


def test_text_in_the_step_summary_stays_text(tmp_path):
    record = hostile_record(tmp_path)
    page = github.step_summary(record, failures(record)).decode()
    assert {token.type for token in MarkdownIt().parse(page)} == {"html_block"}
    assert set(re.findall(r"</?([^>]*)>", page)) == {
        "h2",
        "h3",
        "code",
        "pre",
        "details",
        "summary",
        "table",
        "tr",
        "td",
    }
    assert "&lt;script&gt;" in page


def test_the_step_summary_keeps_to_its_limit():
    outcomes = {f"{'é' * 200} {n}": Outcome("passed") for n in range(5000)} | {"last": Outcome("failed", "the cause")}
    record = record_of(outcomes)
    page = github.step_summary(record, failures(record))
    assert 2**19 < len(page) <= 2**20
    assert b"the cause" in page
    assert page.decode().endswith(f"</details>\n\n{github.CUT_OFF}")
    assert github.step_summary(record, [], room=10) == b""


def test_a_file_is_looked_for_where_the_script_went(tmp_path):
    (tmp_path / "my lib/inner").mkdir(parents=True)
    (log := tmp_path / ".stoker/logs/lint.log").parent.mkdir(parents=True)
    log.write_text("$ cd 'my lib' && ruff check\ncd inner\nruff check\nm.py:1:8: F401 unused\n")
    assert folders_of(str(log))[:3] == [tmp_path / "my lib/inner", tmp_path / "my lib", tmp_path]
