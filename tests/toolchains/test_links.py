"""The toolchain's actions, tried with the real compiler and linkers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from stoker import actions
from stoker.builders.context import BuildContext, Loaded
from stoker.execute import files
from stoker.lifecycle.toolchain_env import prepare_toolchain
from stoker.settings import settings_under
from stoker.toolchains.wrappers import RunPath, compiler_wrapper
from tests.plan.shelf import Shelf

GCC = shutil.which("gcc")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")  # before tests move HOME
pytestmark = pytest.mark.skipif(not GCC, reason="needs gcc")


class Bench:
    """A build of `app`, which depends on `dep`, which loads `deep`."""

    def __init__(self, root):
        self.root = root
        self.software = root / "software"
        self.build = root / "build/app"
        self.build.mkdir(parents=True)
        (self.build / "main.c").write_text("int answer(void); int main(void) { return answer() != 42; }")
        (self.build / "answer.c").write_text("int answer(void) { return 42; }")
        (self.build / "empty.c").write_text("int main(void) { return 0; }")
        self.env = {"PATH": os.environ["PATH"], "LIBRARY_PATH": f"{self.software}/dep/lib"}
        self.library(self.software / "dep/lib")
        (self.software / "dep/include").mkdir()
        (self.software / "dep/lib64").symlink_to("lib")
        self.loaded = {name: Loaded(name, "1", self.software / name, f"{name}/1") for name in ("deep", "dep")}
        install = self.software / "app"
        self.own = [f"{install}/lib", f"{install}/lib64", "$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64"]

    def library(self, folder, name="answer"):
        folder.mkdir(parents=True)
        self.run(f"gcc -shared -fPIC answer.c -o '{folder}/lib{name}.so'")

    def run(self, command, **options):
        options = {"env": self.env, "check": True} | options
        return subprocess.run(["bash", "-c", command], cwd=self.build, stdout=subprocess.PIPE, text=True, **options)

    def prepare(self, options=None, toolchain="GCCcore/1", needs=("dep",), recipe=None, **choices):
        self.shelf = shelf = getattr(self, "shelf", None) or Shelf(self.root)
        for name in (toolchain.partition("/")[0], *needs):
            shelf.add(name)
        dependencies = [(name, "1", "", ("system", "system")) for name in needs]
        context = BuildContext(
            spec=shelf.plan(shelf.add("app", toolchain=toolchain, needs=dependencies, **recipe or {})).steps[-1],
            settings=settings_under(self.root, **choices),
            install_dir=self.software / "app",
            build_dir=self.build,
            scratch_dir=self.root / "scratch",
            loaded=self.loaded,
            files={},
            env=self.env,
        )
        steps, answer = prepare_toolchain(context, options or {}), None
        while True:
            try:
                answer = self.perform(steps.send(answer))
            except StopIteration:
                return

    def perform(self, action):
        match action:
            case actions.SetEnv():
                self.env.update(action.values)
            case actions.Find():
                return files.find(action, action.root)
            case actions.Probe():
                return self.run(action.command, env=self.env | action.env).stdout.strip()
            case actions.Write():
                files.write(action.path, action.text, append=False)
                action.path.chmod(0o755)
            case actions.MakeDir():
                action.path.mkdir(parents=True, exist_ok=True)
            case _:
                files.link(action.path, action.to)
        return None

    def rpath(self, file="a.out"):
        with open(self.build / file, "rb") as stream:
            dynamic = ELFFile(stream).get_section_by_name(".dynamic")
            assert not list(dynamic.iter_tags("DT_RUNPATH"))
            return [entry for tag in dynamic.iter_tags("DT_RPATH") for entry in tag.rpath.split(":")]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.mark.parametrize("linker", ["", "bfd", "gold", "lld", "mold"])
def test_a_program_finds_its_dependency_without_any_variable(bench, linker):
    if linker and not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs ld.{linker}")
    bench.prepare()
    bench.run(f"$CC $CFLAGS main.c $LDFLAGS -lanswer -Wl,--enable-new-dtags {linker and f'-fuse-ld={linker}'}")
    assert bench.rpath() == [*bench.own, f"{bench.software}/dep/lib"]
    bench.run("./a.out", env={})


def test_lasting_folders_are_added_and_passing_ones_are_not(bench):
    bench.env["LIBRARY_PATH"] += f":{bench.software}/CUDA/stubs/lib64:{bench.build}/own"
    bench.prepare()
    wanted = [f"{bench.software}/it's $odd/lib", "/usr/share"]
    unwanted = (
        f"-L. -L{bench.build}/sub -L/usr/lib -L{bench.software}/CUDA/lib64/stubs -L/tmp/x -L/usr/lib64/ -L/no/such"
    )
    bench.env["ODD"] = wanted[0]
    bench.run(f'gcc main.c -lanswer -L"$ODD" -Wl,-L,/usr/share/ {unwanted}')
    assert bench.rpath() == [*bench.own, f"{bench.software}/dep/lib", *wanted]


def test_the_runtime_of_a_compiler_outside_the_system_is_added(bench):
    bench.prepare()
    inside = "bin/../lib/gcc/x86_64-linux-gnu/13"
    gcc = bench.software / "gcc"
    folders = [f"{gcc}/{inside}", f"{gcc}/{inside}/../../../../lib64", f"/usr/{inside}/../../../../lib64"]
    bench.run(f"gcc empty.c -L{gcc}/x86_64/sysroot/lib " + " ".join(f"-L{folder}" for folder in folders))
    assert bench.rpath() == [*bench.own, f"{bench.software}/dep/lib", f"{gcc}/lib64"]


def test_a_tool_that_clears_the_environment_still_gets_the_rpath(bench):
    bench.prepare()
    (bench.build / "arguments").write_text(f"main.c -L{bench.software}/dep/lib -lanswer")
    bench.run("gcc @arguments && ./a.out", env={"PATH": bench.env["PATH"]})


def test_links_that_take_no_rpath_still_work(bench):
    bench.prepare()
    bench.prepare()  # a second iteration must not wrap the wrappers
    bench.run("gcc -c answer.c && ld -r answer.o -o both.o && gcc -static-pie empty.c && ./a.out")
    assert "GNU" in bench.run("ld --version").stdout


@pytest.mark.parametrize("fixed", [False, True])
def test_a_gcc_with_a_linker_of_its_own(bench, fixed):
    """GCC_EXEC_PREFIX is searched like a compiler's own folders; -B, like --with-ld, comes before everything."""
    own = bench.root / "own"
    own.mkdir()
    (own / "ld").write_text(f'#!/bin/sh\ntouch {own}/used\nexec {shutil.which("ld")} "$@"\n')
    (own / "gcc").write_text(f'#!/bin/sh\nexec {GCC} -B{own} "$@"\n')
    if not fixed:
        (own / "gcc").write_text(f'#!/bin/sh\nCOMPILER_PATH=${{COMPILER_PATH:+$COMPILER_PATH:}}{own} exec {GCC} "$@"\n')
    for script in own.iterdir():
        script.chmod(0o755)
    (bench.root / "bin").mkdir()
    (bench.root / "bin/gcc").symlink_to(own / "gcc")
    bench.env["PATH"] = f"{bench.root}/bin:{bench.env['PATH']}"
    bench.prepare()
    bench.run("gcc -v 2>&1 && gcc -Werror -c main.c && gcc main.o -lanswer")
    assert bench.rpath() == [*bench.own, f"{bench.software}/dep/lib"]
    assert (own / "used").exists()
    assert (bench.root / "scratch/rpath-wrappers/gcc").exists() == fixed


def test_rust_gets_the_rpath_with_its_own_linker(bench, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    if not shutil.which("rustc") or subprocess.run(["rustc", "-V"], capture_output=True).returncode:
        pytest.skip("needs rustc")
    bench.loaded["Rust"] = Loaded("Rust", "1", bench.software / "Rust", "Rust/1")
    bench.prepare(needs=("dep", "Rust"))
    bench.run("echo 'fn main() {}' > main.rs && rustc main.rs -o a.out", env=os.environ | bench.env)
    assert bench.rpath()[:6] == [*bench.own, f"{bench.software}/dep/lib"]


@pytest.mark.parametrize("folder", ["lib", "lib64"])
def test_an_indirect_dependency_with_one_library_folder_beats_the_host(bench, folder):
    bench.library(bench.software / "deep" / folder, name="resolv")  # the C library has one of this name
    bench.env["LIBRARY_PATH"] = f"{bench.software}/deep/{folder}"
    bench.prepare()
    bench.run("gcc main.c -lresolv && ./a.out")
    assert bench.rpath() == [*bench.own, f"{bench.software}/deep/{folder}"]


@pytest.mark.parametrize(("options", "choices"), [({"rpath": False}, {}), ({}, {"rpath": False})])
def test_rpath_can_be_turned_off(bench, options, choices):
    bench.prepare(options, **choices)
    bench.run("gcc empty.c")
    assert bench.rpath() == []


def test_search_flags_name_direct_dependencies_and_never_the_system(bench):
    (bench.software / "deep/include").mkdir(parents=True)
    bench.loaded["GCCcore"] = Loaded("GCCcore", "1", Path("/usr"), "GCCcore/1")
    bench.prepare()
    dep = bench.software / "dep"
    assert bench.env["CPPFLAGS"] == bench.env["EBVARCPPFLAGS"] == f"-I{dep}/include"
    assert bench.env["LDFLAGS"] == f"-L{dep}/lib64 -L{dep}/lib"


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_search_flags_name_the_header_folders_of_a_dependencys_module(bench, variable):
    named = ["dep/include/libxml2", "dep/include", "dep-2/include", "deep/include/deep"]
    bench.env[variable] = ":".join(str(bench.software / folder) for folder in named)
    bench.prepare()
    assert bench.env["CPPFLAGS"].split() == [f"-I{bench.software / folder}" for folder in named[:2]]


def test_search_paths_can_be_variables_and_variables_can_be_withheld(bench):
    options = {"search-path-cpp-headers": "cpath", "search-path-linker": "library_path"}
    bench.prepare(options, recipe={"onlytcmod": "CFLAGS,FC"})
    assert bench.env["CPATH"] == f"{bench.software}/dep/include"
    assert not {"CPPFLAGS", "LDFLAGS", "CFLAGS", "FC"} & bench.env.keys()


def test_foss_uses_the_blas_that_it_loads(bench):
    for name in ("OpenMPI", "OpenBLAS", "FFTW", "ScaLAPACK"):
        (bench.software / name / "lib").mkdir(parents=True)
        bench.loaded[name] = Loaded(name, "1", bench.software / name, f"{name}/1")
    bench.prepare({"usempi": True}, toolchain="foss/1")
    assert (bench.env["CC"], bench.env["LIBSCALAPACK"]) == ("mpicc", "-lscalapack -lopenblas -lgfortran")
    assert f"-L{bench.software}/OpenBLAS/lib" in bench.env["LDFLAGS"].split()


@pytest.mark.parametrize("command", ["gcc main.c @outer", "gcc main.c -Wl,@outer", "ld -shared @outer"])
def test_folders_in_response_files_are_added(bench, command):
    bench.prepare()
    folders = [bench.software / "app/lib" / name for name in ("one", "two  words", "it's *", 'a"b\\c')]
    for folder in folders:
        bench.library(folder.with_name("new"))
        folder.with_name("new").rename(folder)
    home = folders[0].parent
    (bench.build / "outer").write_text(f"-L{home}/one\r\n\t-L '{home}/two  words' \"@in ner\" -lanswer")
    (bench.build / "in ner").write_text(f"\"-L{home}/it's *\"\n-L{home}/a\\\"b'\\\\c'\n")
    bench.run(command)
    assert bench.rpath() == [*bench.own, f"{bench.software}/dep/lib", *map(str, folders)]


def test_a_response_file_can_ask_for_a_link_without_rpath(bench):
    bench.prepare()
    (bench.build / "pie").write_text("-static-pie empty.c")
    (bench.build / "loop").write_text("@loop @loop")
    bench.run("gcc @pie && ./a.out")
    assert "@-files" in bench.run("ld @loop 2>&1", check=False).stdout  # the linker's own complaint


def test_a_wrapped_compiler_passes_on_the_folders_that_it_is_given(bench):
    path = RunPath(["/first"], [str(bench.software)], [str(bench.build)])
    files.write(bench.build / "cc", compiler_wrapper(GCC, path, only_with="-fuse-ld=bfd"))
    (bench.build / "flags").write_text("-fuse-ld=bfd -L/etc -Wl,-L,/var -Xlinker -L -Xlinker /usr/share")
    bench.run("sh cc empty.c -L/etc -o plain && sh cc empty.c @flags")
    assert (bench.rpath("plain"), bench.rpath()) == ([], ["/first", "/etc", "/var", "/usr/share"])
