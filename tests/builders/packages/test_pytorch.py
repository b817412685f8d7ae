"""Counting PyTorch's failed tests, in the forms that run_test.py has given its output."""

import random
import subprocess

import pytest

from stoker.actions import Completed, Probe, Run
from stoker.builders import StokerError
from stoker.builders.pytorch.tally import TELLING_LINES, tally
from tests.builders.dry import trace

IN_TURN = """\
Running test_nn ... [2024-01-01 10:00:00]
FAIL: test_conv (__main__.TestNN)
ERROR: test_pool (__main__.TestNN)
FAILED (failures=1, errors=1, skipped=3)
test_nn failed!
Running test_jit ... [2024-01-01 10:05:00]
ERROR: no such file, which this test expects
OK
test_nn failed!
"""
SIDE_BY_SIDE = """\
Running test_ops 1/2 ... [2025-01-01 10:00:00]
Running dynamo/test_misc 1/1 ... [2025-01-01 10:00:00]
PRINTING LOG FILE of test_ops 1/2 (test/test-reports/test_ops.log)
FAILED [0.1s] test_ops.py::TestCommon::test_add - AssertionError
FAILED [0.1s] test_ops.py::TestCommon::test_add - AssertionError
FAILED [0.2s] test_ops.py::TestCommon::test_flaky - AssertionError
The following tests failed consistently: ['test/test_ops.py::TestCommon::test_add']
FINISHED PRINTING LOG FILE of test_ops 1/2 (test/test-reports/test_ops.log)
Running test_fx 1/1 ... [2025-01-01 10:01:00]
test_ops 1/2 failed!
"""


def telling(output):
    return subprocess.run(["grep", "-aE", TELLING_LINES], input=output, text=True, capture_output=True).stdout


def pytorch(output, **parameters):
    def answer(action):
        if isinstance(action, Run) and "run_test.py" in action.command:
            return Completed(1, "")
        return telling(output) if isinstance(action, Probe) and "tests.log" in action.command else None

    recipe = {"name": "PyTorch", "version": "2.6.0", "runtest": "python run_test.py %(excluded_tests)s"}
    return trace("EB_PyTorch", given={"answer": answer}, **recipe, **parameters)


def test_suites_that_run_in_turn():
    found = tally(telling(IN_TURN).splitlines())
    assert found.failed == ["test_nn: test_conv (__main__.TestNN)", "test_nn: test_pool (__main__.TestNN)"]
    assert not found.uncounted


def test_a_retried_test_counts_once_and_a_flaky_one_not_at_all():
    assert tally(telling(SIDE_BY_SIDE).splitlines()).failed == ["test/test_ops.py::TestCommon::test_add"]


def test_max_failed_tests_is_the_limit():
    assert pytorch(IN_TURN, max_failed_tests=2).commands("install")
    with pytest.raises(StokerError, match="2 of PyTorch's tests failed, and max_failed_tests allows 1"):
        pytorch(IN_TURN, max_failed_tests=1)


@pytest.mark.parametrize("end", ["test_fx 1/1 failed!", "test_ops 2/2 failed! Received signal: SIGSEGV"])
def test_a_suite_whose_failures_cannot_be_counted_fails_the_build(end):
    with pytest.raises(StokerError, match="crashed or named no test: test_"):
        pytorch(SIDE_BY_SIDE + end)
    assert pytorch(SIDE_BY_SIDE + end, allow_missing_failures=1).commands("install")


def test_a_runner_that_did_not_start_is_no_pass():
    with pytest.raises(StokerError, match="ended with status 1"):
        pytorch("ModuleNotFoundError: No module named 'expecttest'\n")


def test_only_this_machines_suites_are_excluded():
    dry = pytorch(IN_TURN, excluded_tests={"": ["doctests"], "no such CPU": ["test_nn"]})
    assert "run_test.py -x doctests\n" in dry.commands("test")[-1]


def test_each_suite_that_failed_is_counted_or_reported_in_damaged_output():
    chance, lines = random.Random(2), (IN_TURN + SIDE_BY_SIDE).splitlines()
    for _ in range(300):
        damaged = [line[: chance.randrange(99)] for line in chance.choices(lines, k=12)]
        found = tally([*damaged, "test_ops failed!"])
        assert found.failed or "test_ops" in found.uncounted
