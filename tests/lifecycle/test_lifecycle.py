"""What every recipe may ask for, whatever its builder."""

from pathlib import Path

import pytest

from stoker.actions import CORES, ApplyPatch, Find, Note, Require, Run, RunTogether, Unpack, UseModule
from stoker.errors import StokerError
from stoker.modules.model import Module
from tests.builders.dry import DryBuild, recipe_of, trace


def phases_with_commands(done):
    return list(dict.fromkeys(phase for phase, _, action in done.steps if isinstance(action, Run)))


def test_a_list_of_options_means_one_build_per_item():
    done = trace("ConfigureMake", configopts=["--a", "--b"], buildopts=["x"], postinstallcmds=["once"])
    assert done.commands() == [
        *("./configure --prefix=/install --a", "make x", "make install"),
        *("./configure --prefix=/install --b", "make", "make install"),
        "once",
    ]
    assert len(done.actions(Unpack)) == 2
    assert "build 2 of 2" in phases_with_commands(done)


def test_steps_can_be_skipped():
    parameters = {"runtest": "check", "postinstallcmds": ["x"], "sanity_check_commands": ["y"]}
    assert trace("ConfigureMake", skipsteps=["configure", "postproc", "sanitycheck"], **parameters).commands() == [
        *("make", "make check", "make install")
    ]
    assert "make check" not in trace("ConfigureMake", given={"skip_tests": True}, **parameters).commands()


@pytest.mark.parametrize(
    ("limit", "pool", "cores"),
    [({}, "make", CORES), ({"maxparallel": 4}, "make", CORES), ({"maxparallel": 1}, "", "1")],
)
def test_maxparallel(limit, pool, cores):
    done = trace("ConfigureMake", installopts="N=%(parallel)s", **limit)
    assert (done.runs("build")[0].pool, done.runs("build")[0].max_cores) == (pool, limit.get("maxparallel"))
    assert done.commands("install") == [f"make install N={cores}"]


@pytest.mark.parametrize(
    ("start_dir", "folder"),
    [("src", "/build/demo-1.0/src"), ("demo-1.0", "/build/demo-1.0"), ("%(builddir)s", "/build"), ("..", "/build")],
)
def test_start_dir(start_dir, folder):
    done = trace("ConfigureMake", start_dir=start_dir, buildopts="%(start_dir)s")
    assert set(done.folders()) == {folder}
    assert done.commands("build") == [f"make {folder}"]


def test_a_start_dir_that_is_not_there_points_at_its_line():
    with pytest.raises(StokerError, match=r"demo-1.0.eb:8: start_dir 'src' is not a folder in /build/demo-1.0"):
        trace("ConfigureMake", start_dir="src", given={"answer": lambda a: [] if isinstance(a, Find) else None})


def test_patches_start_at_the_unpacked_folder_which_they_may_name():
    done = trace("ConfigureMake", start_dir="src", patches=[("a.patch", "sub"), ("b.patch", "demo-1.0")])
    assert [(str(action.folder), action.patch.subdir) for action in done.actions(ApplyPatch)] == [
        ("/build/demo-1.0", "sub"),
        ("/build/demo-1.0", None),
    ]


def test_building_in_the_install_folder():
    done = trace("ConfigureMake", buildininstalldir=True, buildopts="%(builddir)s")
    assert done.actions(Unpack)[0].into == Path("/install")
    assert done.commands("build") == ["make /install"]


def test_components_are_unpacked_together_and_take_the_bundles_options():
    done = trace(
        "Bundle",
        default_easyblock="ConfigureMake",
        default_component_specs={"sources": ["%(name)s.tgz"], "start_dir": "%(name)s", "skipsteps": ["configure"]},
        components=[("one", "1"), ("two", "2", {"buildopts": "own %(version)s"})],
        buildopts="shared %(name)s",
    )
    assert [action.into for action in done.actions(Unpack, "unpack")] == [Path("/build")] * 2
    assert done.commands("build") == ["make shared one", "make own 2"]
    assert done.folders() == ["/build/one"] * 2 + ["/build/two"] * 2


def test_components_are_checked_on_request():
    specs = {"easyblock": "Tarball", "sources": ["x.tgz"], "sanity_check_commands": ["%(name)s -h"]}
    bundle = {"default_component_specs": specs, "components": [("one", "1"), ("two", "2")]}
    assert trace("Bundle", **bundle).commands() == []
    assert trace("Bundle", sanity_check_components=["two"], **bundle).commands() == ["two -h"]
    assert trace("Bundle", sanity_check_all_components=True, **bundle).commands() == ["one -h", "two -h"]


def test_extensions_are_loaded_side_by_side():
    done = trace(
        "Bundle",
        exts_defaultclass="Tarball",
        exts_filter=("load %(ext_name)s", "%(ext_version)s"),
        exts_list=["builtin", ("a", "1", {"modulename": "A"}), ("b", "2", {"modulename": False})],
    )
    assert [str(action.into) for action in done.actions(Unpack)] == ["/build/a", "/build/b"]
    (together,) = done.actions(RunTogether)
    assert [(run.command, run.stdin) for run in together.runs] == [("load builtin", None), ("load A", "1")]


def test_without_sanity_paths_bin_and_lib_are_expected():
    assert trace("ConfigureMake").actions(Require) == [Require(Path("/install"), (), (("bin",), ("lib", "lib64")))]
    assert trace("Bundle").actions(Require) == []


def test_a_recipes_checks_replace_its_builders_unless_they_enhance_them():
    checks = {"sanity_check_paths": {"files": [("a", "b")], "dirs": []}, "sanity_check_commands": ["x"]}
    replaced, enhanced = trace("EB_Lua", **checks), trace("EB_Lua", enhance_sanity_check=True, **checks)
    assert (replaced.actions(Require)[0].files, replaced.commands("sanity")) == ((("a", "b"),), ["x"])
    assert enhanced.actions(Require)[0].files == (("bin/lua",), ("a", "b"))
    assert len(enhanced.commands("sanity")) == 2


def test_a_sanity_command_may_be_a_program_and_its_options():
    done = trace("Bundle", sanity_check_commands=["a > out", ("b", "-v"), ("c", None), True])
    assert done.commands("sanity") == ["a > out", "b -v", "c -h", "demo -h"]


def test_the_checks_can_run_alone():
    done = DryBuild(
        recipe_of("ConfigureMake", sanity_check_commands=["demo %(version)s", "cc %(start_dir)s/t.c", "./a.out"])
    )
    module = Module(name="demo/1.0", root="/install")
    done.run(done.build.recheck(module))
    assert done.steps[0][2] == UseModule(module)
    assert done.commands() == ["demo 1.0"]
    assert "2 of the sanity commands need the build folder" in done.actions(Note)[0].text


def test_test_scripts_run_last():
    done = trace("Bundle", tests=["check it.py", "%(installdir)s/bin/t"], sanity_check_commands=["x"])
    assert [(run.command, run.tests) for run in done.runs()] == [
        ("x", False),
        ("'/sources/check it.py'", True),
        ("/install/bin/t", True),
    ]


def test_messages_and_variables():
    parameters = {"unwanted_env_vars": ["BAD"], "allow_system_deps": [("Python", "3.9")]}
    done = trace(
        "Bundle", given={"env": {"BAD": "1"}}, build_info_msg="before", postinstallmsgs=["after"], **parameters
    )
    assert [note.text for note in done.actions(Note)] == ["before", "after"]
    assert "BAD" not in done.env
    assert done.env["EBVERSIONPYTHON"] == "3.9"


def test_the_module_loads_what_is_needed_at_run_time():
    module = trace(
        "Bundle",
        dependencies=[("lib", "1")],
        builddependencies=[("tool", "2")],
        modaliases={"d": "%(name)s -x"},
        modloadmsg="hello",
        usage="call it",
        docpaths=["doc"],
        extension_name="inner",
        moduleclass="math",
    ).build.module
    assert (module.loads, module.conflict, module.module_class) == (("lib/1",), "demo", "math")
    assert (module.aliases, module.load_message) == ({"d": "demo -x"}, "hello")
    assert module.help_sections == {"Usage": "call it", "Documentation": "$EBROOTDEMO/doc"}
    assert module.extensions == (("inner", "1.0"),)
