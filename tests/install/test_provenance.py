"""The link audit is lenient with the programs that came ready-made, and with no others."""

import json
import subprocess

import pytest

MAIN = "int f(void); int main(void) { return f(); }"
# A program that needs a library which is gone afterwards.
COMPILE = (
    "echo 'int f(void) {{ return 0; }}' | gcc -x c - -shared -o $TMPDIR/lib{0}.so"
    " && echo '{1}' | gcc -x c - -L$TMPDIR -l{0} {2} -o {0}"
)


def compile_command(name, flags=""):
    return COMPILE.format(name, MAIN.replace("f()", f"f() + {len(name)}"), flags)


@pytest.fixture(params=["", "-Wl,--build-id=none"], ids=["with-build-id", "without"])
def vendor(request, tmp_path):
    subprocess.run(f"TMPDIR=.; {compile_command('vendor', request.param)}", shell=True, cwd=tmp_path, check=True)
    return (tmp_path / "vendor").read_bytes()


def bundle(site, vendor, *commands):
    site.tarball("data", {"vendor": vendor})
    part = {"easyblock": "Tarball", "sources": ["data-1.0.tar.gz"], "start_dir": "data-1.0", "install_type": "merge"}
    return site.script("a", *commands, components=[("data", "1.0", part)])


def test_a_compiled_program_beside_a_prebuilt_one_is_audited_also_when_resumed(site, vendor):
    recipe = bundle(site, vendor, compile_command("own"))
    for words in ([], ["--resume"]):
        site.build(recipe, *words, status=1)
        log = site.log("a")
        assert "link audit: error: libown.so" in log
        assert "link audit: warning: libvendor.so" in log


def test_a_prebuilt_program_stays_so_when_it_is_moved_and_stripped(site, vendor):
    site.build(bundle(site, vendor, "mv vendor moved && strip moved", "echo 'int main(void) {}' | gcc -x c - -o own"))
    manifest = json.loads((site.installed("a") / "easybuild/stoker-manifest.json").read_text())
    assert (manifest.get("prebuilt", False), manifest["prebuilt_files"]) == (False, ["moved"])
    site.build("a-1.0.eb", "--sanity-check-only")
    assert "link audit: warning: libvendor.so" in site.log("a")


@pytest.mark.parametrize(
    ("command", "flags"),
    [("make", "-L. -lown"), ("sh install.sh", "-L. -lown -Wl,-rpath,$PWD"), ("sh install.sh", "$PWD/libown.so")],
)
def test_what_an_installer_compiles_is_audited(site, command, flags):
    script = f"gcc -shared own.c -o libown.so && gcc main.c {flags} -o $TARGET/own"
    sources = {"own.c": "int f(void) { return 0; }", "main.c": MAIN}
    files = sources | {"install.sh": script, "Makefile": "all:\n\tsh install.sh\n"}
    install = f"TARGET=%(installdir)s {command}"
    site.build(site.script("a", easyblock="Binary", files=files, extract_sources=True, install_cmd=install), status=1)
    assert "link audit: error: " in site.log("a")


def test_what_a_prebuilt_package_compiles_itself_is_audited(site, vendor):
    tarball = {"easyblock": "Tarball", "files": {"vendor": vendor}}
    site.build(site.script("a", "cp vendor copy", **tarball))
    site.build(
        site.script("b", f"cd %(builddir)s && {compile_command('own')}", "cp %(builddir)s/own .", **tarball), status=1
    )
    assert "link audit: error: libown.so" in site.log("b")
    assert "link audit: warning: libvendor.so" in site.log("b")


def test_what_a_script_links_is_audited_though_its_step_installs_prebuilt_files(site, vendor):
    files = {"vendor": vendor, "install.sh": f"cp vendor $TARGET && cd $TARGET && {compile_command('own')}"}
    install = "TARGET=%(installdir)s sh install.sh"
    site.build(site.script("a", easyblock="Binary", files=files, extract_sources=True, install_cmd=install), status=1)
    assert "link audit: error: libown.so" in site.log("a")
    assert "link audit: warning: libvendor.so" in site.log("a")
