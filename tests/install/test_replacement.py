"""A rebuild loses nothing that people added or changed, breaks no dependent, and opens no restricted install."""

import grp
import json
import os
import stat
import struct
import time
from contextlib import nullcontext
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stoker.install.job import InstallJob
from stoker.install.replacement import Replacement, ReplacementRefusedError
from stoker.install.restriction import with_its_group
from stoker.modules.model import AddPath
from stoker.store import layout
from stoker.store.commit.module_text import with_edits
from stoker.store.commit.transaction import Transaction
from stoker.store.inventory import differences
from stoker.store.prefix import Store
from stoker.store.recording import make_manifest
from stoker.system.files import remove_tree
from tests.helpers import Site, wait_until
from tests.store.fixtures import (
    call,
    compile_c,
    install,
    install_as_easybuild,
    module_of,
    need,
    spec_of,
    store_at,
    write_files,
)

EDIT = 'setenv("LICENCE_SERVER", "27000@lic")\n'
USES_F = "int f(void); int main(void) { return f(); }"


@pytest.fixture
def store(tmp_path):
    return store_at(tmp_path / "prefix")


@pytest.fixture(params=[True, False], ids=["staged", "in place"])
def rebuild(request, store):
    """Replace lib/1 by these files, or by what a function puts into a folder. Gives the warnings."""

    def run(content, *, asked=False, replaced_too=(), fields=None, **parameters):
        spec = spec_of("lib/1", "two")
        spec.recipe.package.parameters.update(parameters)
        job = InstallJob(spec, replace(store.settings, rebuild=asked), (), "", replaced_too=replaced_too)
        job = with_its_group(job, store)
        own = Store(job.settings)
        transaction, module = Transaction(own, "lib/1", request.param), module_of(own, spec, **(fields or {}))
        try:
            folder = transaction.begin()
            content(folder) if callable(content) else write_files(folder, content)
            manifest = make_manifest(spec, module, folder, job.settings, seconds=1)
            return Replacement(job, own, transaction).commit(manifest, module, None)
        finally:
            transaction.roll_back()

    return run


def first(store, files):
    install(store, "lib/1", fill=lambda root: write_files(root, files))
    return store.install_dir("lib/1")


def put_aside(store):
    [folder] = store.settings.software_dir.glob("lib/.*.stoker-saved-*")
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_added_and_changed_files_are_carried_over_again_and_again(store, rebuild):
    root = first(store, {"etc/site.conf": "default", "old/file": "", "tool": "1"})
    write_files(root, {"etc/site.conf": "ours", "keys/licence": "seats", "old/note": "x", "__pycache__/a.pyc": ""})
    (root / "keys/licence").chmod(0o600)
    (root / "keys").chmod(0o700)
    (root / "short").symlink_to("keys/licence")
    for edition in "23":
        assert rebuild({"etc/site.conf": "default", "tool": edition}) == []
        assert [(root / name).read_text() for name in ("etc/site.conf", "short", "tool")] == ["ours", "seats", edition]
        assert (mode_of(root / "keys"), mode_of(root / "keys/licence")) == (0o700, 0o600)
    assert {difference.path: difference.change for difference in differences(root)} == {
        "etc/site.conf": "changed",
        **dict.fromkeys(("keys", "keys/licence", "old", "old/note", "short"), "added"),
    }


def linked_elsewhere(root):
    (root / "etc").symlink_to(root.parent.parent)


@pytest.mark.parametrize(
    "new", [{"etc/site.conf": "new default"}, {"other": ""}, {"etc/site.conf/a": ""}, {"etc": ""}, linked_elsewhere]
)
def test_a_change_without_a_place_stops_the_rebuild_unless_that_was_asked_for(store, rebuild, new):
    root = first(store, {"etc/site.conf": "default"})
    write_files(root, {"etc/site.conf": "ours"})
    with pytest.raises(ReplacementRefusedError, match=r"changed by hand in etc/site\.conf"):
        rebuild(new)
    assert (store.installed("lib/1").key, (root / "etc/site.conf").read_text()) == ("one", "ours")
    [warning] = rebuild(new, asked=True)
    assert "etc/site.conf" in warning
    assert put_aside(store) == {"etc/site.conf": "ours"}
    assert differences(root) == []


def test_a_file_that_the_recipe_now_installs_too_becomes_the_builds(store, rebuild):
    write_files(first(store, {"tool": ""}), {"licence": "seats"})
    assert rebuild({"licence": "seats"}) == []
    assert differences(store.install_dir("lib/1")) == []


def test_module_edits_are_carried_over_until_a_fresh_install_is_asked_for(store, rebuild):
    first(store, {"tool": ""})
    file = store.module_file("lib/1")
    file.write_text(file.read_text() + EDIT)
    for _ in range(2):
        assert rebuild({"tool": ""}) == []
        assert [change.value for change in store.module("lib/1").changes[-2:]] == ["two", "27000@lic"]
    rebuild({"tool": ""}, asked=True)
    assert EDIT not in file.read_text()
    assert put_aside(store)["earlier-module-file"].endswith(EDIT)


@pytest.mark.parametrize("fails", [False, True])
def test_a_module_edit_made_during_the_rebuild_stays(store, rebuild, fails):
    root = first(store, {"tool": ""})
    file = store.module_file("lib/1")

    def build(folder):
        file.write_text(file.read_text() + EDIT)
        (folder / ("absent/tool" if fails else "tool")).touch()

    with pytest.raises(FileNotFoundError) if fails else nullcontext():
        rebuild(build)
    assert file.read_text().endswith(EDIT)
    assert store.module("lib/1").root == str(root)
    assert "stoker-old" not in file.read_text()


def test_a_build_handed_to_easybuild_stays_ours_when_its_module_is_edited(store):
    root = first(store, {"easybuild/easybuild-lib-1-first.log": ""})
    file = store.module_file("lib/1")
    (root / layout.MODULE_COPY).write_text(text := file.read_text() + "-- Built with EasyBuild version 5.4.1\n")
    file.write_text(text + EDIT)
    assert store.installed("lib/1").key == "one"
    (later := root / "easybuild/easybuild-lib-1-later.log").touch()
    os.utime(later, (time.time() + 1,) * 2)
    assert store.installed("lib/1").key is None


def test_an_edit_of_a_line_that_the_rebuild_changes_stops_it(store, rebuild):
    first(store, {"tool": ""})
    file = store.module_file("lib/1")
    file.write_text(edited := file.read_text().replace('"one"', '"ours"'))
    with pytest.raises(ReplacementRefusedError, match="its module file"):
        rebuild({"tool": ""})
    assert file.read_text() == edited


texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"d\n"]), max_size=6).map(b"".join)


@given(texts, texts)
def test_merging_with_an_unchanged_side_gives_the_other(original, changed):
    assert with_edits(original, changed, original) == changed
    assert with_edits(original, original, changed) == changed
    assert with_edits(original, changed, changed) == changed


def test_of_easybuilds_install_only_what_was_touched_later_is_put_aside(store, rebuild):
    install_as_easybuild(store, "lib/1")
    root, log = store.install_dir("lib/1"), store.install_dir("lib/1") / "easybuild/easybuild-lib-1-20260101.log"
    log.touch()
    os.utime(log.parent)
    licence = root / "licence"
    wait_until(lambda: licence.write_text("seats") and licence.stat().st_ctime_ns > log.stat().st_mtime_ns)
    os.utime(licence, (0, 0))  # as `cp -p` leaves it
    rebuild({"tool": ""}, asked=True)
    assert put_aside(store) == {"licence": "seats"}


def test_a_folder_and_a_module_of_unknown_origin_are_put_aside_whole(store, rebuild):
    write_files(store.install_dir("lib/1"), {"bin/own": "by hand"})
    write_files(store.place("lib/1").module_folder, {"1.lua": EDIT})
    rebuild({"tool": ""})
    assert put_aside(store) == {"bin/own": "by hand", "earlier-module-file": EDIT}


def test_a_recipe_can_ask_for_the_earlier_install_to_be_kept(store, rebuild):
    first(store, {"bin/tool": "old"})
    rebuild({"bin/tool": "new"}, cleanupoldinstall=False)
    assert put_aside(store)["bin/tool"] == "old"


def test_the_recipes_group_shuts_the_install(store, rebuild):
    rebuild({"tool": ""}, group=(grp.getgrgid(os.getegid()).gr_name, "ask for a licence"))
    assert mode_of(store.install_dir("lib/1")) == 0o750


def library(name, source="int f(void) { return 0; }"):
    return lambda root: (compile_c(root / "lib" / name, source), (root / "lib64").symlink_to("lib"))


@pytest.fixture(params=["rpath", "library path"])
def app(request, store):
    """app/1 links to lib/1, which it loads through middle/1. Gives the fields of lib's module."""
    root = store.install_dir("lib/1")
    by_rpath = request.param == "rpath"
    fields = {} if by_rpath else {"changes": (AddPath("LD_LIBRARY_PATH", f"{root}/lib"),)}
    install(store, "lib/1", fill=library("libf.so.1"), fields=fields)
    install(store, "middle/1", needs=["lib/1"])
    options = [root / "lib/libf.so.1", *([f"-Wl,-rpath,{root}/lib64"] if by_rpath else [])]
    install(store, "app/1", needs=["middle/1"], fill=lambda own: compile_c(own / "bin/app", USES_F, *options))
    return fields


def broken(capsys, store):
    """What `list` says, which must be what `verify` says."""
    listed, verified = (
        json.loads(call(capsys, command, "--json", "--prefix", store.settings.prefix)[1])["modules"]
        for command in ("list", "verify")
    )
    found = {row["module"]: row["problems"] for row in listed if row["state"] == "broken"}
    assert found == {row["module"]: row["problems"] for row in verified if row["state"] == "differs"}
    return found


@pytest.mark.parametrize(
    ("new", "loss"), [(library("libf.so.2"), "libf.so.1"), (library("libf.so.1", "int g;"), "the symbol f")]
)
def test_a_dependent_is_broken_only_when_asked_and_then_shown(store, rebuild, app, capsys, new, loss):
    with pytest.raises(ReplacementRefusedError, match=rf"would break app/1 \(its bin/app needs {loss}\)"):
        rebuild(new, fields=app)
    assert broken(capsys, store) == {}
    assert "app/1" in rebuild(new, asked=True, fields=app)[0]
    assert rebuild(new, fields=app) == []
    assert broken(capsys, store) == {"app/1": [f"its bin/app needs {loss}, which is gone"]}


def test_what_no_dependent_will_miss_may_go(store, rebuild, app, capsys):
    assert rebuild(library("libf.so.1", "int f(void) { return 0; } int g;"), fields=app) == []
    assert rebuild(library("libf.so.1"), fields=app) == []
    assert broken(capsys, store) == {}
    assert rebuild(library("libf.so.2"), replaced_too=("app/1",), fields=app) == []


@pytest.mark.parametrize("how", ["link", "script"])
def test_a_build_dependencys_file_that_is_still_used_stays(store, rebuild, capsys, how):
    tool = first(store, {"bin/tool": ""}) / "bin/tool"

    def fill(root):
        (root / "run").symlink_to(tool) if how == "link" else write_files(root, {"bin/run": f"#!{tool} -x\n"})

    install(store, "app/1", needs=[need("lib/1", build_only=True)], fill=fill)
    with pytest.raises(ReplacementRefusedError, match=f"run needs {tool}"):
        rebuild(lambda root: ((root / "bin").mkdir(), (root / "bin/tool").symlink_to(tool.with_name("gone"))))
    rebuild({"other": ""}, asked=True)
    assert list(broken(capsys, store)) == ["app/1"]


SITE_PACKAGES = "lib/python3.11/site-packages"
OPENS_PLUGIN = 'void *dlopen(const char *, int); int main(void) { return !dlopen("libplug.so", 1); }'


@pytest.mark.parametrize(
    ("lost", "code", "wanted"),
    [
        ("bin/tool", '#!/bin/sh\nLANG=C exec tool "$@"', "the program tool"),
        ("bin/tool", "#!/usr/bin/env tool", "the program tool"),
        ("bin/tool", 'subprocess.run(["tool", "-v"])', "the program tool"),
        (f"{SITE_PACKAGES}/pkg/part.py", "from pkg import (\n  kept,\n  part as p)", "the Python module pkg.part"),
        (f"{SITE_PACKAGES}/fast.cpython-311.so", "import os, fast", "the Python module fast"),
        ("python/single.py", "python3 -c 'import single'", "the Python module single"),
        ("lib/libplug.so", 'ctypes.CDLL("libplug.so")', "libplug.so"),
        ("lib/libplug.so", OPENS_PLUGIN, "libplug.so"),
        ("share/table.dat", 'cat "${EBROOTLIB}"/share/table.dat', "{root}/share/table.dat"),
    ],
)
@pytest.mark.thorough
def test_what_a_dependent_asks_for_as_it_runs_stays(store, rebuild, capsys, lost, code, wanted):
    kept = {f"{SITE_PACKAGES}/pkg/kept.py": ""}
    root = store.install_dir("lib/1")
    paths = [("PATH", "bin"), ("PYTHONPATH", SITE_PACKAGES), ("PYTHONPATH", "python")]
    fields = {"changes": tuple(AddPath(name, f"{root}/{folder}") for name, folder in paths)}
    install(store, "lib/1", fill=lambda root: write_files(root, {**kept, lost: ""}), fields=fields)
    rebuild = partial(rebuild, fields=fields)

    def fill(own):
        compile_c(own / "bin/app", code, "-ldl") if code == OPENS_PLUGIN else write_files(own, {"bin/app": code})

    install(store, "app/1", needs=["lib/1"], fill=fill)
    with pytest.raises(ReplacementRefusedError, match="would break app/1"):
        rebuild(kept)
    rebuild(kept, asked=True)
    rebuild(kept)
    assert broken(capsys, store) == {"app/1": [f"its bin/app needs {wanted.format(root=root)}, which is gone"]}
    write_files(root, {lost: ""})
    assert broken(capsys, store) == {}


@pytest.mark.parametrize("wanted", ["the program tool", "the Python module single", "libf.so.1"])
@pytest.mark.parametrize("owner", ["lib/1", "base/1"])
def test_what_a_dependent_reaches_through_the_module_stays_in_reach(store, rebuild, capsys, wanted, owner):
    root = store.install_dir(owner)
    paths = {"PATH": "bin", "PYTHONPATH": "python", "LD_LIBRARY_PATH": "lib"}
    adding = {"changes": tuple(AddPath(name, f"{root}/{folder}") for name, folder in paths.items())}

    def files(root):
        write_files(root, {"bin/tool": "", "python/single.py": ""})
        compile_c(root / "lib/libf.so.1", "int f(void) { return 0; }")

    def fill(own):
        script = {"bin/app": "tool" if "program" in wanted else "import single"}
        compile_c(own / "bin/app", USES_F, root / "lib" / wanted) if ".so" in wanted else write_files(own, script)

    install(store, owner, fill=files, fields=adding)
    content, as_before = (files, adding) if owner == "lib/1" else ({"own": ""}, {"loads": (owner,)})
    rebuild(content, fields=as_before)
    install(store, "app/1", needs=["lib/1"], fill=fill)
    with pytest.raises(ReplacementRefusedError, match=f"its bin/app needs {wanted}"):
        rebuild(content, fields={"changes": ()})
    rebuild(content, asked=True, fields={"changes": ()})
    assert broken(capsys, store) == {"app/1": [f"its bin/app needs {wanted}, which is gone"]}
    rebuild(content, fields=as_before)
    assert broken(capsys, store) == {}


def test_a_library_may_move_along_with_the_modules_path(store, rebuild):
    root = store.install_dir("lib/1")
    old, new = ({"changes": (AddPath("LD_LIBRARY_PATH", f"{root}/{folder}"),)} for folder in ("lib", "new/lib"))
    rebuild(library("libf.so.1"), fields=old)
    install(store, "app/1", needs=["lib/1"], fill=lambda own: compile_c(own / "app", USES_F, root / "lib/libf.so.1"))
    assert rebuild(lambda folder: library("libf.so.1")(folder / "new"), fields=new) == []


def test_a_name_that_is_only_mentioned_or_is_found_elsewhere_may_go(store, rebuild):
    first(store, {"bin/tool": "", "bin/own": "", "bin/moved": "", "bin/compiler": "", "lib/libplug.so": ""})
    install(store, "split/1", fill=lambda own: write_files(own, {"bin/moved": ""}))
    script = {"bin/own": "# tool needs libplug.so\necho no tool here; own; moved; cat libplug.so.txt"}
    install(store, "app/1", needs=["lib/1"], fill=lambda own: write_files(own, script))
    only_built = [need("lib/1", build_only=True)]
    install(store, "built/1", needs=only_built, fill=lambda own: write_files(own, {"bin/config": "compiler -v"}))
    assert rebuild({"other": ""}, fields={"loads": ("split/1",)}) == []


def test_a_dependent_whose_own_rebuild_did_not_follow_is_shown_until_it_does(store, rebuild, capsys):
    first(store, {"bin/tool": ""})
    install(store, "app/1", needs=["lib/1"], fill=lambda own: write_files(own, {"bin/app": "tool"}))
    assert rebuild({"other": ""}, replaced_too=("app/1",)) == []
    assert list(broken(capsys, store)) == ["app/1"]
    install(store, "app/1", needs=["lib/1"], fill=lambda own: write_files(own, {"bin/app": "other"}))
    assert broken(capsys, store) == {}


def test_a_lost_symbol_that_a_dependents_library_needs_is_shown(store, rebuild, capsys):
    install(store, "lib/1", fill=library("libf.so.1"))
    folder = store.install_dir("lib/1") / "lib"
    options = (folder / "libf.so.1", f"-Wl,-rpath,{folder}")
    install(store, "app/1", needs=["lib/1"], fill=lambda own: compile_c(own / "lib/ext.so", USES_F, *options))
    rebuild(library("libf.so.1", "int g;"), asked=True)
    assert broken(capsys, store) == {"app/1": ["its lib/ext.so needs the symbol f, which is gone"]}


def test_a_dependent_that_another_tool_broke_is_shown(store, app, capsys):
    remove_tree(store.install_dir("lib/1"))
    install_as_easybuild(store, "lib/1")
    assert broken(capsys, store) == {"app/1": ["its bin/app needs libf.so.1, which is gone"]}


@pytest.mark.parametrize("mode", [0o750, 0o700])
def test_an_install_that_is_shut_stays_shut_even_while_it_is_built(store, rebuild, mode):
    root = first(store, {"tool": ""})
    group = 54400 if os.geteuid() == 0 else os.getegid()
    os.chown(root, -1, group)
    root.chmod(mode)
    seen = []
    rebuild(lambda folder: (seen.append(mode_of(folder) & 0o007), write_files(folder, {"tool": ""})))
    assert (seen, mode_of(root), mode_of(root / "tool"), root.stat().st_gid) == ([0], mode, 0o640, group)


def test_the_parts_that_were_shut_stay_shut(store, rebuild):
    content = {"bin/tool": "", "private/data": "", "open": ""}
    root = first(store, content)
    modes = {root / "bin/tool": 0o750, root / "private": 0o700, root / "open": 0o644, store.module_file("lib/1"): 0o640}
    for path, mode in modes.items():
        path.chmod(mode)
    rebuild(content, asked=True)
    assert {path: mode_of(path) for path in modes} == modes


def test_the_access_list_of_a_shut_install_stays(store, rebuild):
    root = first(store, {"tool": ""})
    entries = [(0x01, 7, -1), (0x02, 5, 54321), (0x04, 0, -1), (0x10, 5, -1), (0x20, 0, -1)]  # the owner and one user
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(root, "system.posix_acl_access", access_list)
    except OSError:
        pytest.skip("needs access lists")
    rebuild({"tool": ""})
    assert os.getxattr(root, "system.posix_acl_access") == access_list


def test_changes_outlast_part_of_the_work_a_refresh_and_a_restore(tmp_path):
    site, other = Site(tmp_path), tmp_path / "others"
    site.script("lib")
    app = site.script("app", needs=["lib"])
    site.build(app, "--group", grp.getgrgid(os.getegid()).gr_name)
    licence, file = site.installed("lib") / "licence", site.module_file("lib")
    licence.write_text("seats")
    licence.chmod(0o600)
    site.build("lib-1.0.eb", "--module-only")
    file.write_text(file.read_text() + EDIT)
    site.build("lib-1.0.eb", "--skip")
    site.script("lib", "touch second")
    assert site.states(app, "--refresh") == {"lib/1.0": "passed", "app/1.0": "passed"}
    site.script("lib", "touch third")
    site.build("lib-1.0.eb", "--prefix", other)
    assert site.stoker("cache", "push", "--prefix", other, "--cache", tmp_path / "cache").returncode == 0
    assert site.states("lib-1.0.eb", "--cache", tmp_path / "cache") == {"lib/1.0": "cached"}
    assert (site.installed("lib") / "third").exists()
    assert (licence.read_text(), mode_of(licence), mode_of(licence.parent)) == ("seats", 0o600, 0o750)
    assert file.read_text().endswith(EDIT)


def test_a_recipe_can_ask_to_be_built_over_the_earlier_install(site):
    recipe = site.script("lib", "echo run >> runs", keeppreviousinstall=True)
    site.build(recipe)
    site.build(recipe, "--rebuild")
    assert (site.installed("lib") / "runs").read_text() == "run\nrun\n"
