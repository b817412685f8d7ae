"""numpy and scipy, without compiling them."""

import configparser
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.actions import CORES, Completed, Find, Run, Write
from stoker.builders.context import Loaded
from stoker.errors import StokerError
from stoker.results.judge import Terms, judge_tests
from tests.builders.dry import trace

# FlexiBLAS loads its back ends.
GFBF = [Loaded(name, "1", Path("/", name), f"{name}/1") for name in ("GCCcore", "OpenBLAS", "BLIS", "FlexiBLAS")]


def bundle(*extension, **given):
    given = {"also_loaded": GFBF, **given}
    return trace("PythonBundle", dependencies=[("Python", "3.11.3")], sources=[], exts_list=[extension], given=given)


def test_numpy_is_installed_once_against_its_blas_and_then_tested():
    install, suite, _timing = bundle("numpy", "2.1.0").commands("extensions")
    assert "-Csetup-args=-Dblas-order=flexiblas" in install
    assert suite.endswith("-m 'not slow' --pyargs numpy")


def test_numpy_before_meson_sees_flexiblas_and_none_of_its_back_ends():
    done = bundle("numpy", "1.25.1", env={"LIBRARY_PATH": "/OpenBLAS/lib:/BLIS/lib:/FlexiBLAS/lib"})
    config = configparser.ConfigParser()
    config.read_string(next(file.text for file in done.actions(Write) if file.path.name == "site.cfg"))
    assert config["atlas"]["library_dirs"] == "/FlexiBLAS/lib:/FlexiBLAS/lib64:/GCCcore/lib:/GCCcore/lib64"
    assert config["atlas"]["atlas_libs"] == "flexiblas, gfortran"
    assert [run.env.get("NPY_NUM_BUILD_JOBS") for run in done.runs() if "setup.py" in run.command] == [CORES]
    assert "NPY_NUM_BUILD_JOBS" not in done.env  # or the tests would hold all cores


def test_a_bundles_module_leads_to_numpys_headers_and_libraries():
    core = Path("/install/lib/python3.11/site-packages/numpy/core")

    def answer(action):
        for ending, found in (("/include", "include"), ("/lib", "lib"), ("/lib/*", "lib/libnpymath.a")):
            if isinstance(action, Find) and action.pattern.endswith(f"core{ending}"):
                return [] if (action.kind, ending) == ("file", "/include") else [core / found]
        return None

    paths = {
        (change.name, getattr(change, "path", ""))
        for change in bundle("numpy", "1.26.4", answer=answer).build.module.changes
    }
    assert paths >= {("CPATH", f"{core}/include"), ("LIBRARY_PATH", f"{core}/lib"), ("LD_LIBRARY_PATH", f"{core}/lib")}


def test_a_slow_product_fails_whatever_else_is_printed():
    def answer(action):
        return Completed(0, "501 ms\na warning\n") if isinstance(action, Run) and "timeit" in action.command else None

    with pytest.raises(StokerError, match="took 501 ms, and 500 ms are allowed"):
        bundle("numpy", "2.1.0", answer=answer)


SUITE = {
    "scipy/__init__.py": "",
    "scipy/datasets/tests/test_data.py": "def test_download(): assert False",
    "scipy/test_rest.py": "import os, pytest\n"
    "@pytest.mark.slow\ndef test_long(): pass\n"
    "def test_flaky(): assert os.path.exists('again') or os.mkdir('again')\n",
}


@pytest.mark.parametrize(("slow", "passed"), [(False, 0), (True, 1)])
def test_scipys_suite_needs_no_network_and_a_failed_test_is_run_again(tmp_path, slow, passed):
    done = bundle("scipy", "1.13.1", {"enable_slow_tests": slow})
    (ini,) = (file for file in done.actions(Write) if file.path.name == "pytest.ini")
    outer = {"pytest.ini": "[pytest]\naddopts = --no-such-option", str(ini.path)[1:]: ini.text}
    for name, text in ({f"site/{name}": text for name, text in SUITE.items()} | outer).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (command,) = (run.command for run in done.runs() if run.tests)
    command = command.replace("/Python/bin/python", shlex.quote(sys.executable)).replace(
        "/scratch", f"{tmp_path}/scratch"
    )

    def run(command):
        env = {"PYTHONPATH": str(tmp_path / "site"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        with (tmp_path / "log").open("w") as log:
            return subprocess.run(command, shell=True, env=env, stdout=log).returncode, tmp_path / "log"

    counts = judge_tests(command, run, Terms(reruns=1, project="scipy")).report.counts
    assert (counts["passed"], counts["flaky"], counts["failed"]) == (passed, 1, 0)
