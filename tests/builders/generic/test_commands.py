"""The commands of each builder, parameter by parameter."""

from pathlib import Path

import pytest

from stoker.actions import CORES, Completed, Copy, Link, Note, Probe, Require, Run, Substitute
from stoker.builders import CMakeMake, Loaded
from stoker.errors import InputError, StokerError
from stoker.modules.model import SetVariable
from tests.builders.dry import trace

OPTIONS = {
    "preconfigopts": "PC",
    "configopts": "CO",
    "prebuildopts": "PB",
    "buildopts": "BO",
    "pretestopts": "PT",
    "testopts": "TO",
    "preinstallopts": "PI",
    "installopts": "IO",
}
CMAKE_DEFAULTS = (
    "-DCMAKE_INSTALL_PREFIX=/install -DCMAKE_MESSAGE_LOG_LEVEL=STATUS -DCMAKE_BUILD_TYPE=Release"
    " -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_VERBOSE_MAKEFILE=ON -DCMAKE_FIND_USE_PACKAGE_REGISTRY=OFF"
)


def test_configure_make_puts_each_option_in_its_place():
    runs = trace("ConfigureMake", runtest="check", **OPTIONS).runs()
    assert [(run.command, run.pool, run.tests) for run in runs] == [
        ("PC ./configure --prefix=/install CO", "", False),
        ("PB make BO", "make", False),
        ("PT make check TO", "", True),
        ("PI make install IO", "", False),
    ]


@pytest.mark.parametrize(
    ("parameters", "phase", "commands"),
    [
        ({"configure_cmd_prefix": "a/", "prefix_opt": "-p "}, "configure", ["a/./configure -p /install"]),
        ({"configure_cmd": "./Config", "configure_without_installdir": True}, "configure", ["./Config"]),
        ({"build_type": "b", "host_type": False}, "configure", ["./configure --prefix=/install --build=b"]),
        ({"build_cmd_targets": ["a", "b"]}, "build", ["make a", "make b"]),
        ({"build_cmd": "scons", "buildopts": "x"}, "build", [f"scons -j {CORES} x"]),
        ({"build_cmd": "scons", "maxparallel": 1}, "build", ["scons"]),
        ({}, "test", []),
        ({"runtest": True}, "test", ["make"]),
        ({"test_cmd": "./check"}, "test", ["./check"]),
        ({"install_cmd": "./put"}, "install", ["./put"]),
    ],
)
def test_configure_make_parameters(parameters, phase, commands):
    assert trace("ConfigureMake", **parameters).commands(phase) == commands


@pytest.mark.parametrize(
    "parameters",
    [{"prebuildopts": "make depend && "}, {"buildopts": " && make docs"}, {"prebuildopts": "cd a && ./Allmake && "}],
)
def test_a_recipes_other_makes_stay_serial(parameters):
    (run,) = trace("ConfigureMake", **parameters).runs("build")
    assert run.pool == ""
    assert run.command.count(f"-j {CORES}") == 1


def test_a_config_guess_that_does_not_know_the_machine_is_overruled():
    def answer(action):
        return "riscv64-linux-gnu" if isinstance(action, Probe) and "config.guess" in action.command else None

    done = trace("ConfigureMake", given={"answer": answer}, host_type="other")
    assert done.commands("configure") == ["./configure --prefix=/install --build=riscv64-linux-gnu --host=other"]


def test_options_that_configure_does_not_know():
    def answer(action):
        return Completed(0, "configure: WARNING: unrecognized options: --with-x\n") if isinstance(action, Run) else None

    given = {"answer": answer}
    with pytest.raises(StokerError, match=r"demo-1.0.eb:\d+: configure does not know the options --with-x"):
        trace("ConfigureMake", given=given, configopts="--with-x")
    assert trace("ConfigureMake", given=given, unrecognized_configure_options="warn").actions(Note)
    assert not trace("ConfigureMake", given=given, unrecognized_configure_options="ignore").actions(Note)


def test_cmake_builds_in_a_folder_of_its_own():
    done = trace("CMakeMake", runtest=True, **OPTIONS)
    assert done.commands() == [
        f"PC cmake {CMAKE_DEFAULTS} CO /build/demo-1.0",
        "PB make BO",
        "PT ctest --no-tests=error TO",
        "PI make install IO",
    ]
    assert set(done.folders()) == {"/build/easybuild_obj"}


@pytest.mark.parametrize(
    ("parameters", "present", "absent"),
    [
        ({"configopts": "-DCMAKE_BUILD_TYPE=Foo"}, "=Foo", "Release"),
        ({"configopts": "-DCMAKE_INSTALL_LIBDIR=x"}, "LIBDIR=x", "PATH=lib"),
        ({"toolchainopts": {"debug": True}}, "=RelWithDebInfo", "Release"),
        ({"toolchainopts": {"noopt": True, "pic": True}}, "INDEPENDENT_CODE=ON", "Release"),
        ({"build_type": "MinSizeRel", "install_libdir": None}, "=MinSizeRel", "LIBDIR"),
        ({"build_shared_libs": False}, "-DBUILD_SHARED_LIBS=OFF /build", "LIBS=ON"),
        ({"install_target_subdir": "sub"}, "PREFIX=/install/sub ", "PREFIX=/install "),
        ({"srcdir": "src", "separate_build_dir": False}, " ./src", "/build"),
        ({"generator": "Unix Makefiles"}, "cmake -G 'Unix Makefiles' -D", "Ninja"),
        ({"configure_cmd": "./own", "configopts": "x"}, "./own x", "-D"),
        ({"abs_path_compilers": True}, "-DCMAKE_C_COMPILER=gcc", "None"),
        ({"dependencies": [("Boost", "1")]}, "-DBOOST_ROOT=/Boost -DBoost_NO_SYSTEM_PATHS=ON", "Python"),
        ({"dependencies": [("Boost", "1")], "allow_system_boost": True}, "cmake", "BOOST"),
        ({"dependencies": [("Python", "3.11.3")]}, "-DPython3_EXECUTABLE=/Python/bin/python", "BOOST"),
        ({"builddependencies": [("CMake", "3.12.1")]}, "cmake", "LOG_LEVEL"),
        ({"dependencies": [("CUDA", "12")], "cuda_compute_capabilities": ["8.0", "9.0"]}, "ES='80;90'", "%("),
    ],
)
def test_cmake_parameters(parameters, present, absent):
    (command,) = trace("CMakeMake", **parameters).commands("configure")
    assert present in command
    assert absent not in command


def test_cmake_with_cuda_asks_which_gpus_to_build_for():
    with pytest.raises(InputError, match="--cuda-compute-capabilities"):
        trace("CMakeMake", dependencies=[("CUDA", "12")])


def test_cmake_ninja():
    runs = trace("CMakeNinja", runtest="test", **OPTIONS).runs()
    assert [(run.command, run.pool) for run in runs] == [
        (f"PC cmake -G Ninja {CMAKE_DEFAULTS} CO /build/demo-1.0", ""),
        ("PB ninja -v BO", "ninja"),
        ("PT ninja test TO", ""),
        ("PI ninja IO install", "ninja"),
    ]


def test_cmake_ninja_says_when_it_runs_no_tests():
    done = trace("CMakeNinja", runtest=True)
    assert done.commands("test") == []
    assert "runs no tests" in done.actions(Note)[0].text


def test_meson():
    assert trace("MesonNinja", runtest="meson test", **OPTIONS).commands() == [
        "PC meson setup --prefix /install --optimization=2 CO -Dlibdir=lib -Db_ndebug=true /build/demo-1.0",
        "PB ninja -v BO",
        "PT meson test TO",
        "PI ninja IO install",
    ]
    other = trace(
        "MesonNinja", build_type="debug", ndebug=False, build_dir="src", configopts="--libdir=l", maxparallel=1
    )
    assert other.commands()[:2] == [
        "meson setup --prefix /install --buildtype=debug --libdir=l -Db_ndebug=false src",
        "ninja -v -j 1",
    ]


def test_cmd_cp_takes_the_first_pattern_that_matches_each_source():
    cmds_map = [(r"b\.c", "cc %%(source)s -o %%(target)s"), (".*", "echo %(name)s 5%%")]
    done = trace("CmdCp", sources=["a.tgz", "b.c"], cmds_map=cmds_map, files_to_copy=["b"])
    assert done.commands() == ["echo demo 5%", "cc /sources/b.c -o b"]
    with pytest.raises(StokerError, match="no pattern of cmds_map matches the source demo"):
        trace("CmdCp", cmds_map=[("x", "y")], files_to_copy=["b"])


def test_a_tarballs_preinstallopts_are_a_command_of_their_own():
    assert trace("Tarball", preinstallopts="a && ").commands() == ["a"]
    assert trace("Tarball", preinstallopts="a", preinstall_cmd="b").commands() == ["a && b"]


def test_a_staged_installer_writes_elsewhere_first():
    done = trace("Binary", install_cmds=["./a %(installdir)s", "./b"], staged_install=True, preinstallopts="PI")
    assert done.commands() == ["PI ./a /build/staged", "PI ./b"]
    assert done.actions(Copy, "install") == [Copy(Path("/build/staged"), Path("/install"))]


def test_bzip2_builds_its_shared_library_afterwards():
    done = trace("EB_bzip2", version="1.0.8", given={"env": {"CFLAGS": "-O3"}})
    flags = """CC=gcc CFLAGS='-Wall -Winline -O3 -g $(BIGFILES)'"""
    assert done.commands() == [f"make {flags}", "make install PREFIX=/install", f"make -f Makefile-libbz2_so {flags}"]
    assert {link.path.name for link in done.actions(Link)} == {"libbz2.so", "libbz2.so.1", "libbz2.so.1.0"}
    assert not trace("EB_bzip2", with_shared_libs=False).actions(Link)


def test_flex_is_also_lex():
    done = trace("EB_flex", version="2.6.4")
    assert done.actions(Link) == [Link(Path("/install/bin/lex"), "flex"), Link(Path("/install/bin/lex++"), "flex")]
    assert ("bin/lex",) in done.actions(Require)[0].files


def test_lua_learns_where_its_packages_are():
    done = trace("EB_Lua", version="5.4.4")
    assert done.actions(Substitute)[0].replacements == (("/usr/local/", "/install/"),)
    assert done.commands()[:3] == [
        'make linux MYCFLAGS="-DLUA_COMPAT_5_1 -DLUA_COMPAT_5_2"',
        "make test",
        "make install INSTALL_TOP=/install",
    ]
    assert SetVariable("LUA_DIR", "/install") in done.build.module.changes


def test_eigen_headers_go_straight_to_include():
    assert "-DINCLUDE_INSTALL_DIR=include /build" in trace("EB_Eigen", version="3.4.0").commands("configure")[0]


def test_a_bundle_can_take_its_root_and_version_from_a_dependency():
    changes = trace("Bundle", dependencies=[("core", "9")], altroot="core", altversion="core").build.module.changes
    assert changes == (SetVariable("EBROOTDEMO", "/core"), SetVariable("EBVERSIONDEMO", "9"))


def test_an_alias_must_start_the_version_that_it_stands_for():
    assert trace("ModuleRC", dependencies=[("demo", "1.0.7")]).build.module.alias_of == "demo/1.0.7"
    assert trace("ModuleRC", dependencies=[("demo", "2")], check_version=False).build.module.alias_of == "demo/2"
    with pytest.raises(StokerError, match=r"1\.0 is not the start of 2"):
        trace("ModuleRC", dependencies=[("demo", "2")])
    with pytest.raises(StokerError, match="exactly one dependency"):
        trace("ModuleRC", dependencies=[("other", "1.0")])


def test_templates_follow_the_real_version_of_a_stand_in():
    python = Loaded("Python", "3.11.2", Path("/py"), "Python/3.10.8", is_host=True)
    given = {"also_loaded": [python], "cuda_compute_capabilities": ("8.0", "9.0a"), "rpath": False}
    command = "%(pyshortver)s %(cuda_sm_comma_sep)s %(rpath_enabled)s x%(sysroot)s"
    done = trace("Bundle", given=given, dependencies=[("Python", "3.10.8")], postinstallcmds=[command])
    assert done.commands() == ["3.11 sm_80,sm_90a false x"]


def test_bzip2_leaves_the_flags_to_a_recipe_that_sets_them():
    assert trace("EB_bzip2", buildopts="CFLAGS='-O3 -fPIC'").commands()[0] == "make CFLAGS='-O3 -fPIC'"
    assert "-fPIC" in trace("EB_bzip2").commands()[0]


def test_a_packages_definitions_stand_between_the_usual_ones_and_the_recipes(monkeypatch):
    own = {"CMAKE_BUILD_TYPE": "Ours", "PARALLEL": False, "ROOT": None, "FLAGS": "-a -b", "OPEN": "ours"}
    monkeypatch.setattr(CMakeMake, "definitions", lambda builder: own)
    (command,) = trace("CMakeMake", configopts="-D OPEN:STRING=theirs").commands("configure")
    assert command.endswith(
        "-DCMAKE_BUILD_TYPE=Ours -DPARALLEL=OFF -DFLAGS='-a -b' -D OPEN:STRING=theirs /build/demo-1.0"
    )
    assert "Release" not in command


def test_java_runs_a_recipes_installer():
    assert trace("EB_Java", install_cmd="./put %(installdir)s").commands("install") == ["./put /install"]
