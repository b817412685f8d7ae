import pytest

from tests.ci.blame.conftest import PIPELINE, suite
from tests.ci.conftest import program

X = "test_a.T.test_x"
BUILDING = PIPELINE.replace('run = "', 'run = "grep -qv bad v && ')


def test_it_steps_over_commits_that_do_not_build(project):
    commits = [project.commit(BUILDING, v=text) for text in ("1a", "bad", "bad 2", "bad 3", "1b", "2a", "2b")]
    before = project.snapshot()
    found = project.tests("bisect", X, "--good", commits[0])
    assert (found["first_bad"], project.snapshot()) == (commits[5], before)
    assert any(each["skipped"] for each in found["tried"])


@pytest.mark.slow
def test_what_has_no_one_answer_says_so(project):
    commits = [project.commit(BUILDING, v=text) for text in ("1", "bad", "2", "2a")]
    found = project.tests("bisect", X, "--good", commits[0], status=1)
    assert (found["first_bad"], found["candidates"]) == (None, commits[1:3])
    assert "too" in project.tests("bisect", X, "--good", commits[2], status=1)["evidence"]
    for words, cause in [
        ([X, "--good=nil"], "no commit"),
        ([X, "--good=HEAD"], "before"),
        (["no.such", "--good=HEAD~"], "no job"),
    ]:
        project.tests("bisect", *words, status=2)
        assert cause in project.last.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "bodies",
    [
        {"x": "assert open('v').read()[0] == '1' or runs() % 3"},
        {"x": "assert runs() % 3 and open('v').read()[0] == '1'"},
        {"a": "STATE.append(open('v').read()[0])", "x": "assert '2' not in STATE"},
    ],
)
def test_flaky_and_polluted_tests(project, bodies):
    commits = [project.commit(files={"test_a.py": suite(**bodies)}, v=f"{1 + (n >= 5)} {n}") for n in range(8)]
    assert project.tests("bisect", X, "--good", commits[0])["first_bad"] == commits[5]


@pytest.mark.slow
def test_a_commit_of_a_merged_branch_is_found_and_the_verdict_names_it(project):
    good = project.commit()
    project.checkout.git("checkout", "-b", "topic")
    commits = [project.commit(v=text) for text in ("1a", "2", "2a")]
    project.checkout.git("checkout", "main")
    project.commit(other="1")
    project.checkout.git("merge", "--no-edit", "topic")
    for text in "23":
        project.commit(other=text)
        project.failures("--blame-budget=0")
    assert project.tests("bisect", X, "--good", good)["first_bad"] == commits[1]
    (verdict,) = project.tests("verdicts")["verdicts"]
    assert (verdict["verdict"], verdict["revision"]) == ("regression", commits[1][:12])


def test_the_commit_that_lost_a_test_s_program(project):
    lists = "add_test(t ./program)\n"
    program(project.checkout.root / "program", "true")
    good = project.commit('[jobs.test]\nrun = "ctest"\ntests = true\n', {"CTestTestfile.cmake": lists})
    (project.checkout.root / "program").unlink()
    broken = project.commit()
    assert project.tests("bisect", "t", f"--good={good}")["first_bad"] == broken
