"""`remove` sees every way in which a site's own module needs one of the prefix."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.api.prefix import survey_with_the_sites_modules
from stoker.errors import StokerError
from stoker.store.query.mentions.lua import scan_lua
from stoker.store.query.mentions.tcl import scan_tcl
from stoker.store.query.removal import removal_order
from tests.store.commit.faults import FINISHED, in_child
from tests.store.fixtures import install_as_easybuild, write_files

VERSIONS = ("1.9", "1.10", "2.0")
TCL = "#%Module\n"


@pytest.fixture
def spared(store, monkeypatch):
    """Write a site's files below the modules folder, and give the versions of lib that can't be removed then."""
    monkeypatch.delenv("MODULEPATH", raising=False)
    for version in VERSIONS:
        install_as_easybuild(store, f"lib/{version}")

    def run(files):
        software = str(store.settings.software_dir)
        texts = {name: text.replace("SOFTWARE", software) for name, text in files.items()}
        write_files(store.settings.modules_dir, texts)
        survey = survey_with_the_sites_modules(store)
        return " ".join(version for version in VERSIONS if obstacle(survey, f"lib/{version}"))

    return run


def obstacle(survey, module):
    try:
        removal_order(survey, [module], with_dependents=False, force=False)
    except StokerError as error:
        return error.cause
    return None


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        *((f'{call}("lib/1.9")', "1.9") for call in ("load", "prereq", "depends_on", "always_load", "try_load")),
        ("prereq_any('other', 'lib/1.9', [[lib/1.10]])", "1.9 1.10"),
        ('load "lib/1.9"', "1.9"),
        ('load("lib")', "2.0"),
        ('prereq("lib/default")', "2.0"),
        ('load("lib/1")', "1.10"),
        ('prereq(atleast("lib", "1.5"))', "1.9 1.10 2.0"),
        ('if os.getenv("GPU") then load("lib/1.9") else load("lib/2.0") end', "1.9 2.0"),
        ('local v = "1.9"\nload("l" .. "ib/" .. v)', "1.9"),
        ('load(pathJoin("lib", myModuleVersion()))', "1.10"),
        ('for _, v in ipairs({"1.9", "2.0"}) do load("lib/" .. v) end', "1.9 2.0"),
        ('local v = os.getenv("V")\nload("lib/" .. v)', "1.9 1.10 2.0"),
        ('site_load("lib/1.9")', "1.9"),
        ('execute{cmd="module load lib/1.9", modeA={"load"}}', "1.9"),
        ('prepend_path("PATH", "/usr/bin:SOFTWARE/lib/1.9/bin")', "1.9"),
        ('setenv("LDFLAGS", "-LSOFTWARE/lib/1.9/lib -lf")', "1.9"),
        ('local top = "SOFTWARE/lib"\nsetenv("A", pathJoin(top, "1.9", "bin"))', "1.9"),
        ('if (( then load("lib/1.9', "1.9"),
        ('\ufeff-- load("lib/1.9")\r\n--[[\r\nload("lib/2.0")]]\r\nload("lib/1.10")', "1.10"),
        ('conflict("lib") unload("lib/1.9") help([[see lib/2.0 in SOFTWARE/lib/2.0]]) load("library")', ""),
        ('setenv("A", "SOFTWARE/lib/1.99") prepend_path("B", pathJoin("/opt", "lib"))', ""),
    ],
)
def test_lua(spared, text, versions):
    assert spared({"all/site/1.10.lua": text}) == versions


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        *((f"{verb} lib/1.9", "1.9") for verb in ("module load", "module add", "prereq", "depends-on", "always-load")),
        ('module try-load --optional other "lib/1.9" \\\n lib/2.0', "1.9 2.0"),
        ("if { ![is-loaded lib/2.0] } { module load lib/1.9 }", "1.9"),
        ("module load lib", "2.0"),
        ("prereq lib@1.9", "1.9"),
        ("set v 1.9\nmodule load lib/${v}", "1.9"),
        ("foreach m {lib/1.9 other} {\n module load $m\n}", "1.9"),
        ("module load lib/$env(V)", "1.9 1.10 2.0"),
        ("set top SOFTWARE\nprepend-path PATH [file join $top lib 1.9 bin]", "1.9"),
        ("proc ModulesHelp { } {\n puts stderr {a\nmodule load lib/1.9}\n}\n# prereq lib\nconflict lib/2.0", ""),
    ],
)
def test_tcl(spared, text, versions):
    assert spared({"all/site/1": TCL + text}) == versions


@pytest.mark.parametrize(
    ("files", "versions"),
    [
        ({"all/site/1.lua": 'load("lib")', "all/lib/.modulerc.lua": 'module_version("lib/1.9", "default")'}, "1.9"),
        ({"all/site/1.lua": 'load("lib")', "all/lib/.version": TCL + 'set ModulesVersion "1.10"'}, "1.10"),
        ({"all/lib/.modulerc.lua": 'module_version("lib/1.9", "default")\nhide_version("lib/2.0")'}, ""),
        ({"all/.modulerc.lua": 'module_alias("old", "lib/1.9")\nmodule_version("lib/2.0", "new")'}, "1.9 2.0"),
        ({"all/.modulerc": TCL + "module-alias old lib/1.9"}, "1.9"),
        ({"all/StdEnv.lua": 'load("lib/1.9")'}, "1.9"),
        ({"all/groups/bio/.1.lua": 'load("lib/1.9")'}, "1.9"),
        ({"site/tools/1.lua": 'load("lib/1.9")'}, "1.9"),
        ({"site/tools/1.lua": 'load("lib/1.9")', "site/lib/1.9.lua": ""}, ""),
        ({"all/site/1": TCL + "source common", "all/site/common": "prereq lib/1.9"}, "1.9"),
        ({"all/site/1.lua~": 'load("lib/1.9")', "all/README": "module load lib/1.9"}, ""),
    ],
)
def test_defaults_aliases_and_files_in_other_places(spared, files, versions):
    assert spared(files) == versions


def test_a_tree_on_the_module_path_counts(spared, tmp_path, monkeypatch):
    write_files(tmp_path, {"mine/1.lua": 'depends_on("lib/1.9")'})
    monkeypatch.setenv("MODULEPATH", f"{tmp_path}:/absent")
    assert spared({}) == "1.9"


def test_a_path_through_a_link_counts(spared, store, tmp_path):
    (tmp_path / "current").symlink_to(store.install_dir("lib/1.9"))
    assert spared({"all/site/1.lua": f'prepend_path("PATH", "{tmp_path}/current/bin")'}) == "1.9"


def test_a_module_that_may_not_be_read_may_need_anything(spared, store):
    spared({"all/site/1.lua": ""})
    os.chmod(store.module_file("site/1"), 0)

    def check():
        assert "site/1.lua can't be read" in obstacle(survey_with_the_sites_modules(store), "lib/1.9")

    assert in_child(check, as_nobody=True) == FINISHED


PIECES = ["load", "pathJoin", "module ", "set a ", "a", "$a", "lib/1", "--", "..", "=", "[[", "]]", *"()[]{}\"',\\\n #"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_hides_a_need_that_comes_before_it(noise):
    assert ("requires", "x/1") in scan_lua(f'prereq("x/1")\n{noise}', {}).demands
    assert ("requires", "x/1") in scan_tcl(f"prereq x/1\n{noise}").demands
