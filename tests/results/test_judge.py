import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.results.judge import Terms, judge_tests
from stoker.results.model import Report, Result
from stoker.results.policy import Acceptance, Policy
from stoker.results.reading import read_report
from stoker.results.rerun import rerun_command, whole_rerun_command
from stoker.results.shell import parse_command
from tests.results.suites import AUTOMAKE_SUITE, CTEST_SUITE, MESON_SUITE, ONCE, PYTEST, counts, need, write

TODAY, LATER = date(2030, 1, 1), date(2030, 6, 30)
SUITE = """
import os, pathlib, unittest, pytest
def once():
    before = os.path.exists("tried")
    pathlib.Path("tried").touch()
    return before
@pytest.mark.parametrize("name", ["steady", "it's $HOME; a b"])
def test_port(name):
    assert os.environ["MODE"] == "x y"
    assert once() if name != "steady" else open("steady", "a").write("x")
def test_bad(): assert False
class Old(unittest.TestCase):
    def test_steady(self): open("steady", "a").write("x")
    def test_once(self): assert once()
"""


def accepting(*names, **more):
    return Policy(tuple(Acceptance(name, "known", **{"expires": LATER, **more}) for name in names))


def judge(shell, command, policy=None, **more):
    return judge_tests(command, shell, Terms(policy=policy or Policy(), facts={"cpu": "zen2"}, today=TODAY, **more))


def ids(tests):
    return [test.id for test in tests]


@pytest.mark.parametrize("tail", ["", "2>&1 | tee log"])
def test_pytest_tells_a_flaky_test_from_a_broken_one(shell, tail):
    write(shell.folder, {"sub/test_a.py": SUITE})
    found = judge(shell, f"cd sub && MODE='x y' {PYTEST} -q -k 'port or bad' test_a.py {tail}", reruns=1)
    assert (found.passed, ids(found.flaky)) == (False, ["test_a.py::test_port[it's $HOME; a b]"])
    assert [(test.id, test.attempts) for test in found.failures] == [("test_a.py::test_bad", 3)]
    assert (counts(found.report), found.reasons) == ({"passed": 1, "failed": 1, "flaky": 1}, ())


def test_a_test_that_also_fails_alone_costs_no_second_run_of_the_rest(shell):
    write(shell.folder, {"test_a.py": SUITE})
    found = judge(shell, f"echo x >> built && {PYTEST} -q -k 'bad or (Old and steady)'")
    assert [(test.id, test.attempts) for test in found.failures] == [("test_a.py::test_bad", 3)]
    assert [(shell.folder / name).read_text() for name in ("steady", "built")] == ["x", "x\n"]


def test_an_installed_package_is_rerun_by_name(shell):
    write(shell.folder, {"lib/pack/__init__.py": "", "lib/pack/test_a.py": SUITE, "elsewhere/empty": ""})
    found = judge(shell, f"cd elsewhere && PYTHONPATH=../lib {PYTEST} --pyargs pack -k Old")
    assert (found.passed, len(found.flaky), (shell.folder / "elsewhere/steady").read_text()) == (True, 1, "xx")


def test_unittest_reruns(shell):
    write(shell.folder, {"test_a.py": SUITE})
    found = judge(shell, f"{sys.executable} -m unittest")
    assert (found.passed, ids(found.flaky)) == (True, ["test_a.Old.test_once"])
    assert (shell.folder / "steady").read_text() == "xx"


def test_gtest_reruns(shell, gtest):
    found = judge(shell, f"{gtest} --gtest_filter='Port*'")
    assert (found.passed, ids(found.flaky), (shell.folder / "steady").read_text()) == (True, ["Port.Binds"], "xx")
    assert [(e.test, e.status) for e in found.excused] == [("Port.Binds", "flaky")]


@pytest.mark.parametrize(
    "command",
    [
        "cd b && ctest -E 'crash|hang|absent|words'",
        """make -C b test ARGS="-E 'crash|hang|absent|words'" """,
    ],
)
def test_ctest_reruns(shell, command):
    need("cmake", "make")
    write(shell.folder, CTEST_SUITE)
    shell.check("cmake -B b .")
    found = judge(shell, command, accepting("bad (c++) 1.5"))
    assert (found.passed, ids(found.flaky), found.reasons) == (True, ["port"], ())
    assert (shell.folder / "b/steady").read_text() == "x\nx\n"
    assert found.excused[-1].reason == "known (until 2030-06-30)"
    assert [(test.id, test.attempts) for test in judge(shell, command).failures] == [("bad (c++) 1.5", 3)]


def test_ninja_test_reruns_through_ctest(shell):
    need("cmake", "ninja")
    write(shell.folder, {"CMakeLists.txt": f'project(p NONE)\nenable_testing()\nadd_test(port sh -c "{ONCE}")'})
    shell.check("cmake -B b -G Ninja .")
    assert ids(judge(shell, "ninja -C b test").flaky) == ["port"]


@pytest.mark.parametrize("command", ["meson test -C b", "ninja -C b test"])
def test_meson_reruns(shell, command):
    need("meson", "ninja")
    write(shell.folder, {"meson.build": MESON_SUITE["meson.build"].partition("test('crash'")[0]})
    shell.check("meson setup b")
    found = judge(shell, command, reruns=1)
    assert [(t.id.endswith("port"), t.attempts) for t in (*found.flaky, *found.failures)] == [(True, 2), (False, 3)]
    assert ((shell.folder / "b/steady").read_text(), found.reasons) == ("x\nx\n", ())


def test_an_accepted_failure_does_not_hide_automakes_later_folders(shell):
    need("autoreconf", "automake", "make")
    write(shell.folder, AUTOMAKE_SUITE)
    shell.check("autoreconf -i && ./configure")
    policy = accepting("bad.sh", "mended.sh", "hard.sh")
    assert judge(shell, "make check", policy).passed
    found = judge(shell, "LATE_FAILS=1 make check", policy)
    assert (found.passed, ids(found.failures)) == (False, ["late.sh"])


@pytest.mark.parametrize(
    ("entry", "passed", "reason"),
    [
        ({}, True, ""),
        ({"machine": {"cpu": "zen2"}, "expires": TODAY, "project": "TF"}, True, ""),
        ({"machine": {"cpu": "icelake"}}, False, ""),
        ({"project": "other"}, False, ""),
        ({"expires": date(2029, 12, 31)}, False, "was accepted until 2029-12-31"),
    ],
)
def test_a_policy_holds_only_where_and_while_it_says(shell, gtest, entry, passed, reason):
    found = judge(shell, f"{gtest} --gtest_filter=Sum.Counts", accepting("Sum.Counts", **entry), project="TF")
    assert (found.passed, bool(found.accepted), reason in found.summary) == (passed, passed, True)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("{} --gtest_filter='Exit*'", "cut short"),
        ("QUIETLY=1 {} --gtest_filter='Exit*'", "cut short"),
        ("{} --gtest_filter=Sum.Adds; exit 1", "do not account"),
        ("sh -c '{} --gtest_filter=Sum.Counts; exit 139'", "do not account"),
        ("{0} --gtest_filter=Sum.Counts && {0} --gtest_filter=Sum.Near", "did not run"),
        ("make -k check PROGRAM={}", "the target broken.o failed too"),
        ("{} --gtest_filter=Sum.Counts:Sum.Throws --gtest_fail_fast", "later tests did not run"),
        ("GTEST_FAIL_FAST=1 {} --gtest_filter=Sum.Counts:Sum.Throws --gtest_brief=1", "later tests did not run"),
        ("set -e\n{0} --gtest_filter=Sum.Counts\n{0} --gtest_filter=Sum.Near", "did not run"),
        ("false", "no test results"),
    ],
)
def test_what_no_policy_accepts(shell, gtest, command, reason):
    need("make")
    write(
        shell.folder, {"Makefile": "check: broken.o test\nbroken.o:; false\ntest:; $(PROGRAM) --gtest_filter=*Counts"}
    )
    found = judge(shell, command.format(gtest), accepting("Exit.Now", "Sum.Counts"))
    assert (found.passed, reason in found.summary, len(shell.commands)) == (False, True, 1), found.summary


def test_a_command_that_ignores_failures_passes_and_shows_them(shell, gtest):
    found = judge(shell, f"{gtest} --gtest_filter=Sum.Counts || true")
    assert (found.passed, [(e.test, e.status) for e in found.excused]) == (True, [("Sum.Counts", "ignored")])
    assert judge(shell, "echo no runner that is known").passed


def test_programs_that_mix_their_lines_still_pass(shell, gtest):
    write(shell.folder, {"two-ranks": f"#!/bin/sh\n{gtest} --gtest_filter=Port.Steady | sed p"})
    assert judge(shell, "./two-ranks").passed


def test_cases_inside_a_test_can_be_accepted_one_by_one(shell, gtest):
    need("ctest")
    write(shell.folder, {"CTestTestfile.cmake": f"add_test(all {gtest} --gtest_filter=Sum.Near:Sum.Counts)"})
    assert not judge(shell, "ctest -V", accepting("Sum.Near"), reruns=0).passed
    assert judge(shell, "ctest -V", accepting("Sum.Near", "Sum.Counts")).passed


@pytest.mark.parametrize(
    ("command", "runner", "expected"),
    [
        (
            "bazel --batch test -c opt //a/... -- -//a:slow",
            "bazel",
            "bazel --batch test -c opt --test_summary=short --test_output=errors -- T::t",
        ),
        (
            "export A=$B; pytest -x -n 4 -v tests --junitxml o.xml",
            "pytest",
            "export A=$B; pytest -n 4 -v --verbosity=1 -rfEp T::t",
        ),
        ("pytest --pyargs numpy", "pytest", "pytest --pyargs numpy --verbosity=1 -rfEp -k t"),
        ("make test", "pytest", None),
        ("make check", "gtest", None),
        ("./run_tests.sh", "gtest", None),
        ("for d in a b; do pytest $d; done", "pytest", None),
        ("(cd a && pytest)", "pytest", None),
        ("pytest", "pytest+gtest", None),
    ],
)
def test_rerun_commands(command, runner, expected):
    assert rerun_command(command, Report(runner, True), [Result("T::t", "failed", None, 1, 1)]) == expected


def test_bazels_whole_rerun_replays_nothing():
    again = whole_rerun_command("cd test && bazel --output_base=test test //... -- -//a:test 2>&1 | tee log")
    assert again == "cd test && bazel --output_base=test test --nocache_test_results //... -- -//a:test 2>&1 | tee log"
    assert whole_rerun_command(again) == again


def test_a_skip_with_a_reason_is_not_taken_for_fail_fast(shell, gtest):
    assert judge(shell, f"{gtest} --gtest_filter=Sum.Counts:Sum.Skips", accepting("Sum.Counts")).passed


def test_accepted_cases_do_not_cover_those_that_their_runner_left_out(shell, gtest):
    need("ctest")
    test = f"add_test(all {gtest} --gtest_filter=Sum.Near:Sum.Counts --gtest_fail_fast)"
    write(shell.folder, {"CTestTestfile.cmake": test})
    assert ids(judge(shell, "ctest -V", accepting("Sum.Near"), reruns=0).failures) == ["all"]


def unittests(**bodies):
    methods = "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    return {"test_u.py": SUITE.partition("@pytest")[0] + f"MODE = []\nclass T(unittest.TestCase):\n{methods}"}


UNITTEST = f"{sys.executable} -m unittest"
FLAKY, BROKEN = "assert once()", "assert False"


@pytest.mark.parametrize("command", [UNITTEST, f"{PYTEST} -q", f"{sys.executable} -m pytest -q -o addopts=--ff"])
def test_a_test_that_another_one_breaks_is_not_flaky(shell, command):
    write(shell.folder, unittests(a="MODE.append(1)", b="assert not MODE"))
    found = judge(shell, command)
    assert (found.passed, found.excused, found.failures[0].outcome) == (False, (), "failed")
    assert "test_b passes alone, but fails among the other tests" in found.summary


def test_a_test_that_another_program_breaks_is_not_flaky(shell):
    need("ctest")
    write(shell.folder, {"CTestTestfile.cmake": 'add_test(a touch litter)\nadd_test(b sh -c "! rm litter")'})
    assert ids(judge(shell, "ctest").failures) == ["b"]


def test_a_test_that_an_earlier_step_breaks_is_not_flaky(shell):
    write(shell.folder, unittests(a='assert os.system("rm litter")'))
    assert ids(judge(shell, f"touch litter && {UNITTEST}").failures) == ["test_u.T.test_a"]


@pytest.mark.parametrize("command", [f"{UNITTEST} -f", f"{PYTEST} -qx"])
@pytest.mark.parametrize(("later", "failed"), [("pass", 0), (BROKEN, 1)])
def test_the_tests_that_fail_fast_left_out_decide(shell, command, later, failed):
    write(shell.folder, unittests(a=FLAKY, b=later))
    found = judge(shell, command, reruns=1)
    assert (found.passed, len(found.flaky), found.report.size) == (not failed, 1, 2)
    assert [test.id[-6:] for test in found.failures] == ["test_b"] * failed


def test_an_accepted_failure_does_not_hide_what_unittest_left_out(shell):
    write(shell.folder, unittests(a=BROKEN, b=BROKEN))
    assert "later tests did not run" in judge(shell, f"{UNITTEST} -vf", accepting("test_u.T.test_a")).summary


@pytest.mark.parametrize(("later", "passed"), [("true", True), ("false", False)])
def test_ctest_that_stops_at_a_flaky_test(shell, later, passed):
    need("ctest")
    write(shell.folder, {"CTestTestfile.cmake": f'add_test(port sh -c "{ONCE}")\nadd_test(later {later})'})
    found = judge(shell, "ctest --stop-on-failure")
    assert (found.passed, ids(found.flaky)) == (passed, ["port"])


@pytest.mark.parametrize(
    ("command", "passed"),
    [
        ("{} --gtest_filter=Port.Binds:Norm.Training --gtest_fail_fast", True),
        ("BAD_CPU=1 {} --gtest_filter=Port.Binds:Norm.Training --gtest_fail_fast", False),
        ("{} --gtest_filter=Port.Binds && sh -c 'exit 0'", True),
        ("{} --gtest_filter=Port.Binds && sh -c 'exit 1'", False),
        ("{0} --gtest_filter=Port.Binds && {0} --gtest_filter=Sum.Counts", False),
        ("{} --gtest_filter=Port.Binds; exit 1", False),
        ("mkdir once && cd once && {} --gtest_filter=Port.Binds  # a remark", True),
        ("GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 {} --gtest_filter='Port*'", True),
        ("export GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1; {} --gtest_filter='Port*'", True),
    ],
)
def test_a_flaky_test_is_excused_only_if_the_whole_command_passes(shell, gtest, command, passed):
    found = judge(shell, command.format(gtest))
    assert (found.passed, ids(found.flaky)) == (passed, ["Port.Binds"]), found.summary


def test_a_shard_reruns_its_own_broken_test(shell, gtest):
    found = judge(shell, f"GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 {gtest} --gtest_filter=Sum.Adds:Sum.Counts")
    assert [(test.id, test.attempts) for test in found.failures] == [("Sum.Counts", 3)]
    assert "--gtest_filter=Sum.Counts " in shell.commands[-1]


@pytest.mark.parametrize("command", [UNITTEST, f"{PYTEST} -q"])
def test_a_test_that_is_skipped_in_the_rerun_has_not_passed(shell, command):
    write(shell.folder, unittests(a='self.skipTest("") if once() else self.fail()', b="pass"))
    assert len(judge(shell, command, reruns=1).failures) == 1


def test_a_rerun_that_leaves_tests_out_proves_nothing(shell, gtest):
    found = judge(shell, f"{gtest} --gtest_filter=Port.Binds$(test -e tried || echo :Sum.Adds)")
    assert (found.passed, "ran fewer tests" in found.summary) == (False, True)


LEAKS_ONCE = """
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    if (fopen("tried", "r") == NULL && fopen("tried", "w")) for (int i = 0; i < 9; i++) puts(calloc(99, 1));
}
"""


@pytest.mark.parametrize(
    ("flags", "wrapper", "checker"),
    [("-fsanitize=address", "", "Sanitizer"), ("", "valgrind -q --leak-check=full --error-exitcode=1", "Valgrind")],
)
def test_what_a_checker_found_once_is_not_flaky(shell, flags, wrapper, checker):
    need("gcc", "ctest", *wrapper.split()[:1])
    write(shell.folder, {"a.c": LEAKS_ONCE, "CTestTestfile.cmake": f"add_test(leaks {wrapper} ./a.out)"})
    shell.check(f"gcc {flags} a.c")
    assert f"{checker} reported an error" in judge(shell, "ctest").summary
    assert judge(shell, "rm tried && ctest", accepting("leaks")).passed


@pytest.mark.parametrize(
    "report",
    ["==7==ERROR: LeakSanitizer: detected memory leaks", "a.c:3:5: runtime error: signed integer overflow",
     "WARNING: ThreadSanitizer: data race (pid=7)", "==7== ERROR SUMMARY: 2 errors from 1 contexts"],
)  # fmt: skip
def test_an_accepted_case_does_not_hide_a_checkers_report(shell, gtest, report):
    write(shell.folder, {"checked": f"#!/bin/sh\n{gtest} --gtest_filter=Sum.Counts; echo '{report}'; exit 1"})
    assert "reported an error" in judge(shell, "./checked", accepting("Sum.Counts")).summary


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("{} --gtest_filter=Absent", "no test ran"),
        ("{} --gtest_filter=Sum.Skips:Sum.DISABLED_Old", "no test ran"),
        ("true", "no test results were recognised"),
        ("{} --gtest_filter=Sum.Counts || true", "failed: Sum.Counts"),
        ("QUIETLY=1 {} --gtest_filter='Exit*'; true", "cut short"),
    ],
)
def test_what_a_recipe_may_let_pass_fails_a_job(shell, gtest, command, reason):
    assert judge(shell, command.format(gtest)).passed
    found = judge(shell, command.format(gtest), strict=True)
    assert (found.passed, reason in found.summary) == (False, True)


@pytest.mark.parametrize(("body", "passed"), [(FLAKY, True), ("assert not MODE", False)])
def test_a_jobs_own_retry_proves_no_more(shell, body, passed):
    script = f"#!/bin/sh\n{UNITTEST} || {UNITTEST} -v -k test_b"
    write(shell.folder, unittests(a="MODE.append(1)", b=body) | {"retrying": script})
    found = judge(shell, "./retrying", strict=True)
    assert (found.passed, len(found.flaky), "passes alone" in found.summary) == (passed, passed, not passed)


@pytest.mark.parametrize("command", [UNITTEST, f"{UNITTEST} -v", f"{PYTEST} -q"])
@pytest.mark.parametrize("body", [FLAKY, "assert not MODE"])
def test_the_log_of_all_runs_reads_as_they_were_judged(shell, command, body):
    write(shell.folder, unittests(a="MODE.append(1)", b=body))
    found = judge(shell, command)
    report = read_report(shell(f"cat output-[1-{len(shell.commands)}].log")[1])
    assert (report.green, counts(report)) == (found.passed, counts(found.report))


@pytest.mark.parametrize(
    ("command", "passed"),
    [
        ("uname\n{}", True),
        ("{} || status=$?\ntouch copied\nexit $status", True),
        ("{}\ntouch installed", False),
        ("{} || status=$?\nsh -c 'exit 1' || status=$?\nexit $status", False),
    ],
)
def test_an_accepted_failure_passes_only_if_no_other_step_is_in_doubt(shell, gtest, command, passed):
    script = "set -e\n" + command.format(f"{gtest} --gtest_filter=Sum.Counts")
    assert judge(shell, script, accepting("Sum.Counts"), strict=True).passed == passed


@given(st.text("ab /.;&|#'\"\\\n$()<>=", max_size=30))
def test_any_command_is_parsed_or_left_alone(command):
    parsed = parse_command(command)
    assert parsed is None or parsed.main.words[0] in parsed.text[parsed.main.start :]
