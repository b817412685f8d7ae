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


def unittests(*bodies):
    return "import os, unittest\nclass T(unittest.TestCase):\n" + "".join(
        f"    def test_{number}(self): {body}\n" for number, body in enumerate(bodies)
    )


@pytest.mark.parametrize(
    ("bodies", "cause"),
    [
        (["open('mesh').close()", "open('mesh', 'w').close()"], "in a fresh folder"),
        (["os.listdir('out')", "os.makedirs('out', exist_ok=True)"], "in a fresh folder"),
        (["old = open('gold').read(); open('gold', 'w').write('2'); assert old == '2'"], "changed gold"),
    ],
)
def test_a_test_that_needs_what_the_first_run_left_is_not_flaky(checkout, bodies, cause):
    job = '[jobs.t]\nrun = "python -m unittest"\ntests = true\ncache = false'
    checkout.write(job, {"test_it.py": unittests(*bodies), "gold": "1"})
    checkout.commit()
    assert cause in checkout.jobs(status=1)["t"]["cause"]


def test_a_rerun_leaves_the_files_of_another_job_in_place(checkout):
    wait = "until [ -e {} ]; do sleep 0.05; done"
    other = f"{wait.format('../began')}; mkdir empty; touch theirs; {wait.format('../again')}; ls empty theirs"
    jobs = f"""
[jobs.other]
run = "{other}; touch ../seen"
timeout = "1m"
[jobs.t]
run = "mkdir own; touch own/file ../began; python -m unittest"
tests = true
timeout = "1m"
"""
    body = (
        f"os.system('{wait.format('theirs')}'); assert os.path.exists('../tried') or os.mkdir('../tried'); "
        f"os.system('if [ -e ../alone ]; then touch ../again; {wait.format('../seen')}; fi; touch ../alone')"
    )
    checkout.write(jobs, {"test_it.py": unittests(body)})
    assert [each["status"] for each in checkout.jobs("--jobs", 2)["t"]["tests"]["excused"]] == ["flaky"]


def test_a_runner_without_a_reader_passes_on_its_word_unless_reports_were_promised(checkout):
    job = "[jobs.t]\nrun = \"echo 'test result: ok. 3 passed; 0 failed'\"\n"
    checkout.write(job + "tests = true")
    assert "cannot read this runner" in checkout.jobs()["t"]["warnings"][0]
    checkout.write(job + 'reports = "out.xml"')
    assert "no test results" in checkout.jobs(status=1)["t"]["cause"]
