"""`--use-host auto`, and recipes by the name of their package."""

import json
import subprocess

import pytest


def plan(site, *words):
    done = site.stoker("plan", "--json", *words)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def test_auto_takes_only_what_fits(site):
    major = int(subprocess.run(["make", "--version"], capture_output=True, text=True).stdout.split()[2].split(".")[0])
    site.script("below")
    site.script("X11")
    fitting = site.script("make", version=f"{major}.0", needs=["below"])
    site.script("make", version=f"{major + 1}.0")

    def states(version):
        answer = plan(site, site.script("app", dependencies=[("make", version), ("X11", "1.0")]), "--use-host=auto")
        return {step["module"].split("/")[0]: step["state"] for step in answer["steps"]}, answer["spared"]

    assert states(f"{major}.0") == ({"make": "host", "X11": "build", "app": "build"}, [f"make/{major}.0", "below/1.0"])
    assert states(f"{major + 1}.0") == ({"make": "build", "X11": "build", "app": "build"}, [])
    assert plan(site, fitting, "--use-host=auto")["steps"][-1]["state"] == "build"


def test_all_is_not_ignored(site):
    assert "--use-host auto" in plan(site, site.script("app"), "--use-host=all")


@pytest.mark.parametrize(
    ("word", "meant"),
    [("Only", "Only/1.0"), ("only", "Only/1.0"), ("Tool/1.21", "Tool/1.21.3"), ("Tool-1.2", "Tool/1.2")],
)
def test_a_name_that_can_mean_one_recipe(site, word, meant):
    for name, version in (("Only", "1.0"), ("Tool", "1.2"), ("Tool", "1.21.3")):
        site.script(name, version=version)
    assert [step["module"] for step in plan(site, word)["steps"]] == [meant]


def test_other_names_get_the_choices_best_first(site):
    site.script("numpy", version="1.9")
    site.script("numpy", version="1.16")
    site.recipe("SciPy-bundle", easyblock="PythonBundle", exts_list=[("numpy", "2.0")])
    choices = [line.split()[0] for line in plan(site, "numpy").splitlines()[1:4]]
    assert choices == ["SciPy-bundle-1.0.eb", "numpy-1.16.eb", "numpy-1.9.eb"]
    said = site.stoker("plan", "numpy/3.1", "--recipes", site.recipes).stderr
    assert "there is no recipe of numpy 3.1" in said and "numpy-1.16.eb" in said


def test_a_builder_tells_its_parameters(stoker):
    answer = json.loads(stoker("builders", "cmakemake", "--json").stdout)
    assert {"name": "srcdir", "type": "text", "default": "", "ignored": False} in answer["parameters"]
    assert "did you mean" in stoker("builders", "CMakeMak").stderr


def test_a_version_leads_to_the_bundle_that_holds_it(site):
    for year in range(2020, 2026):
        site.recipe("SciPy-bundle", version=str(year), easyblock="PythonBundle", exts_list=[("numpy", f"{year}.1")])
    assert plan(site, "numpy/2020.1").splitlines()[1].split()[0] == "SciPy-bundle-2020.eb"
