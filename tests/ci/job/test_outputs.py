"""Whose files are whose: leftovers, shared folders, links and the user's own."""

import shutil

import pytest

from stoker.ci.file.reader import read_pipeline
from stoker.ci.graph import JobGraph

BOTH = ["build", "test"]
COPY = """
[jobs.build]
run = "ran; mkdir -p out; cp -n src/* out"
inputs = "src"
outputs = "out/**"
"""


def made(checkout):
    return {file.name: file.read_text() for file in (checkout.root / "out").iterdir()}


def test_what_an_earlier_run_made_is_neither_kept_nor_cached(checkout):
    checkout.write(COPY, {"src/a": "1", "src/b": "1"})
    checkout.ran()
    (checkout.root / "src/b").rename(checkout.root / "src/c")
    checkout.write(files={"src/a": "2"})
    assert checkout.ran() == ["build"]
    assert made(checkout) == {"a": "2", "c": "1"}
    (checkout.root / "src/c").rename(checkout.root / "src/b")
    checkout.write(files={"src/a": "1", "out/mine": "notes"})
    assert checkout.ran() == []
    assert made(checkout) == {"a": "1", "b": "1", "mine": "notes"}


def test_files_of_the_user_and_of_git_are_never_deleted(checkout):
    checkout.write(COPY, {"src/a": "1", "out/mine": "notes"})
    checkout.ran()
    assert "out/mine matches its outputs" in checkout.last.stderr
    checkout.git("add", "out/a")
    (checkout.root / "src/a").rename(checkout.root / "src/b")
    checkout.ran()
    assert made(checkout) == {"a": "1", "b": "1", "mine": "notes"}


def test_an_incremental_job_finds_its_earlier_outputs(checkout):
    checkout.write(COPY + "incremental = true", {"src/a": "1"})
    checkout.ran()
    (checkout.root / "src/a").rename(checkout.root / "src/b")
    checkout.ran()
    assert made(checkout) == {"a": "1", "b": "1"}


def test_what_a_failed_run_left_is_no_output_of_the_next(checkout):
    checkout.write('[jobs.a]\nrun = "test -e ../fixed || { touch half; exit 1; }"\noutputs = "half"')
    checkout.ran(status=1)
    (checkout.folder / "fixed").touch()
    assert "did not make 'half'" in checkout.jobs(status=1)["a"]["cause"]


def test_jobs_that_share_a_folder_store_their_own_files_only(checkout):
    pipeline = """
        [jobs.build]
        matrix = { n = ["a", "b"] }
        run = "ran; mkdir ../busy; mkdir -p out; cp src/$MATRIX_N out; sleep 0.2; rmdir ../busy"
        inputs = "src/$MATRIX_N"
        outputs = "out/**"
        [jobs.test]
        needs = "build (a)"
        run = "ran; date +%N > out/log"
        inputs = []
        outputs = "out/log"
    """
    checkout.write(pipeline, {"src/a": "1", "src/b": "1"})
    checkout.ran("-j", 4)
    assert checkout.ran("--afresh", "--job", "build (a)") == ["build (a)"]
    checkout.write(files={"src/b": "2"})
    assert checkout.ran() == ["build (b)"]
    shutil.rmtree(checkout.root / "out")
    assert checkout.ran("--job", "build (a)") == []
    assert made(checkout) == {"a": "1"}


def test_a_job_that_saw_another_jobs_file_is_not_cached(checkout):
    checkout.write("""
        [jobs.build]
        matrix = { n = ["a", "b"] }
        run = "echo $MATRIX_N > program"
        outputs = "program"
        [jobs.all]
        needs = "build"
        run = "true"
        [jobs.test]
        matrix = { n = ["a", "b"] }
        needs = ["build ($MATRIX_N)"]
        run = "until [ $(ls .stoker/notes | grep -c build) = 2 ]; do sleep 0.05; done"
    """)
    jobs = checkout.jobs("-j", 4)
    (warning,) = (warning for job in jobs.values() for warning in job.get("warnings", ()))
    assert "not cached, since another job overwrote program" in warning


@pytest.mark.parametrize(
    ("one", "two", "meet"),
    [
        ("out", "out/a/b", True),
        ("out/a", "out/ab", False),
        ("out/*.a", "out/*.so", False),
        ("out/*.a", "out/lib*", True),
        ("*/x", "out/x", True),
        ("*/x", "out/y", False),
        ("**/*.o", "out", True),
    ],
)
def test_patterns_that_can_meet_take_turns(tmp_path, one, two, meet):
    file = tmp_path / "stoker.toml"
    file.write_text(f'[jobs.a]\nrun = "x"\noutputs = "{one}"\n[jobs.b]\nrun = "x"\nreports = "{two}"')
    assert bool(JobGraph(read_pipeline(file)).turns()) == meet


def test_what_an_output_links_to_counts(checkout):
    pipeline = """
        [jobs.build]
        run = "ran; cp src real; ln -s real link"
        inputs = "src"
        outputs = "link"
        [jobs.test]
        needs = "build"
        run = "ran"
        inputs = []
    """
    for text, expected in (("1", BOTH), ("2", BOTH), ("1", ["build"])):  # the cache has the link alone
        checkout.write(pipeline, {"src": text})
        assert checkout.ran() == expected
    assert (checkout.root / "link").read_text() == "1"


def test_an_output_that_git_tracks_does_not_make_its_users_run_twice(checkout):
    pipeline = '[jobs.build]\nrun = "ran; cp src made"\ninputs = "src"\noutputs = "made"\n'
    checkout.write(pipeline + '[jobs.test]\nneeds = "build"\nrun = "ran"', {"src": "new", "made": "old"})
    checkout.commit()
    assert checkout.ran() == BOTH
    assert checkout.ran() == []


def test_a_file_that_no_job_declares_is_pointed_out(checkout):
    checkout.write('[jobs.a]\nrun = "touch stray"')
    assert "stray appeared" in checkout.ci("run").stderr


def test_a_wide_pattern_of_reports_neither_deletes_nor_reads_other_files(checkout):
    report = '<testsuite tests="1"><testcase name="t"/></testsuite>'
    checkout.write('[jobs.a]\nrun = "cp report out.xml"\nreports = "*.xml"', {"report": report, "pom.xml": "<pom/>"})
    assert checkout.jobs()["a"]["tests"]["counts"] == {"passed": 1}
    assert (checkout.root / "pom.xml").exists()
