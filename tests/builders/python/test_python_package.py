"""Python packages and bundles, really installed by pip."""

import importlib.util
import os
import subprocess
import sysconfig
import zipfile

import pytest

from tests.builders.python.python_projects import (
    NEEDS_PYTHON,
    SITE,
    add_python,
    extension,
    needs_pip,
    project,
    with_module,
)
from tests.helpers import Site

pytestmark = needs_pip


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    add_python(site)
    return site


def package(site, name, files=None, **parameters):
    parameters.setdefault("dependencies", NEEDS_PYTHON)
    return site.recipe(name, easyblock="PythonPackage", files=files or project(name), **parameters)


def bundle(site, name, *extensions, **parameters):
    return site.recipe(name, easyblock="PythonBundle", dependencies=NEEDS_PYTHON, exts_list=[*extensions], **parameters)


def test_a_package_is_tested_installed_and_usable(site):
    files = project("Say-It", "def main(): print('hello')", command=True)
    done = site.build(package(site, "Say-It", files, testinstall=True, runtest="Say-It > %(installdir)s/said"))

    assert with_module(site, "Say-It/1.0", "Say-It") == "hello"
    assert (site.installed("Say-It") / "said").read_text() == "hello\n"
    assert (site.installed("Say-It") / "bin/Say-It").read_text().startswith("#!/usr/bin/env python\n")
    assert "EBPYTHONPREFIXES" not in site.module_file("Say-It").read_text()
    assert "LIBRARY_PATH" not in site.module_file("Say-It").read_text()
    assert "warning" not in done.output


def test_a_bundle_takes_sources_wheels_and_names_of_the_standard_library(site):
    with zipfile.ZipFile(site.sources / "ready-2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("other_name.py", "import first")
        wheel.writestr("ready-2.dist-info/METADATA", "Metadata-Version: 2.1\nName: ready\nVersion: 2\n")
        wheel.writestr("ready-2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("ready-2.dist-info/RECORD", "")
    files = project("first", "X = 7", version="1.1", **{"src/first.pth": "."})
    recipe = bundle(
        site,
        "both",
        extension(site, "first", files),
        ("ready", "2.0", {"source_tmpl": "ready-2-py3-none-any.whl", "modulename": "other_name"}),
        ("Pre_tend", "3", {"nosource": True, "dummy_package": True}),
        "json",
    )
    done = site.build(recipe)

    assert with_module(site, "both/1.0", "python", "-c", "import other_name; print(other_name.first.X)") == "7"
    assert "EBPYTHONPREFIXES" in site.module_file("both").read_text()
    assert "Version: 3" in (site.installed("both") / SITE / "Pre_tend-3.dist-info/METADATA").read_text()
    assert '"first-1.0,ready-2.0,pre-tend-3,json"' in site.module_file("both").read_text()
    assert "first installed as version 1.1, but the recipe says 1.0" in done.output
    assert "ready installed as" not in done.output


def test_an_import_does_not_profit_from_an_earlier_one(site):
    recipe = bundle(
        site,
        "leaky",
        extension(site, "giver", project("giver", "import builtins; builtins.gift = 1")),
        extension(site, "taker", project("taker", "gift")),
        sanity_pip_check=False,
    )
    done = site.build(recipe, status=1)

    assert 'taker is not usable: "import taker" failed' in site.log("leaky")
    assert "giver is not usable" not in site.log("leaky")
    assert "taker" in done.output
    assert not site.installed("leaky").exists()


def test_a_missing_requirement_fails_pip_check(site):
    done = site.build(package(site, "needy", project("needy", metadata="Requires-Dist: absent\n")), status=1)
    assert "needy 1.0 requires absent" in done.output


def test_a_silent_version_zero_is_an_error(site):
    done = site.build(package(site, "vague", project("vague", version="0.0.0")), status=1)
    assert "vague installed as version 0.0.0" in done.output
    assert "setuptools_scm" in done.output


def test_wrong_names_fail_only_on_request(site):
    recipe = bundle(
        site, "strict", extension(site, "alias", project("real"), modulename=False), sanity_check_pip_list=True
    )
    assert "no Python package named alias was installed" in site.build(recipe, status=1).output


def test_a_download_behind_the_recipes_back_is_an_error(site):
    recipe = package(site, "sneaky", buildcmd="echo '  Downloading extra-1.0.tar.gz (5 kB)'")
    assert "sneaky downloaded what the recipe does not list: extra-1.0.tar.gz" in site.build(recipe, status=1).output


@pytest.mark.skipif(importlib.util.find_spec("setuptools") is None, reason="needs setuptools")
@pytest.mark.skipif(not os.path.exists(sysconfig.get_path("include") + "/Python.h"), reason="needs Python.h")
def test_setup_py_compiles_c(site):
    files = {
        "setup.py": "from setuptools import setup, Extension\n"
        "setup(name='fast', version='1.0', ext_modules=[Extension('fast', ['f.c'])])",
        "f.c": '#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, "fast", "in C"};\n'
        "PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&m); }\n",
    }
    installopts = "--single-version-externally-managed --record=files"
    site.build(package(site, "fast", files, use_pip=False, installopts=installopts, sanity_pip_check=False))
    assert with_module(site, "fast/1.0", "python", "-c", "import fast; print(fast.__doc__)") == "in C"


def debian_python_has_pip():
    code = "import pip, sysconfig; assert sysconfig.get_default_scheme() == 'posix_local'"
    return os.path.exists("/usr/bin/python3") and not subprocess.run(["/usr/bin/python3", "-c", code]).returncode


@pytest.mark.skipif(not debian_python_has_pip(), reason="needs Debian's python3-pip")
def test_debians_python_installs_where_others_do(site):
    files = project("plain", "def main(): print('plain')", command=True)
    site.build(package(site, "plain", files, dependencies=[], sanity_pip_check=False), env={"PATH": "/usr/bin:/bin"})

    assert (site.installed("plain") / "bin/plain").is_file()
    assert len(list(site.installed("plain").glob("lib/python3*/site-packages/plain.py"))) == 1
    assert not os.path.lexists(site.installed("plain") / "local")


def test_no_system_python_fits(site):
    done = site.build(package(site, "future", dependencies=[], req_py_majver=4), status=1)
    assert "req_py_* and max_py_* allow (it has 3." in done.output


@pytest.mark.parametrize("wrong", [{"req_py_minver": "six"}, {"options": {"modulename": 3}}])
def test_odd_values_are_refused_before_building(site, wrong):
    done = site.build(package(site, "odd", **wrong), status=2)
    assert f"{next(iter(wrong))} must be" in done.output


PIP = "-m pip install --prefix=PREFIX"
USUAL = "--no-deps --ignore-installed --no-index --no-build-isolation"
COMMANDS = {
    "extras": ({"use_pip_extras": "a,b", "pip_verbose": True}, [f"{PIP} --verbose {USUAL} .[a,b]"]),
    "source": ({"install_src": "dist/*.whl", "installopts": "-q"}, [f"{PIP} -q {USUAL} dist/*.whl"]),
    "editable": (
        {"use_pip_editable": True, "use_pip_for_deps": True, "pip_ignore_installed": False},
        [f"{PIP} --no-build-isolation --editable ."],
    ),
    "packed": ({"unpack_sources": False}, ["--no-build-isolation SOURCES/packed-1.0.tar.gz"]),
    "built": (
        {"buildcmd": "%(python)s gen.py", "prebuildopts": "A=1", "buildopts": "-x", "ulimit": "unlimited"},
        ["ulimit -s unlimited && A=1 PYTHON gen.py -x"],
    ),
    "egg": (
        {"use_pip": False, "buildcmd": "build_ext", "install_target": "easy_install", "zipped_egg": True},
        ["PYTHON setup.py build_ext", "PYTHON setup.py easy_install --prefix=PREFIX --no-deps --zip-ok ."],
    ),
    "clicky": ({"click_autocomplete_bins": ["my-tool"]}, ["_MY_TOOL_COMPLETE=bash_source my-tool > PREFIX/share/bash"]),
    "several": ({"options": {"modulename": ["x", "y.z"]}}, ["imports.py several=x several=y.z"]),
}


def test_parameters_shape_the_commands(site):
    printed = site.build(*(package(site, name, **given) for name, (given, _) in COMMANDS.items()), "--dry-run").stdout
    python = str(site.installed(*NEEDS_PYTHON[0]) / "bin/python")
    for name, (_, commands) in COMMANDS.items():
        for command in commands:
            command = command.replace("PREFIX", str(site.installed(name))).replace("SOURCES", str(site.sources))
            assert command.replace("PYTHON", python) in printed


def test_a_recipes_own_filter_replaces_the_import(site):
    recipe = bundle(site, "filtered", extension(site, "odd"), exts_filter=("odd-check %(ext_name)s", ""))
    printed = site.build(recipe, "--dry-run").stdout
    assert "odd-check odd" in printed
    assert "imports.py" not in printed
