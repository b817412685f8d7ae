"""An ICU with lib but no lib64, and a build that looks in lib64 and then on the host, through `stoker build`."""

import shutil

import pytest

from tests.store.fixtures import compile_c, output_of

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
ICU = "int icu_version(void) { return %d; }"
APP = '#include <stdio.h>\nint icu_version(void);\nint main(void) { printf("%d", icu_version()); }'


@pytest.fixture
def host(site):
    """The dependency is version 71; the host, whose folder the linker searches last, has 72."""
    folder = compile_c(site.root / "usr/lib/libicuuc.so.72", ICU % 72).parent
    (folder / "libicuuc.so").symlink_to("libicuuc.so.72")
    install = (
        "mkdir %(installdir)s/lib && cd %(installdir)s/lib && ln -s libicuuc.so.71 libicuuc.so && "
        "cc -shared -fPIC -Wl,-soname,libicuuc.so.71 -o libicuuc.so.71 %(start_dir)s/icu.c"
    )
    checks = {"files": ["lib/libicuuc.so"], "dirs": []}
    site.recipe("ICU", easyblock="CmdCp", files={"icu.c": ICU % 71}, cmds_map=[(".*", "true")], files_to_copy=[],
                postinstallcmds=[install], sanity_check_paths=checks)  # fmt: skip
    return folder


def app(site, *library_folders):
    options = " ".join(f"-L{folder} -Wl,-rpath,{folder}" for folder in library_folders)
    return site.recipe(
        "app",
        easyblock="CmdCp",
        files={"app.c": APP},
        needs=["ICU"],
        cmds_map=[(".*", f"cc app.c -o app {options} -licuuc")],
        files_to_copy=[(["app"], "bin")],
        sanity_check_paths={"files": ["bin/app"], "dirs": []},
    )


def test_the_leak_is_prevented(site, host):
    site.build(app(site, "$EBROOTICU/lib64", host))
    assert output_of(site.installed("app") / "bin/app") == "71"


def test_a_forced_leak_is_caught(site, host):
    done = site.build(app(site, host), status=1)
    assert f"libicuuc.so.72 resolves to the host's {host}/libicuuc.so.72, although the dependency ICU" in done.output
    assert not site.module_file("app").exists()
    assert not site.installed("app").exists()
