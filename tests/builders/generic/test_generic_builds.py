"""Each generic builder builds a tiny project for real."""

import os
import shutil
import subprocess

import pytest

from stoker.modules.model import AddPath, SetVariable
from stoker.modules.parse import read_module_file

HELLO = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n'
CMAKE_PROJECT = {
    "hello.c": HELLO,
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(hello C)\nadd_executable(hello hello.c)\n"
    "install(TARGETS hello DESTINATION bin)\nenable_testing()\nadd_test(NAME greets COMMAND hello)\n",
}
MESON_PROJECT = {
    "hello.c": HELLO,
    "meson.build": "project('hello', 'c')\ntest('greets', executable('hello', 'hello.c', install: true))\n",
}
MAKE_PROJECT = {
    "hello.c": HELLO,
    "configure": '#!/bin/sh\necho "PREFIX = ${1#--prefix=}" > config.mk\n',
    "Makefile": "-include config.mk\nhello:\ncheck:\n\t./hello\ninstall:\n\tinstall -D hello $(PREFIX)/bin/hello\n",
}
SCRIPT = {"bin/hello": "#!/bin/sh\necho hello\n"}
TO_BIN = [(["hello"], "bin")]
NO_PATHS = {"files": [], "dirs": ["."]}


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(str(path) for path in paths if path.parts[0] not in ("easybuild", ".stoker", "stoker"))


@pytest.mark.parametrize(
    ("easyblock", "tools", "files", "parameters"),
    [
        ("ConfigureMake", "cc make", MAKE_PROJECT, {"runtest": "check"}),
        ("MakeCp", "cc make", MAKE_PROJECT, {"files_to_copy": TO_BIN}),
        ("CmdCp", "gcc", MAKE_PROJECT, {"files_to_copy": TO_BIN, "cmds_map": [(".*", "$CC hello.c -o hello")]}),
        ("CMakeMake", "cc make cmake", CMAKE_PROJECT, {"runtest": True}),
        ("CMakeMakeCp", "cc make cmake", CMAKE_PROJECT, {"files_to_copy": TO_BIN}),
        ("CMakeNinja", "cc cmake ninja", CMAKE_PROJECT, {"runtest": "test"}),
        ("MesonNinja", "cc meson ninja", MESON_PROJECT, {"runtest": "meson test"}),
        ("Tarball", "", SCRIPT | {"README": ""}, {"preinstall_cmd": "rm README"}),
        ("PackedBinary", "", SCRIPT, {}),
        ("Binary", "", SCRIPT, {"install_cmd": "tar xf *.tar.gz --strip-components 1 -C %(installdir)s"}),
    ],
    ids=lambda value: value if isinstance(value, str) and value[:1].isupper() else "",
)
def test_hello(site, easyblock, tools, files, parameters):
    if absent := [tool for tool in tools.split() if not shutil.which(tool, path=os.defpath + ":/usr/local/bin")]:
        pytest.skip(f"needs {absent[0]}")
    checks = {"sanity_check_paths": {"files": ["bin/hello"], "dirs": []}, "sanity_check_commands": ["hello"]}
    site.build(site.recipe("hello", easyblock=easyblock, files=files, **checks, **parameters))
    assert files_in(site.installed("hello")) == ["bin/hello"]
    assert subprocess.check_output([site.installed("hello") / "bin/hello"]) == b"hello\n"


def test_files_to_copy_in_all_its_forms(site):
    files = {"Makefile": "all:\n\tln -s real.so link.so\n", "real.so": "x", "doc/a.txt": "", "src/b.h": "", "c.h": ""}
    entries = ["doc", "src/*.h", (["*.so", "doc/"], "lib/x"), ([("c.h", "d.h")], "include")]
    site.build(site.recipe("cp", easyblock="MakeCp", files=files, files_to_copy=entries, sanity_check_paths=NO_PATHS))
    root = site.installed("cp")
    assert files_in(root) == ["b.h", "doc/a.txt", "include/d.h", "lib/x/doc/a.txt", "lib/x/link.so", "lib/x/real.so"]
    assert not (root / "lib/x/link.so").is_symlink()
    assert os.readlink(root / "lib64") == "lib"
    done = site.build(site.recipe("bad", easyblock="MakeCp", files=files, files_to_copy=["*.a"]), status=1)
    assert "matches '*.a'" in done.output


def test_a_plain_file_is_installed_as_a_program(site):
    (site.sources / "tool").write_text("#!/bin/sh\n")
    checks = {"sanity_check_paths": {"files": ["tool"], "dirs": []}, "sanity_check_commands": ["tool"]}
    site.build(site.recipe("tool", easyblock="Binary", sources=["tool"], **checks))
    assert files_in(site.installed("tool")) == ["tool"]


def test_each_iteration_starts_from_fresh_sources(site):
    files = {"Makefile": "all:\n\tmkdir once .hidden ../beside ../.beside\ninstall:\n\ttouch $(TO)\n"}
    options = {"installopts": ["TO=%(installdir)s/a", "TO=%(installdir)s/b"], "skipsteps": ["configure"]}
    site.build(site.recipe("twice", easyblock="ConfigureMake", files=files, sanity_check_paths=NO_PATHS, **options))
    assert files_in(site.installed("twice")) == ["a", "b"]


def test_components_and_extensions_see_what_was_installed_before(site):
    for name in ("one", "two", "three"):
        site.tarball(name, {f"bin/{name}": f"#!/bin/sh\necho {name}\n", "README": ""})
    specs = {"sources": ["%(name)s-1.0.tar.gz"], "start_dir": "%(name)s-1.0"}
    recipe = site.recipe(
        "stack",
        default_easyblock="Tarball",
        default_component_specs=specs,
        components=[("one", "1.0"), ("two", "1.0", {"preinstall_cmd": "one > saw", "modextrapaths": {"SAW": "saw"}})],
        postinstallcmds=["two >> %(installdir)s/also"],
        exts_defaultclass="Tarball",
        exts_filter=("%(ext_name)s", ""),
        exts_list=[("three", "1.0", {"preinstall_cmd": "two > also; cat $SAW $EBROOTSTACK/saw >> also"})],
    )
    site.build(recipe)
    assert (site.installed("stack") / "also").read_text() == "two\none\none\ntwo\n"
    assert "three-1.0" in site.module_file("stack").read_text()


def test_search_paths_hold_only_what_has_files_and_each_place_once(site):
    recipe = site.script(
        "paths",
        "mkdir -p bin/deep lib/pkgconfig include/empty share/man x1 x2 lib/python3.9/site-packages",
        "touch bin/deep/f lib/f a.jar x1/f x2/f && ln -s x1 alias",
        modextrapaths={
            "PATH": ["x1", "alias", "absent"],
            "GLOB": "x*",
            "ROOT": "",
            "CPP_HEADERS": "x2",
            "LIST": {"paths": ["x1", "/usr"], "delimiter": ";", "prepend": False},
            "ANY": {"paths": "include/empty", "var_type": "PATH"},
        },
        modextravars={"DATA": "%(installdir)s/data"},
    )
    site.build(recipe)
    root = str(site.installed("paths"))
    changes = read_module_file(site.module_file("paths"), "paths/1.0").changes
    assert [(change.name, change.path.replace(root, ".")) for change in changes if isinstance(change, AddPath)] == [
        ("ANY", "./include/empty"),
        ("CLASSPATH", "./a.jar"),
        ("CMAKE_PREFIX_PATH", "."),
        ("CPATH", "./x2"),
        ("GLOB", "./x1"),
        ("GLOB", "./x2"),
        ("LD_LIBRARY_PATH", "./lib"),
        ("LIBRARY_PATH", "./lib"),
        ("LIST", "./x1"),
        ("LIST", "/usr"),
        ("PATH", "./bin"),
        ("PATH", "./x1"),
        ("ROOT", "."),
        ("PYTHONPATH", "./lib/python3.9/site-packages"),
    ]
    assert AddPath("LIST", "/usr", True, ";") in changes
    assert SetVariable("DATA", f"{root}/data") in changes


def test_first_lines_of_scripts_are_fixed(site):
    before = {"a": b"#!/opt/bin/perl -w\nx\n", "b": b"x\n", "c": b"#!/bin/sh\nperl\n", "d": b"\x7fELF\0\xff"}
    files = {f"bin/{name}": data for name, data in before.items()} | {"README": ""}
    parameters = {"postinstallcmds": ["chmod 555 %(installdir)s/bin/a"], "sanity_check_paths": NO_PATHS}
    site.build(site.recipe("sh", easyblock="Tarball", files=files, fix_perl_shebang_for="bin/*", **parameters))
    fixed = dict.fromkeys("ab", b"#!/usr/bin/env perl\nx\n")
    assert {name: (site.installed("sh") / "bin" / name).read_bytes() for name in before} == before | fixed


def test_an_alias_is_a_line_in_modulerc(site):
    site.script("java", version="17.0.15")
    site.build(site.recipe("java", version="17", easyblock="ModuleRC", dependencies=[("java", "17.0.15")]))
    assert "java/17.0.15" in (site.prefix / "modules/all/java/.modulerc.lua").read_text()
    assert not site.module_file("java", "17").exists()


def test_a_missing_system_package_stops_the_build(site):
    site.build(site.script("has", osdependencies=[("no-such-package", "bash")]))
    done = site.build(site.script("lacks", osdependencies=[("no-such-package", "nor-this")]), status=2)
    assert "this machine lacks the OS package no-such-package or nor-this" in done.output


def test_a_command_that_unpacks_may_use_the_builds_templates(site):
    site.tarball("own", SCRIPT)
    command = "mkdir %(builddir)s/there && tar xf %s -C %(builddir)s/there --strip-components 2"
    sources = [{"filename": "own-1.0.tar.gz", "extract_cmd": command}]
    site.build(site.recipe("own", easyblock="Tarball", sources=sources, sanity_check_paths=NO_PATHS))
    assert files_in(site.installed("own")) == ["hello"]


def test_programs_and_shared_libraries_must_lie_right_in_their_folders(site):
    site.build(site.script("deep", "mkdir -p bin/x sbin lib/x && touch bin/x/f sbin/f lib/x/f"))
    changes = read_module_file(site.module_file("deep"), "deep/1.0").changes
    paths = [(change.name, os.path.basename(change.path)) for change in changes if isinstance(change, AddPath)]
    assert paths == [("CMAKE_PREFIX_PATH", "1.0"), ("LIBRARY_PATH", "lib"), ("PATH", "sbin")]
