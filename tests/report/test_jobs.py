"""What a pipeline's reports have beyond a build's."""

import io
import random

import pytest
from msgspec.structs import replace

from stoker.report.failures import as_text, failures
from stoker.report.following import LogFollower
from stoker.report.html import logs
from stoker.report.progress import LiveTable
from stoker.results.blame import FailedTest
from stoker.schedule.events import Activity, CoresChanged, Outcome, Started
from tests.report.records import record_of, workflow_commands


def red(*tests):
    return Outcome("failed", f"failed: {tests}", failures=tuple(map(FailedTest, tests)))


def test_jobs_that_share_a_failed_test_are_one_finding():
    found = failures(record_of({"a": red("x"), "b": red("y"), "c": red("y", "x"), "d": red("z")}))
    assert [list(each.outcomes) for each in found] == [["c", "a", "b"], ["d"]]
    assert "only in a and c: x" in as_text(found[0])


def test_another_cause_does_not_vanish_behind_a_shared_test():
    finding = {"kind": "compile-error", "subject": "a.c", "summary": "", "advice": "", "evidence": []}
    both = replace(red("x"), explanation={"log": "", "outcome": "failed", "findings": [finding]})
    assert len(failures(record_of({"a": red("x", "y"), "b": both}))) == 2


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("a.py ..F   [ 50%]\nb.py .s", 5),
        ("a.py::x PASSED [ 50%]\na.py::y \x1b[31mFAILED\x1b[0m [100%]\nFAILED a.py::y - no\n", 2),
        ("[       OK ] A.b (0 ms)\n[  FAILED  ] A.c (1 ms)\n[  FAILED  ] A.c\n", 2),
        ("1: [       OK ] A.b (0 ms)\n1/9 Test #1: a ....   Passed    0.01 sec\n[       OK ] A.b (0 ms)\n", 1),
        ("test_a (m.T.test_a) ... ok\n$ again\ntest_a (m.T.test_a) ... ok\n", 1),
        ("compiling\n", 0),
    ],
)
def test_tests_are_counted_however_the_output_arrives(tmp_path, output, count):
    chance, lines, data = random.Random(count), [], f"$ check\n{output}".encode()
    follower = LogFollower(tmp_path / "log", lines.append)
    with open(tmp_path / "log", "wb", buffering=0) as log:
        while data:
            size = chance.randint(1, 30)
            log.write(data[:size])
            data = data[size:]
            follower.catch_up()
    assert follower.tests == count
    follower.finish()
    assert len("\n".join(lines).split("\n")) == len(output.splitlines()) + 1


def test_the_terminal_shows_the_last_line_and_the_count(tmp_path):
    from rich.console import Console

    view = LiveTable(1, io.StringIO(), {}, 1)
    view.logs = {"unit": tmp_path / "log"}
    (tmp_path / "log").write_text("$ pytest\na.py ...\n\x1b[2Jwaiting for the server" + "." * 300 + "\n\n")
    for event in (Started("unit"), Activity("unit", "run"), CoresChanged({"unit": 1})):
        view(event)
    console = Console(file=io.StringIO(), width=80)
    console.print(view.live.renderable)
    row = console.file.getvalue().splitlines()[0]
    assert row.split()[0] == "unit"
    assert "3 tests  waiting for the server" in row


def test_a_long_log_keeps_its_ends_and_their_numbers(tmp_path):
    (tmp_path / "log").write_text("".join(f"line {n}\n" for n in range(1, 50_001)))
    held = logs.held_logs(record_of({"a": Outcome("passed", log=str(tmp_path / "log"))}))["a"]
    assert [piece.text.split("\n")[0] for piece in held.pieces] == [f"line {each.first_line}" for each in held.pieces]
    assert held.pieces[1].text.endswith("line 50000")
    assert 30_000 < held.left_out < 40_000


def test_a_run_tells_reasons_and_savings_streams_a_job_and_forgives_another(checkout):
    checkout.write(
        """
        [jobs.build]
        run = "sleep 0.1"
        inputs = ["a"]
        [jobs.talk]
        run = "echo '::error::no'; cat b"
        inputs = ["b"]
        [jobs.lint]
        run = "echo 'import os' > .stoker/m.py; ruff check --isolated --no-cache --select F .stoker/m.py"
        allow-failure = true
        """,
        {"a": "", "b": "first"},
    )
    said = checkout.ci("run", "--stream", "talk", GITHUB_ACTIONS="true", GITHUB_WORKSPACE=str(checkout.root)).stdout
    assert "\nfirst\n" in said
    assert "allowed failure: lint: .stoker/m.py:1" in said
    place = {"file": ".stoker/m.py", "line": "1", "col": "8", "title": "F401"}
    assert workflow_commands(said) == [("warning", place, "`os` imported but unused")]
    checkout.write(files={"b": "second"})
    jobs = checkout.jobs("--skip", "lint")
    assert jobs["talk"]["reason"] == "b changed"
    assert jobs["build"]["saved"] >= 0.1
