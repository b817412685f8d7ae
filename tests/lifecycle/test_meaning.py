"""Real builds of recipes whose meaning was learnt from EasyBuild 5.4.1."""

import pytest

from stoker.recipe.language import constants
from stoker.recipe.reading.reader import read_recipe

NEW = b"#!/usr/bin/env python\n"
FIXED = {
    "options": (b"#!/opt/old/python3.9 -E\r\nx\n", NEW + b"x\n"),
    "none": (b"x\n", NEW + b"x\n"),
    "marked": (b"\xef\xbb\xbf#! /usr/bin/env python3\nx\n", NEW + b"x\n"),
    "latin": (b"#!/x/python\n# caf\xe9\n", NEW + b"# caf\xe9\n"),
}
LEFT = {
    "shell": b"#!/bin/sh\n#!/usr/bin/python\n",
    "perl": b"#!/home/python-team/bin/perl\n",
    "archive": b"#!/x/python\n" + b"x" * 100_000 + b"PK\0",
    "table": bytes(range(1, 256)),
    "wide": b"\xff\xfeabcd",
    "signals": bytes(range(1, 128)),
}


def test_shebangs_are_fixed_in_the_installs_own_scripts_alone(site):
    old = "#!/usr/bin/python3\n"
    site.build(site.script("base", f"printf '{old}' | tee soft > folder"))
    files = {f"bin/{name}": before for name, (before, _) in FIXED.items()} | {f"bin/{n}": t for n, t in LEFT.items()}
    links = "ln -s $EBROOTBASE/soft ../real . && ln ../kept hard && ln -s $EBROOTBASE ../linked"
    recipe = site.recipe(
        "toy",
        easyblock="Tarball",
        files={**files, "real": old, "kept": old},
        needs=["base"],
        postinstallcmds=[f"cd %(installdir)s/bin && {links}"],
        fix_python_shebang_for=["bin/*", "linked/*"],
        sanity_check_paths={"files": ["real"], "dirs": []},
    )
    site.build(recipe)
    folder = site.installed("toy") / "bin"
    expected = {name: after for name, (_, after) in FIXED.items()} | LEFT | {"real": NEW, "hard": NEW}
    assert {name: (folder / name).read_bytes() for name in expected} == expected
    assert (folder / "../kept").read_text() == old
    assert (folder / "real").is_symlink()
    assert (folder / "options").stat().st_mode & 0o100
    assert {(site.installed("base") / name).read_text() for name in ("soft", "folder")} == {old}


def test_sanity_commands_run_in_order_and_as_often_as_written(site):
    program = '#!/bin/sh\necho "$1" >> seen\n'
    commands = ["note a", "note b", "note a", 'test "$(xargs < seen)" = "a b a"']
    paths = {"files": ["bin/note"], "dirs": []}
    files = {"bin/note": program, "README": ""}
    site.build(
        site.recipe("toy", easyblock="Tarball", files=files, sanity_check_commands=commands, sanity_check_paths=paths)
    )


def test_an_extension_patches_the_install_and_has_its_say(site):
    site.tarball("part", {"file": "old\n", "README": ""})
    (site.recipes / "after.patch").write_text("--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n")
    options = {"modulename": False, "postinstallpatches": ["after.patch"], "postinstallmsgs": ["read the licence"]}
    paths = {"files": ["file"], "dirs": []}
    extensions = [("part", "1.0", options)]
    done = site.build(site.recipe("toy", exts_defaultclass="Tarball", exts_list=extensions, sanity_check_paths=paths))
    assert (site.installed("toy") / "file").read_text() == "new\n"
    assert "read the licence" in done.output


@pytest.mark.parametrize(
    ("name", "short"),
    [("Red Hat Enterprise Linux", "RHEL"), ("SUSE Linux Enterprise Server", "SLES"), ("Rocky Linux", "Rocky Linux")],
)
def test_systems_have_easybuilds_names(site, monkeypatch, name, short):
    monkeypatch.setattr(constants, "_os_release", lambda: {"NAME": name, "VERSION": "9.4 (Plow)"})
    recipe = read_recipe(site.recipes / site.recipe("toy", "usage = OS_NAME + ', ' + OS_VERSION"))
    assert recipe.package.parameters["usage"] == f"{short}, 9.4 (Plow)"


def test_extensions_are_built_with_the_footer(site):
    site.script("base")
    site.tarball("part", {"file": "", "README": ""})
    options = {"modulename": False, "postinstallcmds": ["echo $MODE > %(installdir)s/file"]}
    recipe = site.recipe(
        "toy",
        needs=["base"],
        exts_defaultclass="Tarball",
        exts_list=[("part", "1.0", options)],
        modluafooter='if isloaded("base") then setenv("MODE", "fast") end',
        sanity_check_paths={"files": ["file"], "dirs": []},
    )
    site.build(recipe)
    assert (site.installed("toy") / "file").read_text() == "fast\n"
