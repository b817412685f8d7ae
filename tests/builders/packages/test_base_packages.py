"""The packages that every stack stands on: GCC, binutils, OpenSSL, CMake, Java, Rust and some smaller ones."""

import shutil
import subprocess
from pathlib import Path

import pytest

from stoker.actions import CORES, Link, Probe, Require, SetEnv, Substitute
from stoker.builders.context import Loaded
from stoker.builders.host import openssl as host_openssl
from stoker.errors import StokerError
from stoker.lifecycle.registry import support_for
from stoker.modules.model import SetVariable
from stoker.modules.parse import read_module_file
from stoker.settings import settings_under
from tests.builders.dry import recipe_of, trace

GCC_SOURCES = [f"{name}-1.tar.gz" for name in ("gcc", "gmp", "mpfr", "mpc", "isl", "newlib", "nvptx-tools")]


def options(done):
    return set(done.commands("configure")[-1].split())


def expected(done):
    return {group[0] for action in done.actions(Require) for group in (*action.files, *action.dirs)}


def links(done):
    return {str(action.path): action.to for action in done.actions(Link)}


@pytest.mark.parametrize(("version", "gold"), [("2.37", True), ("2.42", True), ("2.45", False)])
def test_binutils_has_gold_while_its_sources_do(version, gold):
    done = trace("EB_binutils", version=version)
    assert ("--enable-gold" in options(done)) == ("bin/ld.gold" in expected(done)) == gold
    assert ("--without-zstd" in options(done)) == (version > "2.40")


def test_binutils_puts_only_two_of_libibertys_headers_on_the_search_path():
    assert set(links(trace("EB_binutils")).values()) == {"libiberty/demangle.h", "libiberty/libiberty.h"}


def test_binutils_links_a_build_dependency_statically():
    static = trace("EB_binutils", version="2.42", builddependencies=[("zlib", "1")])
    assert "/zlib/lib/libz.a" in static.actions(Substitute)[0].replacements[0][1]
    shared = trace("EB_binutils", version="2.42", dependencies=[("zlib", "1")])
    assert "--with-system-zlib" in options(shared) and not shared.actions(Substitute)


def test_binutils_links_zlib_statically_in_deeper_folders_too(site):
    site.script("zlib", "mkdir lib && touch lib/libz.a")
    files = {
        "configure": "#!/bin/sh\ngrep /libz.a gprofng/src/Makefile.in\n",
        "gprofng/src/Makefile.in": "ZLIB = -lz\n",
    }
    parameters = {"builddependencies": [("zlib", "1.0")], "skipsteps": ["build", "install", "sanitycheck"]}
    site.build(site.recipe("binutils", easyblock=None, files=files, **parameters))


def test_the_new_linker_searches_the_systems_folders_and_none_of_the_stack():
    def answer(action):
        asks = isinstance(action, Probe) and "print-search-dirs" in action.command
        return "/prefix/software/GCCcore/1/lib64\n/usr/lib64\n/usr/lib64" if asks else None

    (values,) = (
        action.values for action in trace("EB_binutils", given={"answer": answer}).actions(SetEnv, "configure")
    )
    assert values["LIB_PATH"] == "/usr/lib64"
    assert values["LIBS"].endswith("-Wl,-rpath='/usr/lib64'")


@pytest.mark.parametrize(
    ("version", "linker"), [("11.2.0", "--enable-gold=default"), ("11.3.0", "--enable-ld=default")]
)
def test_gcc_bootstraps_with_the_linker_of_its_time(version, linker):
    done = trace("EB_GCC", version=version, sources=GCC_SOURCES[:4], languages=["c", "c++"])
    assert {linker, "--enable-languages=c,c++", "--enable-bootstrap", "--with-local-prefix=/install"} <= options(done)
    assert done.commands("build") == ["make bootstrap"]
    assert links(done)["/build/gcc-1/mpfr"] == "/build/mpfr"
    assert "bin/g++" in expected(done) and "bin/gfortran" not in expected(done)


def test_gcc_without_bootstrap_or_profiled():
    plain = trace("EB_GCC", version="13.3.0", configopts="--disable-bootstrap")
    assert "--enable-bootstrap" not in options(plain) and plain.commands("build") == ["make"]
    assert trace("EB_GCC", version="13.3.0", profiled=True).commands("build") == ["make profiledbootstrap"]


def test_gcc_for_any_cpu_has_libraries_for_any_cpu():
    done = trace("EB_GCC", version="13.3.0", sources=GCC_SOURCES, withisl=True, given={"optarch": "GENERIC"})
    gmp, isl, _ = (command for command in done.commands("configure") if "configure" in command)
    assert "--enable-fat" in gmp and "--without-gcc-arch" in isl


def test_gcc_is_tried_with_the_assembler_that_it_was_configured_with(tmp_path):
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/as").write_text(f'#!/bin/sh\ntouch used\nexec {shutil.which("as")} "$@"\n')
    (tmp_path / "bin/as").chmod(0o755)
    binutils = Loaded("binutils", "2.45", tmp_path, "binutils/2.45", build_only=True)
    done = trace("EB_GCC", languages=["c"], withlto=False, given={"also_loaded": [binutils]})
    (command,) = done.commands("sanity")
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True)
    assert (tmp_path / "used").exists()


@pytest.mark.parametrize("easyblock", ["EB_GCC", "EB_OpenMPI"])
def test_a_checks_program_finds_its_libraries_where_modules_leave_out_their_path(easyblock):
    command = trace(easyblock, version="5.0.3").commands("sanity")[-1]
    setting = command.rpartition("&&")[2].split()[0]
    shown = subprocess.check_output(["bash", "-c", f"{setting} printenv LD_LIBRARY_PATH"], env={"LIBRARY_PATH": "/a"})
    assert shown == b"/a\n"


def test_gcc_names_the_sources_that_it_lacks():
    with pytest.raises(StokerError, match="withnvptx needs the sources of nvptx-tools and newlib"):
        trace("EB_GCC", sources=GCC_SOURCES[:5], withnvptx=True)


def test_gcc_builds_its_parts_in_order(site):
    """Each package is a script that notes how it was configured, and whether newlib lay in its tree."""
    if not shutil.which("make"):
        pytest.skip("needs make")
    configure = f"""#!/bin/bash
tree=$(realpath "$(dirname "$0")")
echo "${{tree##*/}} $(ls "$tree" | grep -xE 'gmp|newlib' | xargs) $* $CPPFLAGS" >> {site.root}/calls
prefix=$(grep -oP '(?<=--prefix=)\\S+' <<< "$*")
printf 'all bootstrap:\\ninstall:\\n\\tinstall -D %s %s\\n' "$tree/gcc" "$prefix/bin/gcc" > Makefile
printf '\\tinstall -D /dev/null %s\\n' "$prefix/include/own.h" >> Makefile
"""
    files = {"configure": configure, "gcc": "#!/bin/sh\necho some-linux-gnu\n", "newlib/file": ""}
    names = [source.removesuffix("-1.tar.gz") for source in GCC_SOURCES]
    checksums = [site.tarball(name, files if name == "newlib" else dict([*files.items()][:2]), "1") for name in names]
    checks = {"sanity_check_paths": {"files": ["bin/cc"], "dirs": []}, "sanity_check_commands": ["cc"]}
    parameters = {"sources": GCC_SOURCES, "checksums": checksums, "withisl": True, "withnvptx": True, **checks}
    site.build(site.recipe("GCCcore", easyblock="EB_GCC", version="13.3.0", **parameters))
    calls = (site.root / "calls").read_text().splitlines()
    trees = [call.partition("--")[0].split() for call in calls]
    assert trees == [["gmp-1"], ["isl-1"], ["gcc-1", "gmp"], ["nvptx-tools-1"], ["gcc-1", "gmp", "newlib"]]
    assert "--enable-offload-targets=nvptx-none" in calls[2]
    assert "--enable-as-accelerator-for=some-linux-gnu" in calls[4]
    assert "/libraries/include" in calls[2] and "/libraries/" not in calls[4]  # it would find ISL, and fail to link it
    assert "CPATH" not in site.module_file("GCCcore", "13.3.0").read_text()


@pytest.mark.parametrize(
    ("easyblock", "parameters", "reason"),
    [
        ("EB_GCC", {"withamdgcn": True}, "withamdgcn"),
        ("EB_libxml2", {"dependencies": [("Python", "3.12")]}, "Python bindings"),
    ],
)
def test_what_is_left_to_eb(easyblock, parameters, reason, tmp_path):
    assert reason in support_for(recipe_of(easyblock, **parameters), None, settings_under(tmp_path)).reason


def test_cmake_keeps_the_scripts_options_apart_from_its_own():
    needs = [("zlib", "1"), ("cURL", "8"), ("ncurses", "6")]
    done = trace("EB_CMake", version="3.29.3", dependencies=needs, configopts="--no-system-curl -- -DA=1")
    assert done.commands("configure") == [
        f"./configure --prefix=/install --no-system-curl --parallel={CORES} -- -DA=1 -DCMAKE_USE_OPENSSL=ON"
        " -DCMAKE_USE_SYSTEM_ZLIB=ON"
    ]
    assert links(done)["/install/bin/cmake3"] == "cmake"


def test_python_patches_ctypes_only_where_modules_leave_out_the_library_path(site):
    files = {"configure": "#!/bin/sh\ngrep LD_LIBRARY_PATH util.py\n", "util.py": "LD_LIBRARY_PATH\n"}
    parameters = {"patch_ctypes_ld_library_path": "ctypes.patch", "skipsteps": ["build", "install", "sanitycheck"]}
    recipe = site.recipe("Python", version="3.13.5", easyblock=None, files=files, **parameters)
    filtered = (recipe, "--filter-env-vars=LD_LIBRARY_PATH")
    site.build(recipe)
    assert "there is no patch ctypes.patch" in site.build(*filtered, "--rebuild", status=1).output
    (site.recipes / "ctypes.patch").write_text("--- a/util.py\n+++ b/util.py\n@@ -1 +1 @@\n-LD_LIBRARY_PATH\n+other\n")
    assert "failed in configure" in site.build(*filtered, "--rebuild", status=1).output


def test_db_is_configured_in_its_own_folder():
    done = trace("EB_DB")
    assert done.commands()[0] == "../dist/./configure --prefix=/install"
    assert set(done.folders()) == {"/build/demo-1.0/build_unix"}


def test_libxml2():
    done = trace("EB_libxml2", version="2.12.7", dependencies=[("zlib", "1"), ("XZ", "5")])
    assert {"--with-zlib=/zlib", "--with-lzma=/XZ", "--without-python", "--enable-static"} <= options(done)
    assert done.commands("test") == ["make check"]


def test_rust():
    done = trace("EB_Rust", channel="nightly")
    assert {"--enable-extended", "--set=rust.channel=nightly", "--set=llvm.ninja=false"} <= options(done)
    assert done.commands("build") + done.commands("install") == [f"./x.py {x} -j {CORES}" for x in ("build", "install")]
    assert done.build.context.spec.support.network == ("x.py",)
    assert [run.command.split()[1] for run in done.runs() if run.network] == ["build", "install"]
    assert "--set=llvm.ninja=false" not in options(trace("EB_Rust", builddependencies=[("Ninja", "1")]))


def test_cryptography_is_linked_with_threads_and_its_compiled_part_is_tried():
    done = trace("EB_cryptography", dependencies=[("Python", "3.9.6")])
    assert {"CFLAGS": "-pthread"} in [action.values for action in done.actions(SetEnv, "prepare")]
    assert "hazmat.bindings" in done.commands("sanity")[-1]


def test_openssl_trusts_the_systems_certificates():
    def answer(action):
        return 'OPENSSLDIR: "/etc/pki/tls"' if isinstance(action, Probe) and "version -d" in action.command else None

    done = trace("EB_OpenSSL", version="3.5.7", given={"answer": answer})
    assert done.commands("configure") == ["./config --prefix=/install threads shared"]
    assert links(done)["/install/ssl/certs"] == "/etc/pki/tls/certs"
    assert "lib/engines-3" in expected(done)


@pytest.fixture
def red_hat(tmp_path, monkeypatch):
    """A system with OpenSSL 1.0.2k, and 1.1.1k beside it."""
    for suffix, folder, version, ending in (("", "", "1.0.2k-fips", "10"), ("11", "openssl11/", "1.1.1k", "1.1")):
        files = dict.fromkeys([f"bin/openssl{suffix}", f"lib64/libssl.so.{ending}", f"lib64/libcrypto.so.{ending}"], "")
        files[f"include/{folder}openssl/opensslv.h"] = f'#  define OPENSSL_VERSION_TEXT  "OpenSSL {version}  2021"\n'
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    monkeypatch.setattr(host_openssl, "SYSTEM", tmp_path)
    return tmp_path


def wrapper(version, **parameters):
    component = ("OpenSSL", "9.9", {"easyblock": "EB_OpenSSL", "sources": ["openssl-9.9.tar.gz"]})
    return {"name": "OpenSSL", "version": version, "sources": [], "components": [component], **parameters}


@pytest.mark.parametrize(
    ("version", "parameters", "program"),
    [
        ("1.0", {}, "openssl"),
        ("1.1", {"minimum_openssl_version": "1.1.1"}, "openssl11"),
        ("1.1", {"minimum_openssl_version": "1.1.1w"}, None),
        ("1.1", {"wrap_system_openssl": False}, None),
        ("3", {}, None),
    ],
)
def test_openssl_is_built_only_if_the_system_has_none_that_fits(red_hat, version, parameters, program):
    done = trace("EB_OpenSSL_wrapper", **wrapper(version, **parameters))
    assert links(done).get("/install/bin/openssl") == (program and f"{red_hat}/bin/{program}")
    assert bool(done.commands("configure")) == bool(done.build.context.files) == (program is None)


def test_a_program_links_with_the_wrapped_openssl(site):
    if not (host_openssl.find_openssl("3", "3") and shutil.which("pkg-config") and shutil.which("cc")):
        pytest.skip("needs OpenSSL 3 with its headers, pkg-config and cc")
    site.recipe(easyblock="EB_OpenSSL_wrapper", **wrapper("3"))
    program = "#include <openssl/ssl.h>\nint main(void) { return !SSL_CTX_new(TLS_method()); }\n"
    commands = {"cmds_map": [(".*", "pkg-config --cflags --libs openssl && cc a.c $(pkg-config --libs openssl)")]}
    checks = {"sanity_check_paths": {"files": ["bin/a.out"], "dirs": []}, "sanity_check_commands": ["a.out"]}
    parameters = {"dependencies": [("OpenSSL", "3")], "files_to_copy": [(["a.out"], "bin")], **commands, **checks}
    site.build(site.recipe("user", easyblock="CmdCp", files={"a.c": program}, **parameters))
    assert (site.installed("OpenSSL", "3") / "lib/libssl.so").resolve().is_relative_to("/usr")
    assert "-lssl -lcrypto" in site.log("user")


@pytest.mark.slow
def test_java_from_an_archive_of_the_hosts(site):
    jlink = Path(shutil.which("javac") or "none").resolve().with_name("jlink")
    if not (jlink.exists() and (jlink.parent.parent / "jmods").exists()):
        pytest.skip("needs a JDK with jlink")
    subprocess.run([jlink, "--add-modules", "jdk.compiler", "--output", site.root / "jdk-1.0+7"], check=True)
    subprocess.run(["tar", "cf", site.sources / "jdk.tar", "-C", site.root, "jdk-1.0+7"], check=True)
    site.build(site.recipe("Java", easyblock=None, sources=["jdk.tar"]))
    module = read_module_file(site.module_file("Java"), "Java/1.0")
    assert SetVariable("JAVA_HOME", str(site.installed("Java"))) in module.changes
    (site.root / "A.java").write_text("class A { public static void main(String[] a) { System.out.print(6 * 7); } }")
    done = site.stoker("run", "Java/1.0", "--", "sh", "-c", '"$JAVA_HOME/bin/java" A.java', cwd=site.root)
    assert done.stdout == "42"
