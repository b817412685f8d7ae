"""A test job is green only if its tests ran and passed."""

import pytest

PASSING = '<testsuite name="a"><testcase name="t"/></testsuite>'
FAILING = '<testsuite name="a" failures="1"><testcase name="t"><failure/></testcase></testsuite>'
FLAKY = """
import os, pytest
@pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
def test_login(token):
    tried = os.path.exists("../tried")
    open("../tried", "w").close()
    assert tried, token
"""


@pytest.mark.parametrize(
    ("reports", "printed", "cause"),
    [
        (["<testsuite/>"], "", "no test ran"),
        ([PASSING, '<testsuite name="b"><error message="no database"/></testsuite>'], "", "no database"),
        ([PASSING[:-5]], "", "ends early"),
        ([FAILING, PASSING], "", "failed: a.t"),
        ([FAILING], "PASS: set-up", "failed: a.t"),
        ([PASSING], "=== 1 failed in 0.01s ===", "failed tests that the reports lack"),
    ],
)
def test_reports_fail_a_job_that_exits_with_0(checkout, reports, printed, cause):
    saved = {f"saved/{number}.xml": report for number, report in enumerate(reports)}
    checkout.write(f'[jobs.t]\nrun = "cp -r saved out; echo {printed}"\nreports = "out/*.xml"', saved)
    assert cause in checkout.jobs(status=1)["t"]["cause"]


def test_a_job_whose_output_shows_no_test_fails(checkout):
    checkout.write('[jobs.t]\nrun = "echo done"\ntests = true')
    assert checkout.jobs(status=1)["t"]["cause"].startswith("no test results were recognised")


def test_a_rerun_is_judged_by_its_own_reports_and_no_secret_is_kept(checkout):
    run = "python -m pytest -q -p no:cacheprovider --junitxml out/$$.xml"
    checkout.write(f'[jobs.t]\nrun = "{run}"\nreports = "out/*.xml"', {"test_it.py": FLAKY})
    tests = checkout.jobs(API_TOKEN="hunter2hunter2")["t"]["tests"]
    assert [(each["id"], each["verdict"]) for each in tests["verdicts"]] == [
        ("test_it.py::test_login[[removed]]", "flaky")
    ]
    assert "hunter2" not in checkout.last.stdout + (checkout.root / ".stoker/history.db").read_text("latin-1")
