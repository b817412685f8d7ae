"""The options with which a site shapes its builds."""

import re
import stat
import subprocess

import pytest

from tests.cli.eb.conftest import made
from tests.helpers import LMOD

CORE, GCC = {"name": "GCCcore", "version": "1.0"}, {"name": "GCC", "version": "1.0"}
PROGRAM = "mkdir bin && echo 'int main(){}' > a.c && gcc a.c -o bin/a"


def with_toolchain(site, name, toolchain, *commands, **parameters):
    file = site.recipes / site.script(name, *commands, toolchain=toolchain, **parameters)
    return file.rename(file.with_name(f"{name}-1.0-{toolchain['name']}-1.0.eb")).name


def variables_of(install):
    return dict(line.partition("=")[::2] for line in (install / "env").read_text().splitlines())


@pytest.fixture
def toolchains(site):
    site.script("GCCcore")
    site.script("GCC", needs=["GCCcore"])


@pytest.mark.parametrize(
    ("words", "installed", "chosen"),
    [
        ("", "-GCCcore-1.0", "-GCC-1.0"),
        ("--minimal-toolchains", "-GCC-1.0", "-GCCcore-1.0"),
        ("--minimal-toolchains --add-system-to-minimal-toolchains", "", ""),
        ("--use-existing-modules", "-GCCcore-1.0", "-GCCcore-1.0"),
        ("--use-existing-modules --minimal-toolchains", "-GCC-1.0 -GCCcore-1.0", "-GCC-1.0"),
    ],
)
def test_which_subtoolchain_gives_a_dependency(eb, site, toolchains, words, installed, chosen):
    for toolchain in (CORE, GCC):
        with_toolchain(site, "low", toolchain)
    site.script("low")
    top = with_toolchain(site, "top", GCC, needs=["low"])
    for suffix in installed.split():
        site.module_file("low").parent.mkdir(parents=True, exist_ok=True)
        site.module_file("low", f"1.0{suffix}").write_text('setenv("EBVERSIONLOW", "1.0")\n')
        site.installed("low", f"1.0{suffix}").mkdir(parents=True)
        (site.installed("low", f"1.0{suffix}") / "marker").touch()
    assert re.findall(r"module: low/1.0(.*)\)", eb(top, "-D", *words.split()).stdout) == [chosen]
    if not eb.is_real:
        assert set(re.findall(r'"low/1.0([^"]*)"', site.stoker("plan", top, "--json", *words.split()).stdout)) == {
            chosen
        }


def test_a_sites_toolchain_stands_on_what_its_class_names(eb, site, toolchains):
    (site.root / "own.py").write_text(
        "from easybuild.toolchains.gcc import GccToolchain\n"
        "class Own(GccToolchain):\n    NAME = 'own'\n    SUBTOOLCHAIN = GccToolchain.NAME\n"
    )
    site.script("own", needs=["GCC"])
    with_toolchain(site, "low", CORE)
    top = with_toolchain(site, "top", {"name": "own", "version": "1.0"}, needs=["low"])
    assert "module: low/1.0-GCCcore-1.0" in eb(top, "-D", f"--include-toolchains={site.root}/*.py").stdout


def test_flags_search_paths_and_rpath(eb, site, toolchains):
    packages = "mkdir -p include lib/python3.11/site-packages && touch include/a.h lib/python3.11/site-packages/a.py"
    with_toolchain(site, "Python", CORE, packages)
    link = f"{PROGRAM} -L{site.prefix}/software/GCC -L{site.prefix}/software/Python"
    app = with_toolchain(site, "app", CORE, "env > env", packages, link, needs=["Python"])
    eb("GCC-1.0.eb")
    eb(
        *(app, "--keep-debug-symbols", "--default-opt-level=lowopt", "--rpath-override-dirs=/a:/b"),
        *("--search-path-cpp-headers=cpath", "--search-path-linker=library_path", "--rpath-filter=.*/GC.$"),
        *("--module-search-path-headers=include_paths", "--prefer-python-search-path=EBPYTHONPREFIXES"),
    )
    install, python = (site.installed(name, "1.0-GCCcore-1.0") for name in ("app", "Python"))
    env = variables_of(install)
    assert re.fullmatch(r"-O1 -m\w+=native -fno-math-errno -g", env["CFLAGS"])
    assert (env.get("CPPFLAGS", ""), env.get("LDFLAGS", ""), env["CPATH"]) == ("", "", f"{python}/include")
    rpath = re.findall(r"rpath: \[(.*)\]", subprocess.check_output(["readelf", "-d", install / "bin/a"], text=True))[0]
    assert rpath.startswith(f"/a:/b:{install}/lib:")
    assert [f"{site.prefix}/software/{name}" in rpath.split(":") for name in ("GCC", "Python")] == [False, True]
    paths = set(re.findall(r'prepend_path\("(\w+)"', site.module_file("app", "1.0-GCCcore-1.0").read_text()))
    assert {"C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "EBPYTHONPREFIXES"} <= paths
    assert not {"CPATH", "PYTHONPATH"} & paths


def test_a_sysroot_and_the_system_toolchains_variables(eb, site):
    root = site.root / "compat"
    for folder in ("usr/bin", "usr/lib64/pkgconfig"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/env").symlink_to("/usr/bin/env")
    commands = ["env > env", "echo %(sysroot)s > root", "echo '#!/usr/bin/perl' > run", "mkdir lib"]
    one = site.script("one", *commands, fix_perl_shebang_for=["run"])
    eb(one, f"--sysroot={root}", "--minimal-build-env=CC:cc,FC:f77", "--sticky-bit", "--disable-lib64-lib-symlink")
    install = site.installed("one")
    found = [variables_of(install).get(name) for name in ("CC", "CXX", "FC", "PKG_CONFIG_PATH")]
    assert found == ["cc", None, "f77", f"{root}/usr/lib64/pkgconfig"]
    assert [(install / name).read_text().strip() for name in ("root", "run")] == [
        str(root),
        f"#!{root}/usr/bin/env perl",
    ]
    assert not (install / "lib64").exists()
    folders = (install, install.parent, site.module_file("one").parent, install / "lib")
    assert [bool(folder.stat().st_mode & stat.S_ISVTX) for folder in folders] == [True, True, True, False]
    assert "sysroot" in eb(one, "-D", "--sysroot=/absent", status=2).stderr


def test_enforced_checksums(eb, site):
    made(site, "pinned")
    made(site, "bare", checksums=[])
    eb("pinned-1.0.eb", "--enforce-checksums")
    assert "bare-1.0.tar.gz" in eb("bare-1.0.eb", "--enforce-checksums", status=1).stderr
    assert not site.module_file("bare").exists()


def test_fortran_modules_with_gcccore(eb, site, toolchains):
    app = with_toolchain(site, "app", CORE, "mkdir -p a/b && echo x | gzip > a/b/x.mod")
    assert "x.mod" in eb(app, "--fail-on-mod-files-gcccore", status=45).output
    with_toolchain(site, "app", CORE, "echo x | gzip > x.mod", skip_mod_files_sanity_check=True)
    eb(app, "--fail-on-mod-files-gcccore")


def test_a_strict_check_of_rpaths(eb, site, toolchains):
    library = "mkdir -p own bin && echo 'int f(){}' > f.c && gcc -shared f.c -o own/libf.so -Wl,-soname,libf.so"
    program = "echo 'int f(); int main(){f();}' > a.c && gcc a.c own/libf.so -o bin/a"
    app = with_toolchain(site, "app", CORE, library, program, modextrapaths={"LD_LIBRARY_PATH": "own"})
    assert "libf.so" in eb(app, "--strict-rpath-sanity-check", status=45).output
    eb(app, "--strict-rpath-sanity-check", "--filter-rpath-sanity-libs=libf.so")


def test_an_option_of_eb_alone_sends_it_only_the_packages_that_it_concerns(site):
    site.script("CUDA")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(site.root), "EASYBUILD_CUDA_SANITY_CHECK_ERROR_ON_FAILED_CHECKS": "1"}
    site.build("CUDA-1.0.eb", env=env)
    refused = site.build(site.script("app", needs=["CUDA"]), env=env, status=2)
    assert "app/1.0: no support for --cuda-sanity-check-error-on-failed-checks" in refused.stderr


def test_banned_and_required_libraries(eb, site):
    one = site.script("one", f"{PROGRAM} -Wl,--no-as-needed -lm")
    eb(one, "--banned-linked-shared-libs=m", status=45)
    eb(one, "--required-linked-shared-libs=libz", status=45)
    eb(one, "--required-linked-shared-libs=libm", "--banned-linked-shared-libs=z")


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_a_compiler_opens_the_users_own_modules(eb, site, syntax):
    site.script("GCCcore", moduleclass="compiler", modextravars={"MARK": "core"})
    app = with_toolchain(site, "app", CORE, "echo $MARK > mark")
    words = ("--module-naming-scheme=HierarchicalMNS", f"--module-syntax={syntax}", "--subdir-user-modules=my/mods")
    for name in ("GCCcore-1.0.eb", app):
        eb(name, *words, "--envvars-user-modules=HOME,PROJECT,UNSET")
    assert (site.installed("app", "1.0-GCCcore-1.0") / "mark").read_text() == "core\n"
    own = site.root / "project/my/mods/all/Compiler/GCCcore/1.0"
    own.mkdir(parents=True)
    env = {"MODULEPATH": f"{site.prefix}/modules/all/Core", "HOME": str(eb.home), "PROJECT": f"{site.root}/project"}
    load = f'eval "$({LMOD} sh load GCCcore/1.0 app/1.0)"; echo $MODULEPATH'
    found = subprocess.check_output(["sh", "-c", load], env=env, text=True).strip().split(":")
    assert found == [str(own), f"{site.prefix}/modules/all/Compiler/GCCcore/1.0", env["MODULEPATH"]]


def test_cmake_is_told_of_the_sysroot(site):
    one = site.recipe("one", easyblock="CMakeMake", files={"CMakeLists.txt": ""})
    assert f"-DCMAKE_SYSROOT={site.root} -DCMAKE_C_COMPILER=" in site.build(one, "-n", f"--sysroot={site.root}").stdout


def test_the_users_own_modules_are_not_divided_by_class(eb, site):
    core = site.script("GCCcore", moduleclass="compiler")
    eb(core, "--module-naming-scheme=CategorizedHMNS", "--subdir-user-modules=mine")
    text = (site.prefix / "modules/all/Core/compiler/GCCcore/1.0.lua").read_text()
    assert set(re.findall(r'Compiler/GCCcore/1.0([^"]*)"', "".join(re.findall(".*HOME.*", text)))) == {""}


def test_a_stand_in_outside_the_sysroot_is_refused(site):
    site.script("Perl")
    app = site.script("app", needs=["Perl"])
    assert "not below --sysroot" in site.build(app, "--use-host=Perl", f"--sysroot={site.root}", status=2).stderr
    site.build(app, "--use-host=Perl", "--sysroot=/")
    assert "not below --sysroot" in site.build(app, f"--sysroot={site.root}", status=2).stderr
