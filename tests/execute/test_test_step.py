"""A build's tests, with a real pytest."""

import json
import sys

import pytest

SUITE = """
import pathlib

def test_steady():
    with open("{root}/steady-runs", "a") as file:
        file.write("x")

def test_moody():
    tries = pathlib.Path("{root}/tries")
    tries.write_text((tries.read_text() if tries.exists() else "") + "x")
    assert len(tries.read_text()) > {failures}
"""


@pytest.fixture
def package(site):
    def write(failures, notes=site.root, **parameters):
        files = {"test_it.py": SUITE.format(root=notes, failures=failures), "Makefile": "all:\n"}
        return site.recipe(
            "a",
            easyblock="MakeCp",
            files=files,
            files_to_copy=["Makefile"],
            test_cmd=f"{sys.executable} -m pytest",
            runtest="-v",
            sanity_check_paths={"files": ["Makefile"], "dirs": []},
            **parameters,
        )

    return write


def kept_tests(site):
    (manifest,) = (site.installed("a") / "easybuild").glob("*manifest*.json")
    return json.loads(manifest.read_text())["tests"]


def policy(site, expires):
    file = site.root / "policy.toml"
    file.write_text(
        f'version = 1\n[[accept]]\ntest = "test_it.py::test_moody"\nreason = "known"\nexpires = {expires}\n'
    )
    return file


def test_a_test_that_passes_when_the_suite_runs_again_is_remembered_as_flaky(site, package, stoker):
    done = site.build(package(failures=1))
    assert (site.root / "steady-runs").read_text() == "xx"
    assert "flaky test failure test_it.py::test_moody" in done.stdout
    assert [entry["status"] for entry in kept_tests(site)["excused"]] == ["flaky"]
    verdicts = json.loads(stoker("tests", "verdicts", "--history", site.prefix / "history.db", "--json").stdout)
    assert {entry["id"]: entry["verdict"] for entry in verdicts["verdicts"]}["test_it.py::test_moody"] == "flaky"


def test_a_test_that_fails_in_every_fresh_build_folder_is_not_flaky(site, package):
    assert "in a fresh folder" in site.build(package(failures=1, notes="."), status=1).stdout


def test_a_resumed_build_still_knows_its_test_results(site, package):
    site.build(package(failures=1, postinstallcmds=["false"]), status=1)
    assert "flaky test failure" in site.build(package(failures=1), "--resume").stdout
    assert (site.root / "steady-runs").read_text() == "xx"
    assert kept_tests(site)["counts"] == {"passed": 1, "flaky": 1}


def test_a_test_that_keeps_failing_fails_the_build(site, package):
    done = site.build(package(failures=99), status=1)
    assert (site.root / "tries").read_text() == "xxx"
    assert (site.root / "steady-runs").read_text() == "x"
    assert "failed in test: the tests failed" in done.stdout
    assert "test_moody" in done.stdout
    assert not site.installed("a").exists()


def test_the_policy_accepts_a_known_failure_until_it_expires(site, package):
    assert "was accepted until" in site.build(package(99), "--test-policy", policy(site, "2001-01-01"), status=1).stdout
    assert "accepted test failure" in site.build(package(99), "--test-policy", policy(site, "2999-01-01")).stdout
    assert kept_tests(site)["excused"][0]["reason"].startswith("known")


def test_a_faulty_policy_is_refused_before_anything_is_built(site, package):
    assert "policy.toml" in site.build(package(0), "--test-policy", policy(site, '"soon"'), status=2).stderr
    assert not site.prefix.exists()


def test_failures_can_be_ignored_or_tests_skipped(site, package):
    assert "--ignore-test-failure lets pass" in site.build(package(99), "--ignore-test-failure").stdout
    assert kept_tests(site)["failed"] == ["test_it.py::test_moody"]
    site.build(package(99), "--rebuild", "--skip-tests")
    assert (site.root / "steady-runs").read_text() == "x"
