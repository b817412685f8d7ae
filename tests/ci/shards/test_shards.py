import json
import os
import random
import shutil
import subprocess
from collections import Counter

import pytest

from stoker.ci.agent.orders import shard_by_name
from stoker.ci.file.reader import read_pipeline
from stoker.ci.shards.planning import balanced
from stoker.errors import InputError
from tests.helpers import STOKER

NAMES = ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta"]
SHARDS = [f"test ({n}/3)" for n in (1, 2, 3)]
PYTHON_TESTS = """
import os, time, pytest
@pytest.mark.parametrize("name", {names})
def test_it(name):
    with open(os.environ["TALLY"], "a") as tally:
        tally.write(f"{{os.environ['JOB_NAME']}}|{{name}}\\n")
    assert "PIPELINE_TEST_ORDERS" not in os.environ
    assert name != open("broken").read()
"""
NATIVE_TESTS = """
#include <gtest/gtest.h>
#include <fstream>
void run(std::string name) {
    std::ofstream(getenv("TALLY"), std::ios::app) << std::string(getenv("JOB_NAME")) + "|" + name + "\\n";
    std::string broken, how;
    std::ifstream("broken") >> broken >> how;
    if (name == broken && how == "crash") abort();
    if (name == broken && how == "hang") sleep(600);
    EXPECT_NE(name, broken);
}
""" + "".join(f'TEST(Suite, {name}) {{ run("{name}"); }}\n' for name in NAMES)
CTEST_SCRIPT = 'echo "$JOB_NAME|$1" >> "$TALLY"; case $(cat broken) in "$1") exit 1;; "$1 hang") sleep 600;; esac'


class Suite:
    def __init__(self, checkout):
        self.checkout, self.tally = checkout, checkout.folder / "tally"
        checkout.env = {name: value for name, value in checkout.env.items() if not name.startswith("PYTEST_")}
        checkout.env |= {"TALLY": str(self.tally), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ignored = "__pycache__\n.pytest_cache\nTesting\n*.xml\n"
        checkout.write(files={"broken": "", ".gitignore": ignored, "test_a.py": PYTHON_TESTS.format(names=NAMES)})
        tests = "".join(f"add_test({name} sh check.sh {name})\n" for name in NAMES)
        checkout.write(files={"CTestTestfile.cmake": tests, "check.sh": CTEST_SCRIPT})

    def pipeline(self, run, more="shards = 3", broken=""):
        self.checkout.write(f"[jobs.test]\nrun = '{run}'\nreruns = 0\n{more}\n", {"broken": broken})

    def run(self, *words, status=0):
        """The jobs, and (job, test) for each test that ran."""
        self.tally.write_text("")
        jobs = self.checkout.jobs("--blame-budget=0", *words, status=status)
        return jobs, [tuple(line.split("|")) for line in self.tally.read_text().splitlines()]

    def stoker(self, *words):
        options = {"cwd": self.checkout.root, "env": self.checkout.env, "capture_output": True, "text": True}
        return subprocess.run([*STOKER, *words], **options)


@pytest.fixture
def suite(checkout):
    return Suite(checkout)


@pytest.fixture(scope="session")
def gtest_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gtest")
    (folder / "t.cc").write_text(NATIVE_TESTS)
    subprocess.run(["g++", "t.cc", "-lgtest", "-lgtest_main", "-pthread", "-o", "t"], cwd=folder, check=True)
    return folder / "t"


def once_each(ran):
    return sorted(name for _, name in ran) == sorted(NAMES)


def failed(jobs):
    return [(each["id"], each.get("way")) for job in jobs.values() for each in job["failures"]]


def test_a_name_decides_its_shard_and_numbered_tests_are_dealt_out():
    assert Counter(shard_by_name(f"t.py::test[{n}]", 4) for n in range(12)) == dict.fromkeys((1, 2, 3, 4), 3)
    assert len({shard_by_name(f"size[{2**n}]", 4) for n in range(4, 20)}) == 4
    assert {shard_by_name(name, 3) for name in ("", "\udcff", "9" * 5000, "a\nb")} <= {1, 2, 3}


@pytest.mark.parametrize("seed", range(20))
def test_balanced_shards_differ_by_one_test_at_most(seed):
    chance = random.Random(seed)
    seconds = {f"t{n}": chance.lognormvariate(0, 2) for n in range(chance.randint(8, 300))}
    loads = Counter()
    for name, shard in balanced(seconds, 4).items():
        loads[shard] += seconds[name] + 0.001
    assert sorted(loads) == [1, 2, 3, 4]
    assert max(loads.values()) - min(loads.values()) <= max(seconds.values()) + 0.001


def test_shards_of_a_matrix_are_named_and_needed_together(tmp_path):
    text = 'run = "x"\nshards = 2\nmatrix = { on = ["cpu", "gpu"] }\nreports = "r-$MATRIX_SHARD.xml"\n'
    (tmp_path / "p.toml").write_text(f'[jobs.test]\n{text}[jobs.next]\nrun = "x"\nneeds = "test (cpu)"\n')
    jobs = read_pipeline(tmp_path / "p.toml").jobs
    assert jobs["next"].needs == ("test (cpu, 1/2)", "test (cpu, 2/2)")
    assert jobs["test (gpu, 2/2)"].reports == ("r-2.xml",)


@pytest.mark.parametrize(
    "text",
    [
        "shards = 0",
        "shards = 257",
        "shards = 2\ntests = false",
        "shards = 2\nprocesses = 2",
        "shards = 2\nmatrix = { shard = [1] }",
        'rerun = "make check"',
    ],
)
def test_mistakes_get_their_line(tmp_path, text):
    (tmp_path / "p.toml").write_text(f'[jobs.test]\nrun = "x"\n{text}\n')
    with pytest.raises(InputError) as caught:
        read_pipeline(tmp_path / "p.toml")
    assert caught.value.line in (3, 4)


def test_ctest_shards_run_each_test_once_and_keep_the_cache_as_the_history_grows(suite):
    suite.pipeline("ctest -E nothing --output-junit r-$MATRIX_SHARD.xml", 'shards = 3\nreports = "r-$MATRIX_SHARD.xml"')
    jobs, ran = suite.run()
    assert sorted(jobs) == SHARDS
    assert once_each(ran)
    jobs, ran = suite.run()
    assert [job["state"] for job in jobs.values()] == ["cached"] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "run", ["PYTHONPATH=. python -m pytest -q | cat", "sh -c pytest", "ctest -j2", "sh -c ctest", "{gtest}"]
)
def test_a_failure_comes_first_and_has_one_history(suite, gtest_program, run):
    suite.pipeline(run.format(gtest=gtest_program), broken="zeta")
    jobs, ran = suite.run(status=1)
    assert once_each(ran)
    assert len(failed(jobs)) == 1
    _, again = suite.run(status=1)
    assert {job for job, _ in again} == {job for job, name in ran if name == "zeta"}  # the others are cached
    (suite.checkout.root / "broken").write_text("")
    _, ran = suite.run()
    assert once_each(ran)
    assert next(name for job, name in ran if (job, "zeta") in ran) == "zeta"
    verdicts = json.loads(suite.stoker("tests", "verdicts", "--json").stdout)["verdicts"]
    assert len(verdicts) == len(NAMES)
    assert {job["state"] for job in suite.run()[0].values()} == {"cached"}


@pytest.mark.slow
@pytest.mark.parametrize("times", ["", 'test-times = "times.json"\n'])
def test_shards_on_machines_with_different_histories_agree(suite, times):
    suite.pipeline("pytest")
    file = suite.checkout.root / "stoker.toml"
    file.write_text(times + file.read_text())
    suite.run()
    if times:
        assert suite.stoker("tests", "times").returncode == 0
    suite.checkout.commit()
    ran = suite.run("--job", SHARDS[0], "--afresh")[1]
    for number, name in enumerate(SHARDS[1:]):
        suite.checkout.clone(f"clone-{number}")
        suite.checkout.cache = suite.checkout.folder / f"cache-{number}"
        ran += suite.run("--job", name)[1]
    assert once_each(ran)


@pytest.mark.slow
@pytest.mark.parametrize(
    "run", ["pytest -k {}", "ctest -R {}", "{gtest} --gtest_filter=*{}", 'sh -c "{gtest} --gtest_filter=*{}"']
)
def test_an_empty_shard_passes_only_if_the_suite_has_tests(suite, gtest_program, run):
    suite.pipeline(run.format("alpha", gtest=gtest_program))
    _, ran = suite.run()
    assert [name for _, name in ran] == ["alpha"]
    suite.pipeline(run.format("nothing", gtest=gtest_program))
    assert suite.run("--job", SHARDS[0], status=1)[1] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ('@pytest.mark.skip\n@pytest.mark.parametrize("n", range(6))', "no test ran in any"),
        ('@pytest.mark.parametrize("n", [*range(6), os.getpid()])', "found different tests"),
    ],
)
def test_shards_that_pass_one_by_one_can_fail_as_a_whole(suite, test, cause):
    suite.pipeline("pytest", 'shards = 2\n[jobs.ship]\nneeds = "test"\nrun = "true"')
    suite.checkout.write(files={"test_a.py": f"import os, pytest\n{test}\ndef test_it(n): pass\n"})
    for _ in range(2):
        jobs, _ = suite.run(status=1)
        assert jobs["ship"]["state"] == "skipped"
        assert [cause in job["cause"] for job in jobs.values() if job["state"] == "failed"] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("run", ["pytest -p xdist -n2", "python -m unittest -v"])
def test_other_ways_to_run_python_tests(suite, run):
    methods = "".join(f"    def test_{name}(self): note('{name}')\n" for name in NAMES)
    note = "def note(name): open(os.environ['TALLY'], 'a').write(f'|{name}\\n')"
    suite.checkout.write(files={"test_a.py": f"import os, unittest\n{note}\nclass T(unittest.TestCase):\n{methods}"})
    suite.pipeline(run, "shards = 2")
    assert once_each(suite.run()[1])


def test_a_runner_that_cannot_be_split_is_refused(suite):
    suite.pipeline("echo 1..1; echo ok 1", "shards = 2")
    assert all("could not split" in job["cause"] for job in suite.run(status=1)[0].values())


@pytest.mark.slow
def test_ctest_keeps_a_fixture_with_its_users(suite):
    ties = "".join(
        f"set_tests_properties({tests} PROPERTIES {tie})\n"
        for tests, tie in [
            ("zeta", "FIXTURES_SETUP db"),
            ("alpha beta", "FIXTURES_REQUIRED db"),
            ("eta", "DEPENDS beta"),
        ]
    )
    with (suite.checkout.root / "CTestTestfile.cmake").open("a") as file:
        file.write(ties)
    suite.pipeline("ctest")
    _, ran = suite.run()
    assert once_each(ran)
    assert len({job for job, name in ran if name in ("zeta", "alpha", "beta", "eta")}) == 1


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("OFFLINE_BAZEL_WORKSPACE"), reason="needs Bazel and an offline workspace")
def test_bazel_shards_heed_the_commands_own_filters(suite):
    shutil.copytree(os.environ["OFFLINE_BAZEL_WORKSPACE"], suite.checkout.root, dirs_exist_ok=True)
    build = f'[sh_test(name = n, srcs = ["t.sh"], args = [n]) for n in {NAMES}]\n'
    build += 'sh_test(name = "gpu", srcs = ["t.sh"], args = ["gpu"], tags = ["gpu"])\n'
    suite.checkout.write(files={"BUILD": build, "t.sh": '#!/bin/sh\necho "$JOB_NAME|$1" >> "$TALLY"\n'})
    (suite.checkout.root / "t.sh").chmod(0o755)
    options = "--test_env=JOB_NAME --test_env=TALLY --spawn_strategy=local --symlink_prefix=/ --test_tag_filters=-gpu"
    suite.pipeline(f"bazel test {options} //...", "shards = 2\ncache = false")
    assert once_each(suite.run()[1])


FALLING = """
import os, time, unittest
class T(unittest.TestCase):
    def note(self, name): open(os.environ["TALLY"], "a").write(f"|{name}\\n")
    def test_a(self): self.note("a"); self.fail("wrong")
    def test_b(self): self.note("b"); os.abort()
    def test_c(self): self.note("c")
    def test_d(self):
        self.note("d")
        while True: print("waiting", flush=True); time.sleep(0.2)
    def test_e(self): self.note("e")
"""


@pytest.mark.slow
@pytest.mark.parametrize("run", ["pytest -q", "pytest -v --junitxml=r.xml", "python -m unittest -v"])
def test_after_a_crash_and_a_hang_the_rest_still_run(suite, run):
    suite.pipeline(f"{run} && touch shipped", "test-timeout = 3" + '\nreports = "r.xml"' * ("xml" in run))
    suite.checkout.write(files={"test_a.py": FALLING})
    jobs, ran = suite.run(status=1)
    assert [name for _, name in ran] == list("abcde")
    assert [(name[-1], way) for name, way in failed(jobs)][1:] == [("b", "crash"), ("d", "timeout")]
    assert jobs["test"]["tests"]["counts"] == {"passed": 2, "failed": 3}
    assert not (suite.checkout.root / "shipped").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "how", "more"),
    [
        ("{gtest}", "crash", "tests = true"),
        ("{gtest}", "crash", "shards = 2"),
        ("{gtest}", "hang", "tests = true\ntimeout = 5"),
        ("ctest", "hang", "tests = true\ntimeout = 5"),
    ],
)
def test_a_native_test_that_falls_is_named(suite, gtest_program, run, how, more):
    suite.pipeline(run.format(gtest=gtest_program), more, broken=f"beta {how}")
    jobs, ran = suite.run(status=1)
    assert once_each(ran)
    assert [(name[-4:], way) for name, way in failed(jobs)] == [("beta", how.replace("hang", "timeout"))]
    assert how == "crash" or jobs["test"]["cause"].startswith("timed out after 5 s, in ")


@pytest.mark.parametrize(("failures", "status", "calls"), [(1, 0, 3), (9, 1, 3)])
def test_any_command_is_rerun_through_its_template(checkout, failures, status, calls):
    script = f"""echo "$*" >> ../calls; echo 1..1
    if [ $(wc -l < ../calls) -le {failures} ]; then echo 'not ok 1 - a $(b)'; exit 1; fi; echo 'ok 1 - a $(b)'"""
    checkout.write("[jobs.test]\nrun = 'sh check'\nrerun = 'sh check \"$@\"'\n", {"check": script})
    job = checkout.jobs("--blame-budget=0", status=status)["test"]
    assert [(each["id"], each.get("excused", False)) for each in job["failures"]] == [("a $(b)", not status)]
    assert (checkout.folder / "calls").read_text().splitlines()[:2] == ["", "a $(b)"]
    assert len((checkout.folder / "calls").read_text().splitlines()) == calls


def test_a_test_in_quarantine_runs_and_fails_nothing(suite):
    suite.pipeline("ctest", "tests = true", broken="beta")
    file = suite.checkout.root / "stoker.toml"
    file.write_text('test-policy = "ci/quarantine.toml"\n' + file.read_text())
    assert "--owner" in suite.stoker("tests", "quarantine", "beta").stderr
    assert (
        suite.stoker("tests", "quarantine", "beta", "--owner=solvers", "--reason=races", "--job=test").returncode == 0
    )
    jobs, ran = suite.run()
    assert once_each(ran)
    assert "races (solvers, until" in jobs["test"]["tests"]["excused"][0]["reason"]
    assert suite.stoker("tests", "quarantine", "--release", "beta").returncode == 0
    suite.run(status=1)


@pytest.mark.slow
def test_a_stable_test_is_proposed_for_release(suite):
    suite.pipeline("ctest -R beta", "tests = true\ncache = false")
    file = suite.checkout.root / "stoker.toml"
    file.write_text('test-policy = "q.toml"\n' + file.read_text())
    suite.stoker("tests", "quarantine", "beta", "--owner=solvers", "--reason=races", "--expires=7d")
    said = ["--release beta" in suite.checkout.ci("run").stderr for _ in range(10)]
    assert said == [False] * 9 + [True]
    assert json.loads(suite.stoker("tests", "quarantine", "--json").stdout)["tests"][0]["state"] == "stable"
