import pytest

from stoker.results.signs import shows_only_passes


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        ("test result: ok. 1 passed; 0 failed\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed", True),
        ("running 0 tests\ntest result: ok. 0 passed; 0 failed; 1 filtered out", False),
        ("test a ... ok\ntest result: FAILED. 1 passed; 1 failed", False),
        ("ok  \tmesh\t0.01s\n?   \tmesh/cmd\t[no test files]", True),
        ("testing: warning: no tests to run\nPASS\nok  \tmesh\t0.01s [no tests to run]", False),
        ("\x1b[32mAll tests passed\x1b[0m (3 assertions in 2 test cases)", True),
        ("test cases: 2 | 1 passed | 1 failed as expected", True),
        ("test cases: 2 | 1 passed | 1 failed", False),
        ("Tests run: 3, Failures: 0, Errors: 0", True),
        ("Tests run: 0, Failures: 0, Errors: 0\nBUILD SUCCESS", False),
        ("ok 1 - reports 2 failures\nnot ok 2 # TODO", True),
        ("ok 1\nnot ok 2", False),
        ("PASS", True),
        ("database: OK\nNo tests defined.", False),
        ("-- Performing Test HAVE_AVX - Success\n[100%] Built target ok-test", False),
        ("t.py::test_it[ok]\n\n1 test collected in 0.01s", False),
        ("", False),
    ],
)
def test_what_shows_that_an_unknown_runner_passed(tmp_path, output, passed):
    (tmp_path / "log").write_text(output)
    assert shows_only_passes(tmp_path / "log") == passed
