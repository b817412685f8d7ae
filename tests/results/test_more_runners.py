"""logs/ holds what cargo 1.95, Go 1.19, Perl 5.36 and Node.js printed. test_logs.py damages those too."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.results.judge import Terms, judge_tests
from stoker.results.reading import read_lines
from tests.results.suites import counts, named
from tests.results.test_logs import LOGS

GO_FAILURES = {
    "example.org/sums/a.TestWrong": "assertion",
    "example.org/sums/a.TestTable": "assertion",
    "example.org/sums/d.TestPanics": "crash",
    "example.org/sums/e.TestHangs": "timeout",
}
CARGO_FAILURES = {"tests::does_not_panic": "assertion", "tests::wrong": "assertion"}
PROVE_FAILURES = {"t/dies.t": "crash", "t/mixed.t": "assertion"}
READINGS = {
    "cargo": (True, {"passed": 6, "skipped": 1}, CARGO_FAILURES | {"src/lib.rs - sub (line 5)": "assertion"}),
    "cargo-quiet": (True, {"passed": 2, "skipped": 1}, CARGO_FAILURES),
    "cargo-crash": (False, {"passed": 3, "skipped": 1, "not_run": 1}, CARGO_FAILURES | {"breaks_down": "crash"}),
    "go": (False, {"passed": 1}, GO_FAILURES),
    "go-verbose": (False, {"passed": 3, "skipped": 1}, GO_FAILURES),
    "go-json": (False, {"passed": 3, "skipped": 1}, GO_FAILURES),
    "prove": (True, {"passed": 1, "skipped": 1}, PROVE_FAILURES),
    "prove-verbose": (True, {"passed": 1, "skipped": 1}, PROVE_FAILURES),
    "tap-node": (True, {"passed": 1, "skipped": 1}, {"wrong": "assertion", "table": "assertion"}),
    "tap-perl": (
        True,
        {"passed": 2, "skipped": 1, "xfailed": 1, "xpassed": 1},
        {"wrong # sum": "assertion", "table": "assertion"},
    ),
}


@pytest.mark.parametrize("log", READINGS)
def test_real_output(log):
    complete, others, failures = READINGS[log]
    report = read_lines(LOGS[log])
    assert (report.runner, report.complete) == (log.partition("-")[0], complete)
    assert counts(report) == {**others, "failed": len(failures)}
    assert {test.id: test.way for test in report.failed} == failures
    assert all(test.message for test in report.failed)
    assert read_lines(f"2030-01-02T03:04:05.1234567Z {line}\r" for line in LOGS[log]) == report


def test_subtests_are_cases():
    assert [case.outcome for case in named(read_lines(LOGS["tap-node"]), "table").cases] == ["passed", "failed"]
    table = named(read_lines(LOGS["go-verbose"]), "example.org/sums/a.TestTable")
    assert [case.id for case in table.cases if case.outcome == "failed"] == ["TestTable/two_words"]


@pytest.mark.parametrize("log", ["cargo", "prove", "prove-verbose", "tap-node", "tap-perl"])
def test_a_log_that_is_cut_anywhere_is_never_green(log):
    assert not any(read_lines(LOGS[log][:end]).green for end in range(len(LOGS[log])))


@pytest.mark.parametrize(
    "text",
    [
        "1..3\nok 1\nok 2",
        "1..1\nok 1\nok 2",
        "1..2\nok 1\nBail out! no database\nok 2",
        "1..0 # SKIP no GPU",
        "TAP version 14\nok 1",
        "1..1\nnot ok 1 # SKIP",
        "1..1\nok 1\n1..1\nnot ok 1",
        "ok  \tmesh\t0.01s [no tests to run]",
        "ok  \tmesh\t0.01s\nFAIL\tother [build failed]",
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\nFAIL\tmesh\t0.01s",
        "=== RUN   TestA\n--- PASS: TestA (0.00s)",
        "running 1 test\ntest a ... FAILED\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\n"
        "running 1 test\ntest a ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored",
    ],
)
def test_what_is_not_green(text):
    report = read_lines(text.split("\n"))
    assert report.runner != "unknown"
    assert not report.green


@pytest.mark.parametrize("text", ["running 3 tests\nall good", "ok 1\nok 2", "ok", "src/a.c ... ok"])
def test_a_scripts_words_are_no_test_run(text):
    assert read_lines(text.split("\n")).runner == "unknown"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(sorted({line for log in READINGS for line in LOGS[log]})), max_size=25))
def test_lines_in_any_order_give_a_sound_report(lines):
    for test in read_lines(lines).tests:
        assert (test.outcome in ("failed", "flaky")) == (test.failed_attempts > 0)
        assert all(1 <= line <= len(lines) for line in test.lines)


FLAKY = {
    "prove -I lib t": {
        "t/a.t": 'use Test::More; ok(!mkdir("$ENV{MARK}")); done_testing;',
        "t/b.t": "use Test::More; ok(1); done_testing;",
    },
    "go test -vet=off ./...": {
        "go.mod": "module example.org/m\ngo 1.19\n",
        "m_test.go": 'package m\nimport ("os"; "testing")\nfunc TestB(t *testing.T) {}\n'
        'func TestA(t *testing.T) { if os.Mkdir(os.Getenv("MARK"), 0o777) == nil { t.Fail() } }\n',
    },
    "cargo test --offline": {
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": '#[test] fn a() { assert!(std::fs::create_dir(std::env::var("MARK").unwrap()).is_err()) }\n'
        "#[test] fn b() {}\n",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("command", FLAKY)
def test_a_flaky_test_runs_alone_and_then_with_the_others(tmp_path, command):
    tool = command.split()[0]
    if subprocess.run(
        [f"{tool} {'version' if tool == 'go' else '--version'}"], shell=True, capture_output=True
    ).returncode:
        pytest.skip(f"{tool} is not installed")
    for name, text in FLAKY[command].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    outputs = []

    def shell(text):
        outputs.append(tmp_path / f"output-{len(outputs)}")
        with outputs[-1].open("w") as file:
            script = f"export MARK={tmp_path}/mark GOPROXY=off; {text}"
            return subprocess.run(["bash", "-c", script], cwd=tmp_path, stdout=file, stderr=file).returncode, outputs[
                -1
            ]

    judgement = judge_tests(command, shell, Terms(strict=True))
    assert (judgement.passed, len(judgement.flaky), len(outputs)) == (True, 1, 3), judgement.summary
    assert read_lines(outputs[1].read_text().split("\n")).tried == 1


def test_the_next_tap_program_is_no_rerun():
    report = read_lines(["1..1", "not ok 1", "1..1", "ok 1"])
    assert [test.outcome for test in report.tests] == ["failed", "passed"]
