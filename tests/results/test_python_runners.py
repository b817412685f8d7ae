import sys

import pytest

from stoker.results.reading import read_lines, read_report
from tests.results.suites import PYTEST, PYTEST_SUITE, UNITTEST_SUITE, counts, named, ways, write

WAYS = {
    "test_ops.py::test_shape[1 - 2]": "assertion",
    "test_ops.py::test_shape[a::b PASSED]": "assertion",
    "test_ops.py::test_setup": "error",
    "test_ops.py::test_passes_then_leaks": "error",
    "test_ops.py::test_fails_then_leaks": "assertion",
    "test_ops.py::test_strict": "unexpected-pass",
    "test_ops.py::test_subtests": "assertion",
    "test_ops.py::TestPad::test_wrap": "error",
    "test_ops.py::TestPad::test_orders": "assertion",
}
COUNTS = {"passed": 2, "failed": 9, "skipped": 1, "xfailed": 1, "xpassed": 1}
CRASHING = """
import os, pytest
def test_first(): pass
def test_second(request): {}
def test_third(): pass
"""
RETRYING = """
import pathlib
def test_port():
    tried = pathlib.Path("tried")
    before = tried.exists()
    tried.touch()
    assert before
def test_never(): assert False
def test_fine(): pass
"""


@pytest.mark.parametrize(
    "options",
    ["", "-q", "-qq", "-v -rA --color=yes", "-vv --tb=short", "-sv", "-s", "--tb=native", "-rN", "-q --tb=line",
     "-v -o log_cli=true", "-v -o console_output_style=count", "-o console_output_style=classic", "-v -p xdist -n1"],
)  # fmt: skip
def test_pytest_reads_the_same_in_every_mode(shell, options):
    pytest.importorskip("xdist")
    write(shell.folder, PYTEST_SUITE)
    report = read_report(shell(f"{PYTEST} {options}")[1])
    assert (report.runner, report.complete, counts(report)) == ("pytest", True, COUNTS)
    assert set(ways(report)) == set(WAYS)
    assert "line" in options or ways(report) == WAYS


def test_pytest_xml_names_tests_as_the_console_does(shell):
    write(shell.folder, PYTEST_SUITE)
    _, log = shell(f"{PYTEST} --junitxml=o.xml --durations=0 -vv")
    report, console = read_report(shell.folder / "o.xml"), read_report(log)
    assert ways(report) == WAYS
    assert {test.id for test in report.tests} == {test.id for test in console.tests}
    wrap = named(console, "test_ops.py::TestPad::test_wrap")
    assert (wrap.message, wrap.time is None) == ("KeyError: 'wrap'", False)
    assert "KeyError" in log.read_text().split("\n")[wrap.lines[0] - 1]


@pytest.mark.parametrize(
    ("body", "options", "failed"),
    [
        ("os.abort()", "-v", {"test_c.py::test_second": "crash"}),
        ("os.abort()", "", {"test_c.py::test_second": "crash"}),
        ("os.abort()", "-q", {"test_second": "crash"}),
        ("os._exit(0)", "-v", {"test_c.py::test_second": "crash"}),
        ("os._exit(0)", "", {}),
        ("raise KeyboardInterrupt", "-v", {}),
        ("pytest.exit('enough', 0)", "-q", {}),
        ("request.session.shouldfail = 'budget spent'", "-v -k 'second or third'", {}),
        ("assert False", "-x", {"test_c.py::test_second": "assertion"}),
    ],
)
def test_a_pytest_run_that_stops_early_is_incomplete(shell, body, options, failed):
    write(shell.folder, {"test_c.py": CRASHING.format(body)})
    report = read_report(shell(f"{PYTEST} {options}")[1])
    assert (report.complete, report.green, report.counts["passed"]) == (False, False, 1)
    assert [(name.endswith(end), way) for (name, way), end in zip(ways(report).items(), failed, strict=True)] == [
        (True, way) for way in failed.values()
    ]


def test_an_interrupted_pytest_leaves_incomplete_xml(shell):
    write(shell.folder, {"test_c.py": CRASHING.format("raise KeyboardInterrupt")})
    shell(f"{PYTEST} --junitxml=o.xml")
    assert not read_report(shell.folder / "o.xml").complete


def test_xdist_survives_a_crash(shell):
    pytest.importorskip("xdist")
    write(shell.folder, {"test_c.py": CRASHING.format("os.abort()")})
    report = read_report(shell(f"{PYTEST} -p xdist -n1")[1])
    assert (report.complete, counts(report)) == (True, {"passed": 2, "failed": 1})
    assert ways(report) == {"test_c.py::test_second": "crash"}


@pytest.mark.parametrize("options", ["", "-q"])
def test_an_xdist_that_gives_up_is_incomplete(shell, options):
    pytest.importorskip("xdist")
    write(shell.folder, {"test_c.py": CRASHING.format("os.abort()")})
    report = read_report(shell(f"{PYTEST} -p xdist -n1 --max-worker-restart=0 {options}")[1])
    assert (report.complete, ways(report)) == (False, {"test_c.py::test_second": "crash"})


def test_a_missing_file_is_not_green(shell):
    assert "not found" in read_report(shell(f"{PYTEST} absent.py")[1]).problems[0]


@pytest.mark.parametrize("options", ["-rP", "-sv"])
def test_banners_that_tests_print_are_not_pytests(shell, options):
    write(shell.folder, {"test_c.py": CRASHING.format(r"print('\n!!! slow path !!!\n=== summary ===')")})
    report = read_report(shell(f"{PYTEST} -v {options}")[1])
    assert (report.green, len(report.tests)) == (True, 3)


def test_a_quiet_run_inside_a_quiet_run_is_not_counted(shell):
    write(shell.folder, {"test_c.py": CRASHING.format("print('7 passed in 0.01s\\n_ title _'); assert 0")})
    for options in ("-q", "-qq"):
        report = read_report(shell(f"{PYTEST} {options}")[1])
        assert (report.complete, counts(report)) == (True, {"passed": 2, "failed": 1})


def test_output_that_ends_like_a_status_fails_no_unittest(shell):
    source = "import unittest, sys\nclass T(unittest.TestCase):\n"
    source += "    def test_a(self): print('level ERROR', file=sys.stderr)\n"
    source += "    def test_b(self): print('all ok', file=sys.stderr); self.skipTest('no')\n"
    write(shell.folder, {"test_u.py": source})
    report = read_report(shell(f"{sys.executable} -m unittest -v")[1])
    assert (report.green, [test.outcome for test in report.tests]) == (True, ["passed", "skipped"])


def test_a_module_that_cannot_be_imported(shell):
    write(shell.folder, {"sub/test_a.py": "import absent_module", "test_b.py": "def test_b(): pass"})
    _, log = shell(f"{PYTEST} --junitxml=o.xml")
    for report in map(read_report, (log, shell.folder / "o.xml")):
        assert (report.complete, ways(report)) == (False, {"sub/test_a.py": "collection"})


def test_a_conftest_that_cannot_be_imported(shell):
    write(shell.folder, {"conftest.py": "import absent_module"})
    report = read_report(shell(PYTEST)[1])
    assert (report.runner, report.complete, "conftest" in report.problems[0]) == ("pytest", False, True)


@pytest.mark.parametrize("options", ["-v", "-q", "-rfR"])
def test_reruns_are_attempts(shell, options):
    pytest.importorskip("pytest_rerunfailures")
    write(shell.folder, {"test_r.py": RETRYING})
    _, log = shell(f"{PYTEST} -p rerunfailures --reruns 2 --junitxml=o.xml {options}")
    for report in map(read_report, (log, shell.folder / "o.xml")):
        assert counts(report) == {"passed": 1, "failed": 1, "flaky": 1}
        assert named(report, "test_r.py::test_never").attempts == 3


def test_runs_inside_captured_output_are_not_counted(shell):
    write(shell.folder, PYTEST_SUITE)
    inner = shell(f"{PYTEST} -v")[1]
    write(shell.folder, {"test_outer.py": f"def test_outer():\n    print(open({str(inner)!r}).read())\n    assert 0"})
    report = read_report(shell(f"{PYTEST} test_outer.py")[1])
    assert (report.complete, counts(report)) == (True, {"failed": 1})


def test_tests_of_one_name_keep_their_own_tracebacks(shell):
    write(shell.folder, {f"test_{name}.py": f"def test_it(): raise OSError('{name}')" for name in "ab"})
    report = read_report(shell(PYTEST)[1])
    assert {t.id: t.message for t in report.failed} == {f"test_{n}.py::test_it": f"OSError: {n}" for n in "ab"}


@pytest.mark.parametrize("options", ["", "-v", "-q", "-v -b"])
def test_unittest_counts_tests_and_not_subtests(shell, options):
    write(shell.folder, UNITTEST_SUITE)
    report = read_report(shell(f"{sys.executable} -m unittest {options}")[1])
    assert (report.runner, report.complete) == ("unittest", True)
    assert counts(report) == {"passed": 2, "failed": 5, "skipped": 1, "xfailed": 1}
    assert ways(report) == {
        "test_mesh.Gpu.setUpClass": "error",
        "test_mesh.Mesh.test_area": "assertion",
        "test_mesh.Mesh.test_load": "error",
        "test_mesh.Mesh.test_mended": "unexpected-pass",
        "test_mesh.Mesh.test_orders": "assertion",
    }
    assert named(report, "test_mesh.Mesh.test_area").numeric.verdict == "tolerance"


def test_a_crash_in_unittest(shell):
    suite = "import os, unittest\nclass T(unittest.TestCase):\n def test_a(s): pass\n def test_b(s): os.abort()"
    write(shell.folder, {"test_c.py": suite})
    report = read_report(shell(f"{sys.executable} -X faulthandler -m unittest -v")[1])
    assert (report.complete, report.counts["passed"], ways(report)) == (False, 1, {"test_c.T.test_b": "crash"})


def test_older_pythons_leave_the_method_out_of_the_brackets():
    log = ["test_a (m.T) ... ok", "test_b (m.T) ... FAIL", "", "=" * 70, "FAIL: test_b (m.T)", "Ran 2 tests in 0.1s"]
    report = read_lines([*log, "", "FAILED (failures=1)"])
    assert [(test.id, test.outcome) for test in report.tests] == [("m.T.test_a", "passed"), ("m.T.test_b", "failed")]


ODD_IDS = ["(0, 1] - open", "a] b", "[x", "x] (y", "a] - [b", "plain"]


@pytest.mark.parametrize("options", ["-v", "-q", "-v --tb=no", "-v -p xdist -n1"])
def test_ids_with_any_brackets_are_read_whole(shell, options):
    source = f"import pytest\n@pytest.mark.parametrize('x', {ODD_IDS})\ndef test_x(x): raise OSError('not in (0, 1]')"
    write(shell.folder, {"my dir/test_a.py": source})
    report = read_report(shell(f"COLUMNS=200 {PYTEST} {options}")[1])
    assert list(ways(report).items()) == [(f"my dir/test_a.py::test_x[{name}]", "error") for name in ODD_IDS]
    assert counts(report) == {"failed": len(ODD_IDS)}
