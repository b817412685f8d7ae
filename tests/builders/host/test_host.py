"""Stand-ins for the host's programs, and modules for the system's compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.builders.host.python_tools import waves_for
from stoker.errors import InputError
from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import read_recipe
from tests.builders.python.python_projects import SITE, extension, needs_pip, project, wheel_of_installed, with_module

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


def gcc_version():
    return subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()


def with_first_on_path(folder):
    return {"env": os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}}


@needs_gcc
def test_a_stand_in_offers_the_hosts_programs_and_none_of_its_folders(site):
    site.build(site.recipe("GCCcore", version="99.0", easyblock="EB_GCC"), "--use-host", "GCCcore")

    assert (site.installed("GCCcore", "99.0") / "bin/gcc").samefile(shutil.which("gcc"))
    assert with_module(site, "GCCcore/99.0", "printenv", "EBVERSIONGCCCORE") == gcc_version()
    assert '"/usr' not in site.module_file("GCCcore", "99.0").read_text()


@pytest.mark.skipif(not (shutil.which("pkg-config") and Path("/usr/include/zlib.h").exists()), reason="needs zlib-dev")
def test_a_library_is_found_below_its_root(site):
    site.build(site.recipe("zlib"), "--use-host", "zlib")

    root = site.installed("zlib")
    assert all((root / name).is_file() for name in ("include/zlib.h", "lib/libz.so", "lib/pkgconfig/zlib.pc"))
    assert not (root / "bin").exists()


@needs_gcc
def test_a_system_compiler_has_its_real_root_and_version(site):
    site.build(site.recipe("GCC", version="system", easyblock="SystemCompilerGCC", generate_standalone_module=True))

    root, version = with_module(site, "GCC/system", "printenv", "EBROOTGCC", "EBVERSIONGCC").split()
    assert Path(root, "bin/gcc").samefile(shutil.which("gcc"))
    assert version == gcc_version()


@needs_gcc
def test_a_system_compiler_of_another_version_is_refused(site):
    done = site.build(site.recipe("GCC", version="1.2.3", easyblock="SystemCompilerGCC"), status=1)
    assert f"is version {gcc_version()}" in done.output


def python_recipe(site, *more):
    tools = [wheel_of_installed("pip", site.sources), extension(site, "setuptools"), extension(site, "wheel")]
    return site.recipe("Python", version="3.99.0", easyblock=None, exts_list=[*tools, *more])


@needs_pip
def test_the_python_stand_in_holds_what_its_recipe_pins(site):
    recipe = python_recipe(
        site,
        extension(site, "six"),
        extension(site, "psutil", {"setup.py": "raise SystemExit('does not build')"}),
        extension(site, "requests", project("requests", metadata="Requires-Dist: psutil\n")),
        extension(site, "Sphinx"),
    )
    paths = {"files": ["lib/python%(pyshortver)s/site-packages/user.py"], "dirs": []}
    user = site.recipe(
        "user",
        easyblock="PythonPackage",
        files=project("user", "import six, builtins; builtins.through_pth", metadata="Requires-Dist: six\n")
        | {"src/user.pth": "import builtins; builtins.through_pth = 1"},
        dependencies=[("Python", "3.99.0")],
        sanity_check_paths=paths,
    )
    done = site.build(recipe, user, "--use-host", "Python", **with_first_on_path(Path(sys.executable).parent))

    root = site.installed("Python", "3.99.0")
    assert with_module(site, "user/1.0", "python", "-c", "import user; print(user.six.__file__)").startswith(str(root))
    assert (root / "left-out.txt").read_text().split() == ["psutil==1.0", "requests==1.0", "Sphinx==1.0"]
    assert "the stand-in lacks 3 of the recipe's extensions" in done.output
    assert not list(root.glob(f"{SITE}/requests*"))


@needs_pip
def test_a_tool_that_needs_a_newer_python_is_named(site):
    recipe = python_recipe(site, extension(site, "tomli", project("tomli", metadata="Requires-Python: >=3.98\n")))
    assert "tomli 1.0 needs Python 3.98" in site.build(recipe, "--use-host", "Python", status=1).output


@needs_pip
def test_missing_headers_are_named(site, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    python = folder / "python3"
    python.write_text(
        f'#!/bin/sh\n[ "$1" = -I ] && exec echo {python}\n'
        f'{sys.executable} "$@" | sed \'s|"include": "[^"]*"|"include": "/nowhere"|\'\n'
    )
    python.chmod(0o755)
    done = site.build(python_recipe(site), "--use-host", "Python", status=1, **with_first_on_path(folder))

    assert "no /nowhere/Python.h" in done.output
    assert "-dev" in done.output


def tools(recipe, host):
    waves = waves_for(read_recipe(default_collection() / f"p/Python/Python-{recipe}.eb"), host)
    return {name: part.version for wave in waves for name, part in wave.items()}


def test_cython_is_one_that_knows_the_hosts_python():
    assert tools("3.10.4-GCCcore-11.3.0", "3.10.12")["cython"] == "0.29.28"
    assert tools("3.10.4-GCCcore-11.3.0", "3.11.2")["cython"] == "0.29.35"
    assert tools("3.10.8-GCCcore-12.2.0", "3.11.2")["cython"] == "0.29.32"


def test_tools_are_the_recipes_own_unless_the_host_is_too_new_for_them():
    assert tools("3.10.8-GCCcore-12.2.0", "3.11.2")["setuptools"] == "63.4.3"
    assert tools("3.13.1-GCCcore-14.2.0", "3.11.2")["setuptools"] == "75.6.0"
    newer = tools("3.10.8-GCCcore-12.2.0", "3.12.1")
    assert (newer["setuptools"], newer["six"]) == ("70.0.0", "1.16.0")
    assert tools("3.11.3-GCCcore-12.3.0", "3.99.0")["pip"] == "25.3"


def test_a_bare_python_gets_the_tools_and_no_library():
    bare = tools("3.10.8-GCCcore-12.2.0-bare", "3.11.2")
    assert {"pip", "setuptools", "wheel"} <= bare.keys()
    assert "six" not in bare


def test_python_3_does_not_stand_in_for_python_2():
    with pytest.raises(InputError, match="both must be Python 3"):
        tools("2.7.18-GCCcore-12.3.0", "3.11.2")


def failure_on_stand_in(site, name, command):
    user = site.script("user", command, dependencies=[(name, "1.0")])
    return " ".join(site.build(user, "--use-host", name, status=1).output.split())


@pytest.mark.skipif(not shutil.which("perldoc"), reason="needs the whole of Perl")
@pytest.mark.parametrize(
    ("command", "is_blamed"),
    [
        ("perl -MNo::Such::Part -e 1", True),
        ("echo 'configure: error: No::Such perl module is required for this'; false", True),
        ("perl -MNot::Listed -e 1", False),
        ("echo 'configure: error: File::Spec is too old'; false", False),
    ],
)
def test_a_perl_that_lacks_its_recipes_extension_is_named(site, command, is_blamed):
    site.recipe("Perl", exts_defaultclass="PerlModule", exts_list=[("No::Such", "1"), ("File::Spec", "1")])
    said = failure_on_stand_in(site, "Perl", command)
    assert ("stand-in for Perl/1.0 lacks" in said) == ("the extension No::Such" in said) == is_blamed


@needs_gcc
@pytest.mark.parametrize(
    ("command", "lacking"),
    [
        ("echo '#include <Z/Zmu/Atoms.h>' | gcc -xc -", "libZmu"),
        ("echo 'configure: error: *** libZmu is required ***'; false", "libZmu"),
        ("make-helper", "bin/make-helper"),
        ("echo '#include <other.h>' | gcc -xc -", None),
    ],
)
def test_a_stand_in_that_lacks_a_component_or_a_file_is_named(site, command, lacking):
    parts = {"default_easyblock": "ConfigureMake", "components": [("libZmu", "1", {"sources": ["z.tar"]})]}
    site.recipe("make", easyblock="Bundle", **parts, sanity_check_paths={"files": ["bin/make-helper"], "dirs": []})
    said = failure_on_stand_in(site, "make", command)
    assert f"stand-in for make/1.0 lacks {lacking}" in said if lacking else "stand-in for make/1.0 lacks" not in said
