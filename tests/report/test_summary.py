import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from stoker.report.logs import WarningReader
from stoker.report.progress import Lines, LiveTable
from stoker.report.summary import summary
from stoker.schedule.events import Activity, CoresChanged, Finished, Outcome, Started
from tests.report.records import HOSTILE, failed_with, hostile_record, record_of, workflow_commands

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def text_of(record, **options):
    return "\n".join(summary(record, **options))


def errors(record):
    return [line for line in summary(record) if line.startswith("error")]


def test_one_failure_in_several_jobs_is_one_finding(tmp_path):
    def undeclared(job, name):
        return failed_with(tmp_path / job, f"/build/{job}/a.c:2:7: error: '{name}' undeclared\n")

    outcomes = {"a": undeclared("a", "x"), "b": undeclared("b", "y"), "c": undeclared("c", "x")}
    outcomes |= {"d": Outcome("cancelled", "c failed"), "e": Outcome("skipped"), "f": Outcome("skipped")}
    record = record_of(outcomes, {"e": ["d"], "f": ["e"]})
    _, first, second = text_of(record).split("\nerror: ")
    assert first.startswith("compile-error: ")
    assert "a and c failed" in first
    assert "as a result: 1 cancelled and 2 skipped" in first
    assert "b failed" in second
    assert "as a result" not in second
    assert second.endswith("3 failed, 1 cancelled, 2 skipped in 2.0 s")


def test_an_interrupted_run_has_no_errors():
    record = record_of({"a": Outcome("cancelled", "interrupted"), "b": Outcome("skipped")}, {"b": ["a"]})
    assert text_of(record) == "\n1 cancelled, 1 skipped in 0.0 s"


def test_a_failure_without_findings_shows_the_end_of_its_log(tmp_path):
    endings = {"a": "waiting for a licence", "b": "waiting for a licence", "c": "waiting for rank 1"}
    for job, ending in endings.items():
        (tmp_path / job).write_text("chatter\n" * 200_000 + f"{ending}\n\n")
    record = record_of({job: Outcome("failed", "timed out", log=str(tmp_path / job)) for job in [*endings, "no-log"]})
    assert errors(record) == [f"error: {who} failed: timed out" for who in ("a and b", "c", "no-log")]
    assert "200001 | waiting for a licence" in text_of(record)
    assert "200001 | waiting for rank 1" in text_of(record)


def test_a_silent_command_is_its_own_cause(tmp_path):
    log = "$ make\n== exit 2 after 0.1 s: make\n== failed: `make` exited with 2\n"
    record = record_of({"a": failed_with(tmp_path / "log", log)})
    assert errors(record) == ["error: a failed: `make` exited with 2"]
    assert "== failed" not in text_of(record)


def test_warnings_are_grouped():
    outcomes = {
        f"p{n}": Outcome("passed", warnings=("it has no checksum", f"lib/{n}.so uses the host's zlib"))
        for n in range(9)
    }
    assert text_of(record_of(outcomes, kind="build")).splitlines()[1:] == [
        "warning: p0, p1, p2 and 6 more: it has no checksum",
        *(f"warning: p{n}: lib/{n}.so uses the host's zlib" for n in range(3)),
        "warning: p3, p4, p5 and 3 more: 6 more of that kind",
        "9 built in 0.0 s",
    ]


@given(st.lists(st.sampled_from([*"#[]\n\r \xa0\x1bm\x9b", "::", "##[", "\x1b[0m", "error", "x" * 35])).map("".join))
@example(HOSTILE)
def test_text_drives_neither_the_terminal_nor_github(tmp_path_factory, text):
    record = hostile_record(tmp_path_factory.getbasetemp(), text)
    for output in (text_of(record), text_of(record, width=50)):
        assert not CONTROLS.search(output.encode().decode())
        assert workflow_commands(output) == []


@pytest.mark.parametrize("live", [False, True])
def test_names_in_the_progress_are_inert(live):
    stream = io.StringIO()
    view = LiveTable(1, stream, {}, 1) if live else Lines(1, stream, {})
    for event in (Started(HOSTILE), Activity(HOSTILE, HOSTILE, waiting=True), CoresChanged({})):
        view(event)
    if live:
        view.live.console.print(view.live.renderable)
    view(Finished(HOSTILE, Outcome("skipped", HOSTILE)))
    assert "<script>" in stream.getvalue()
    assert not CONTROLS.search(stream.getvalue())
    assert workflow_commands(stream.getvalue()) == []


def test_a_log_without_warnings_gives_none(tmp_path):
    (tmp_path / "log").write_text("all is well\n")
    assert WarningReader().read(str(tmp_path / "log")) == ()
