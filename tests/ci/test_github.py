import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stoker.ci.file.reader import read_pipeline
from stoker.ci.github.matrix import matrix
from stoker.ci.github.requirement import requirement_of
from stoker.ci.github.workflow import requirement_from_variable, workflow
from stoker.ci.model import Job, Pipeline
from stoker.errors import InputError

PIPELINE = """
name = "odd: ${{ name }} 'text'"
[jobs.build]
run = "test -e sound && touch out"
inputs = ["s*nd*"]
outputs = ["out"]
[jobs.test]
needs = ["build"]
matrix = { suite = ["a", "b"] }
inputs = ["tests/$MATRIX_SUITE"]
run = 'cat "tests/$MATRIX_SUITE"'
tests = true
"""
PASSED = "t.py::test_it PASSED [100%]\n=== 1 passed in 0.01s ===\n"


class GitHub:
    """Runs the workflow's own commands, each job on a fresh checkout, and stands in for GitHub's actions."""

    def __init__(self, checkout):
        self.checkout = checkout
        self.file = checkout.root / ".github/workflows/stoker.yml"
        checkout.ci("github", "--output", self.file)
        self.workflow = yaml.safe_load(self.file.read_text())
        self.saved, self.artifacts = checkout.folder / "saved", checkout.folder / "artifacts"
        self.saved.mkdir()
        self.said = ""

    def run(self):
        """Commits, and gives the names of the runners that were started, with whether they passed."""
        self.checkout.commit()
        shutil.rmtree(self.artifacts, ignore_errors=True)
        self.artifacts.mkdir()
        results, output = {}, self.checkout.folder / "output"
        for find in (name for name in self.workflow["jobs"] if name.startswith("find-")):
            output.write_text("")
            assert self.job(find, GITHUB_OUTPUT=str(output), FAILED="" if all(results.values()) else "yes"), self.said
            for entry in json.loads(output.read_text().removeprefix("jobs=")):
                results[entry["name"]] = self.job(
                    find.replace("find", "stage"), JOB=entry["job"], PASSED=entry.get("passed", "")
                )
        assert self.job("keep"), self.said
        return results

    def job(self, name, **variables):
        root, passed = self.checkout.root, True
        self.checkout.git("clean", "-xfd")
        env = self.checkout.env | self.workflow["env"] | variables
        for step in self.workflow["jobs"][name]["steps"]:
            if "uses" in step:
                self._action(step["uses"].partition("@")[0], step.get("with"))
            elif step.get("name") not in ("Install stoker", "Prepare the container"):
                done = subprocess.run(["bash", "-ec", step["run"]], cwd=root, env=env, capture_output=True, text=True)
                self.said += done.stderr
                passed &= done.returncode == 0
        return passed

    def _action(self, action, inputs):
        root = self.checkout.root
        if action == "actions/cache/restore":
            shutil.copytree(self.saved, root, dirs_exist_ok=True)
        elif action == "actions/cache/save":
            subprocess.run(
                ["cp", "-r", "--parents", *inputs["path"].split(), self.saved], cwd=root, capture_output=True
            )
        elif action == "actions/download-artifact":
            shutil.copytree(self.artifacts, root / inputs["path"], dirs_exist_ok=True)
        elif action == "actions/upload-artifact" and inputs["name"].startswith("stoker-cache-"):
            files = [path for path in (root / inputs["path"]).rglob("*") if path.is_file()]
            for file in files:  # empty folders stay behind
                target = self.artifacts / file.relative_to(root / inputs["path"])
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target)


@pytest.fixture
def github(checkout):
    checkout.write(PIPELINE, {"sound": "", "tests/a": PASSED, "tests/b": PASSED, ".gitignore": "out"})
    return GitHub(checkout)


def pipeline_of(*jobs):
    return Pipeline(Path("stoker.toml"), "p", {job.name: job for job in jobs})


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_passes_actionlint(github):
    done = subprocess.run(["actionlint"], cwd=github.checkout.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_runners_run_only_what_the_cache_lacks_and_share_one_history(github, stoker):
    assert github.run() == {"build": True, "test (a)": True, "test (b)": True}
    github.checkout.write(files={"tests/b": PASSED + "again"})
    assert github.run() == {"test (b)": True}
    verdicts = json.loads(
        stoker("tests", "verdicts", "--json", "--history", github.saved / ".stoker/history.db").stdout
    )
    assert [each["evidence"][:15] for each in verdicts["verdicts"]] == ["Passed in 1 run", "Passed in 2 run"]


def test_a_job_deeper_than_the_workflow_still_runs(github):
    github.checkout.write(PIPELINE.replace('"a", "b"', '"a"') + '[jobs.late]\nneeds = ["test"]\nrun = "false"')
    assert github.run() == {"build": True, "test (a)": True, "late": False}
    assert [entry["job"] for entry in json.loads(github.checkout.ci("github", "--missing", 2).stdout)][-1] == "late"


def test_only_after_a_failure_are_jobs_with_a_missing_need_left_out(github):
    entries = json.loads(github.checkout.ci("github", "--missing", 2).stdout)
    assert [entry["job"] for entry in entries] == ["test (a)", "test (b)"]
    (github.checkout.root / "sound").rename(github.checkout.root / "sandy")
    assert github.run() == {"build": False}
    assert "test (b) is left out: an earlier stage failed, and the cache lacks build" in github.said


def test_a_runner_takes_several_jobs(github):
    github.checkout.commit()
    assert github.job("stage-2", JOB="test (a)\ntest (b)")
    assert len(list((github.checkout.root / ".stoker/logs").iterdir())) == 3


@pytest.mark.parametrize(
    ("variable", "has_wheel", "installed"),
    [
        ("git+https://example.org/s", True, "git+https://example.org/s"),
        ("", True, "./.github/stoker-1-any.whl"),
        ("", False, ""),
    ],
)
def test_stoker_is_never_installed_by_its_bare_name(tmp_path, variable, has_wheel, installed):
    text = workflow(pipeline_of(Job(name="a", group="a")), "stoker.toml", requirement_from_variable(None))
    document = yaml.safe_load(text)
    assert document["env"]["REQUIREMENT"] == "${{ vars.STOKER_REQUIREMENT }}"
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github" / ("stoker-1-any.whl" if has_wheel else "other.whl")).touch()
    script = f"pipx() {{ echo $2; }}; REQUIREMENT={variable}\n" + document["jobs"]["keep"]["steps"][1]["run"]
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode == 0) == (installed, bool(installed))
    assert installed or "--install" in done.stderr


def test_a_known_source_stands_in_for_the_variable():
    assert requirement_from_variable("https://a/it's") == "${{ vars.STOKER_REQUIREMENT || 'https://a/it''s' }}"


def test_the_source_of_this_stoker(checkout):
    checkout.write(files={"a": ""})
    checkout.commit()
    assert requirement_of(checkout.root.as_uri(), None) is None
    checkout.git("remote", "add", "origin", "git@example.org:hpc/stoker.git")
    found = requirement_of(checkout.root.as_uri(), None)
    assert re.fullmatch(r"git\+https://example\.org/hpc/stoker\.git@[\da-f]{40}", found)
    assert requirement_of("https://me:password@example.org/s.git", "abc") == "git+https://example.org/s.git@abc"


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(0, 1000))
@example(256, 0)
@example(1000, 1)
def test_every_job_gets_one_of_at_most_256_runners(plain, on_gpu):
    jobs = [Job(name=f"j ({n})", group="j", gpus=int(n < on_gpu)) for n in range(plain + on_gpu)]
    entries = matrix(pipeline_of(*jobs), jobs)
    assert min(len(jobs), 255) <= len(entries) <= 256
    assert sorted((name, entry.gpus) for entry in entries for name in entry.job.split("\n")) == sorted(
        (job.name, job.gpus) for job in jobs
    )


def test_a_job_that_may_have_to_run_a_need_on_a_gpu_gets_one():
    jobs = [Job(name="train", group="train", gpus=2), Job(name="plot", group="plot", needs=("train",))]
    assert [entry.gpus for entry in matrix(pipeline_of(*jobs), jobs[1:])] == [2]


@pytest.mark.parametrize(("name", "cause"), [("x" * 600, "1 MB"), ("a\nb", "line break")])
def test_names_that_github_cannot_hand_on_are_refused(name, cause):
    jobs = [Job(name=f"{name} {n}", group="j") for n in range(1000)]
    with pytest.raises(InputError, match=cause):
        matrix(pipeline_of(*jobs), jobs)


def test_the_workflow_of_a_long_chain_stays_below_500_kb():
    chain = [Job(name=str(n), group=str(n), needs=(str(n - 1),) if n else ()) for n in range(400)]
    assert len(workflow(pipeline_of(*chain), "stoker.toml", "stoker")) < 400_000


PLACES = """
[github]
runner = ["self-hosted", "linux"]
setup = [{ uses = "actions/setup-python@v6", with = { python-version = 3.10 } }]
artifacts = ["core"]
[jobs.build]
matrix = { gcc = [13, 14], include = [{ gcc = 15, new = true }] }
allow-failure = "$MATRIX_NEW"
run = 'ran; test "$MATRIX_GCC" != 15'
[jobs.build.github]
container = { image = "gcc:$MATRIX_GCC", options = "--cpus 2" }
setup = ['echo "$MATRIX_GCC"', { run = "true", if = "${{ github.event_name == 'push' }}" }]
artifacts = ["out/*.{log,xml}"]
[jobs.ship]
needs = ["build"]
run = "ran"
github.runner = "ubuntu-24.04-arm"
"""


@pytest.fixture
def placed(checkout):
    checkout.write(PLACES)
    return GitHub(checkout)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_a_workflow_with_every_setting_passes_actionlint(placed):
    done = subprocess.run(["actionlint"], cwd=placed.checkout.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_each_job_gets_its_own_place_and_steps(placed):
    entries = json.loads(placed.checkout.ci("github", "--missing", 1).stdout)
    assert [(each["container"]["image"], each.get("may_fail")) for each in entries] == [
        ("gcc:13", None),
        ("gcc:14", None),
        ("gcc:15", True),
    ]
    assert entries[0]["artifacts"] == "core\nout/*.log\nout/*.xml"
    steps = placed.workflow["jobs"]["stage-1"]["steps"]
    assert {"uses": "actions/setup-python@v6", "with": {"python-version": "3.10"}} in steps
    own = [step for step in steps if any(key in step.get("if", "") for key in entries[1]["setup"])]
    assert [(step["run"], step["env"]["MATRIX_GCC"]) for step in own] == [('echo "$MATRIX_GCC"', "14"), ("true", "14")]
    assert own[1]["if"].endswith("&& (github.event_name == 'push') }}")


def test_a_check_that_passed_in_its_container_is_not_repeated_outside(placed):
    placed.checkout.commit()
    (entry,) = json.loads(placed.checkout.ci("github", "--missing", 2).stdout)
    assert (entry["runner"], entry["passed"]) == (["ubuntu-24.04-arm"], "build (13)\nbuild (14)")
    assert placed.job("stage-2", JOB=entry["job"], PASSED=entry["passed"]), placed.said
    assert (placed.checkout.folder / "ran").read_text() == "ship\n"
    assert json.loads(placed.checkout.ci("github", "--missing", 2, "--after-failure").stdout) == []


def test_a_pass_outside_its_container_does_not_spare_a_job_its_runner(placed):
    assert set(placed.checkout.states().values()) == {"passed", "failed"}
    assert len(json.loads(placed.checkout.ci("github", "--missing", 1).stdout)) == 3


def test_a_workflow_that_lacks_a_new_step_is_refused(placed):
    placed.checkout.write(PLACES.replace("echo", "printf"))
    assert "write it again" in placed.checkout.ci("github", "--missing", 1, status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("github.runer = 'x'", "runner"),
        ("github.setup = [{ uses = 'a/b@v1', with = { v = '${{ matrix.py }}' } }]", r"write \$MATRIX_PY"),
        ("github.setup = [{ run = 'x', if = 'matrix.py > 3' }]", r"write \$MATRIX_PY"),
        ("github = 3", "must be a table"),
        ("github.setup = [{ name = 'x' }]", "either `run`"),
        ("github.container = { options = 'x' }", "no image"),
        ("github.artifacts = ['../x']", "stoker.toml:3"),
        ("allow-failure = true", "must pass, but needs 'a'"),
        ("outputs = ['o']\ngithub.container = 'gcc'", "another container"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, text, cause):
    (tmp_path / "stoker.toml").write_text(f"[jobs.a]\nrun = 'true'\n{text}\n[jobs.b]\nrun = 'true'\nneeds = ['a']")
    with pytest.raises(InputError, match=cause):
        workflow(read_pipeline(tmp_path / "stoker.toml"), "stoker.toml", "x")
