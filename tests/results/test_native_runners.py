import pytest

from stoker.results.reading import read_report
from tests.results.suites import AUTOMAKE_SUITE, CTEST_SUITE, MESON_SUITE, counts, named, need, ways, write

SUM_WAYS = dict.fromkeys(["Sum.Near", "Sum.Ulps", "Sum.Counts", "Small/Even.Is/1"], "assertion")


@pytest.mark.parametrize("options", ["", "--gtest_color=yes --gtest_print_time=0", "--gtest_brief=1"])
def test_gtest(shell, gtest, options):
    _, log = shell(f"{gtest} --gtest_filter='Sum*:Small*' --gtest_output=xml:o.xml {options}")
    for report in map(read_report, (log, shell.folder / "o.xml")):
        assert (report.runner, report.complete) == ("gtest", True)
        assert counts(report) == {"passed": 2, "failed": 5, "skipped": 1, "disabled": 1}
        assert SUM_WAYS.items() < ways(report).items()
        numeric = {test.id: test.numeric.verdict for test in report.failed if test.numeric}
        assert numeric == {"Sum.Near": "tolerance", "Sum.Ulps": "tolerance"}


@pytest.mark.parametrize("prefix", ["", "QUIETLY=1"])
def test_a_gtest_program_that_dies_is_incomplete(shell, gtest, prefix):
    report = read_report(shell(f"{prefix} {gtest} --gtest_filter='Exit*'")[1])
    assert (report.complete, ways(report)) == (False, {"Exit.Now": "crash"})
    assert counts(report) == {"passed": 1, "failed": 1, "not_run": 1}


def test_a_failed_suite_set_up_is_not_green(shell, gtest):
    report = read_report(shell(f"{gtest} --gtest_filter='Fixture*'")[1])
    assert "no device" in named(report, "Fixture.SetUpTestSuite").message
    assert not report.green


def test_gtest_repeats_are_attempts(shell, gtest):
    report = read_report(shell(f"{gtest} --gtest_filter='Port*' --gtest_repeat=3")[1])
    assert [(t.outcome, t.attempts, t.failed_attempts) for t in report.tests] == [("passed", 3, 0), ("flaky", 3, 1)]


@pytest.mark.parametrize("options", ["", "-V -j3", "--output-on-failure --progress"])
def test_ctest(shell, options):
    need("cmake")
    write(shell.folder, CTEST_SUITE)
    _, log = shell(f"cmake -B b . && cd b && ctest --output-junit o.xml {options}")
    report, xml = read_report(log), read_report(shell.folder / "b/o.xml")
    assert counts(report) == counts(xml) == {"passed": 1, "failed": 6, "skipped": 1, "disabled": 1}
    assert (report.runner, report.complete, xml.runner) == ("ctest", True, "ctest")
    failed = dict.fromkeys(["bad (c++) 1.5", "port", "words"], "assertion")
    assert ways(report) == failed | {"crash": "crash", "hang": "timeout", "absent": "missing"}
    assert ways(xml)["absent"] == "missing"
    assert ("residual" in named(report, "bad (c++) 1.5").message) == bool(options)


@pytest.mark.parametrize(
    ("command", "complete", "expected"),
    [
        ("ctest -R 'port|good' --repeat until-pass:3", True, {"passed": 1, "flaky": 1}),
        ("ctest -R 'port|good' || ctest --rerun-failed", True, {"passed": 1, "flaky": 1}),
        ("ctest -N; ctest -R good; ctest -N", True, {"passed": 1}),
        ("ctest --stop-on-failure", False, {"passed": 1, "failed": 1, "not_run": 7}),
        ("ctest -R 'good|port|words' | tail -n 8", True, {"passed": 1, "failed": 2}),
    ],
)
def test_ctest_retried_stopped_or_cut(shell, command, complete, expected):
    need("cmake")
    write(shell.folder, CTEST_SUITE)
    report = read_report(shell(f"cmake -B b . && cd b && {{ {command}; }} 2>/dev/null")[1])
    assert (report.complete, counts(report)) == (complete, expected)


@pytest.mark.parametrize("options", ["-V", "--output-on-failure"])
def test_gtest_inside_ctest(shell, gtest, options):
    need("ctest")
    write(shell.folder, {"CTestTestfile.cmake": f"add_test(all {gtest} --gtest_filter=Sum.Near:Sum.Adds)"})
    _, log = shell(f"ctest {options}")
    (test,) = read_report(log).tests
    assert [(case.id, case.outcome) for case in test.cases] == [("Sum.Adds", "passed"), ("Sum.Near", "failed")]
    assert test.numeric.verdict == "tolerance"
    assert "Failure" in log.read_text().split("\n")[test.lines[0] - 1]


def test_meson(shell):
    need("meson", "ninja")
    write(shell.folder, MESON_SUITE)
    shell.check("meson setup b")
    for options in ("--print-errorlogs", "-v", "-q"):
        report = read_report(shell(f"rm -f b/tried; meson test -C b {options}")[1])
        assert (report.runner, report.complete) == ("meson", True)
        assert counts(report) == {"passed": 1, "failed": 6, "skipped": 1, "xfailed": 1}
        assert sorted(ways(report).values()) == [*["assertion"] * 3, "crash", "error", "unexpected-pass"]
    assert counts(read_report(shell.folder / "b/meson-logs/testlog.txt")) == counts(report)


def test_meson_with_one_name_thrice_and_output_like_its_totals(shell):
    need("meson", "ninja")
    scripts = [("a", "echo Timeout: 30; echo Ok: 2; exit 1"), ("a", "true"), ("a", "true"), ("b", "true")]
    tests = "".join(f"test('{name}', find_program('sh'), args: ['-c', '{script}'])\n" for name, script in scripts)
    write(shell.folder, {"meson.build": f"project('p')\n{tests}"})
    report = read_report(shell("meson setup b && meson test -C b --print-errorlogs")[1])
    assert (report.complete, counts(report)) == (True, {"passed": 3, "failed": 1})


def test_automake(shell):
    need("autoreconf", "automake", "make")
    write(shell.folder, AUTOMAKE_SUITE)
    shell.check("autoreconf -i && ./configure")
    for command in ("make -k check", "make -sk check VERBOSE=1", "make -k check || cat a/test-suite.log"):
        report = read_report(shell(command)[1])
        assert (report.runner, report.complete) == ("automake", True)
        assert counts(report) == {"passed": 3, "failed": 3, "skipped": 1, "xfailed": 1}
        assert ways(report) == {"bad.sh": "assertion", "mended.sh": "unexpected-pass", "hard.sh": "error"}
    log = read_report(shell.folder / "a/test-suite.log")
    assert (log.complete, counts(log)) == (True, {"passed": 1, "failed": 3, "skipped": 1, "xfailed": 1})
    assert "residual too large" in named(log, "bad.sh").message


def test_ctest_keeps_the_name_of_a_test_however_it_ends(shell):
    need("ctest")
    signals = ["ABRT", "KILL", "TERM", "BUS", "HUP", "FPE", "ILL"]
    tests = "".join(f'add_test({name} sh -c "kill -{name} $$")\n' for name in signals)
    write(shell.folder, {"CTestTestfile.cmake": tests + 'add_test("a   Passed b..." false)'})
    report = read_report(shell("ctest")[1])
    assert ways(report) == dict.fromkeys(signals, "crash") | {"a   Passed b...": "assertion"}
    assert named(report, "ABRT").message == "Subprocess aborted"
