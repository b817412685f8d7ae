import grp
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoker.errors import InputError, StokerError
from stoker.store.commit.leftovers import leftovers
from stoker.store.commit.locks import recover_abandoned
from stoker.store.commit.transaction import Transaction
from stoker.store.commit.uninstall import remove_install
from stoker.store.recording import make_manifest
from stoker.system import files
from tests.helpers import LMOD
from tests.store.fixtures import (
    install,
    install_as_easybuild,
    module_of,
    output_of,
    spec_of,
    store_at,
    tree,
    write_files,
)

both_ways = pytest.mark.parametrize("staged", [True, False])


def through_lmod(store, module, command):
    if not LMOD.exists():
        pytest.skip("needs Lmod")
    env = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"], "MODULEPATH": str(store.settings.modules_dir / "all")}
    return output_of("bash", "-c", f'eval "$({LMOD} bash --ignore_cache load {module})" && {command}', env=env)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@both_ways
def test_the_old_install_serves_during_a_rebuild_and_after_its_failure(store, staged):
    install(store, "pkg/1", "old")
    before = tree(store.settings.prefix)
    transaction = Transaction(store, "pkg/1", staged)
    write_files(transaction.begin(), {"bin/tool": "#!/bin/sh\necho half\n"})
    assert through_lmod(store, "pkg/1", "tool") == "old"
    assert store.modules() == ["pkg/1"]
    assert bool(store.installed("pkg/1")) == staged
    transaction.roll_back()
    assert tree(store.settings.prefix) == before
    assert through_lmod(store, "pkg/1", "command -v tool") == str(store.install_dir("pkg/1") / "bin/tool")


@both_ways
def test_a_partial_install_is_kept_and_resumed(store, tmp_path, staged):
    transaction = Transaction(store, "pkg/1", staged)
    write_files(transaction.begin(), {"lib/part": "half"})
    (transaction.files_dir / "lib64").symlink_to("lib")
    transaction.roll_back(keep_at=tmp_path / "kept")
    assert tree(store.settings.prefix) == []
    resumed = Transaction(store, "pkg/1", staged).begin(resume_from=tmp_path / "kept")
    assert (resumed / "lib64").is_symlink()
    assert (resumed / "lib64/part").read_text() == "half"
    assert not (tmp_path / "kept").exists()


@both_ways
def test_rolling_back_after_the_commit_changes_nothing(store, tmp_path, staged):
    spec, transaction = spec_of("pkg/1"), Transaction(store, "pkg/1", staged)
    module = module_of(store, spec)
    transaction.commit(make_manifest(spec, module, transaction.begin(), store.settings, seconds=0), module)
    transaction.roll_back(keep_at=tmp_path / "kept")
    assert store.installed("pkg/1").key == "one"


@pytest.mark.parametrize("rebuild", [True, False])
def test_a_mount_point_that_was_removed_from_outside_stops_the_commit(store, rebuild):
    def lose_the_mount(folder):
        shutil.rmtree(store.install_dir("pkg/1"))
        write_files(store.install_dir("pkg/1"), {"astray": ""})

    if rebuild:
        install(store, "pkg/1")
    with pytest.raises(StokerError, match="was removed or replaced during the build"):
        install(store, "pkg/1", fill=lose_the_mount)
    assert store.module_file("pkg/1") is None
    assert not store.install_dir("pkg/1").parent.exists()


def test_without_exchange_the_old_tree_stays_until_it_is_pruned(store, monkeypatch):
    install(store, "pkg/1", "old")
    monkeypatch.setattr(files, "exchange", lambda *_: False)
    install(store, "pkg/1", "new")
    [old] = leftovers(store)
    assert (old.module, (old.path / "edition").read_text()) == ("pkg/1", "old")


def test_a_tree_that_a_transaction_may_bring_back_is_no_leftover(store):
    install(store, "pkg/1")
    Transaction(store, "pkg/1", staged=False).begin()
    assert list(leftovers(store)) == []


@both_ways
def test_recovery_spares_what_easybuild_made_after_the_kill(store, staged):
    Transaction(store, "pkg/1", staged).begin()
    install_as_easybuild(store, "pkg/1")
    assert recover_abandoned(store) == ["pkg/1"]
    assert store.installed("pkg/1").key is None
    assert os.listdir(store.install_dir("pkg/1").parent) == ["1"]


@pytest.mark.parametrize(
    ("choices", "folder", "program", "file"),
    [
        ({}, 0o755, 0o755, 0o644),
        ({"umask": 0o002}, 0o775, 0o775, 0o664),
        ({"umask": 0o027, "set_gid_bit": True}, 0o2750, 0o750, 0o640),
        ({"read_only_installdir": True}, 0o555, 0o555, 0o444),
        ({"group": grp.getgrgid(os.getegid()).gr_name}, 0o750, 0o750, 0o640),
    ],
)
def test_modes(open_folder, choices, folder, program, file):
    def fill(root):
        write_files(root, {"bin/tool": "", "secret": "", "loose": ""})
        for name, mode in {"secret": 0o200, "loose": 0o666, "bin": 0o700}.items():
            (root / name).chmod(mode)

    store = store_at(open_folder, **choices)
    install(store, "pkg/1", fill=fill)
    root = store.install_dir("pkg/1")
    names = (".", "bin", "bin/tool", "secret", "loose", "easybuild/stoker-manifest.json")
    assert [mode_of(root / name) for name in names] == [folder, folder, program, file, file, file]
    assert mode_of(store.module_file("pkg/1")) == 0o666 & ~choices.get("umask", 0o022)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has every group")
def test_everything_is_given_to_the_group(open_folder):
    install(store_at(open_folder / "prefix", group=grp.getgrgid(1).gr_name), "pkg/1")
    assert {path.stat().st_gid for path in (open_folder / "prefix").rglob("*")} == {1}


def test_an_unknown_group_is_refused_before_anything_is_made(open_folder):
    with pytest.raises(InputError, match="there is no group 'no-such-group'"):
        install(store_at(open_folder, group="no-such-group"), "pkg/1")
    assert tree(open_folder) == []


def test_another_syntax_or_class_replaces_the_earlier_module_file(store):
    install(store, "pkg/1")
    install(store_at(store.settings.prefix, module_syntax="Tcl"), "pkg/1", fields={"module_class": "tools"})
    assert tree(store.settings.modules_dir) == [
        "all",
        "all/pkg",
        "all/pkg/1",
        "lib",
        "tools",
        "tools/pkg",
        "tools/pkg/1",
    ]


@both_ways
def test_a_hidden_module_shares_its_folder_with_its_visible_twin(store, staged):
    install(store, "pkg/1", "old")
    install(store, "pkg/.1", "new", staged=staged)
    assert store.install_dir("pkg/.1") == store.install_dir("pkg/1")
    assert [store.installed(module).key for module in store.modules()] == ["new", "new"]
    assert store.module("pkg/1").root == str(store.install_dir("pkg/1"))
    remove_install(store, "pkg/.1")
    assert store.modules() == []


def test_aliases_and_the_default_share_a_modulerc_and_leave_it_in_turn(store):
    install(store, "Java/21.0.1", "21")
    install(store_at(store.settings.prefix, set_default_module=True), "Java/17.0.2", "17")
    install(store, "Java/21", fields={"alias_of": "Java/21.0.1"})
    assert store.modules() == ["Java/17.0.2", "Java/21", "Java/21.0.1"]
    assert store.module("Java/21").alias_of == "Java/21.0.1"
    assert [through_lmod(store, name, "tool") for name in ("Java/21", "Java")] == ["21", "17"]
    remove_install(store, "Java/17.0.2")
    assert through_lmod(store, "Java", "tool") == "21"
    remove_install(store, "Java/21")
    assert store.installed("Java/21") is None
    remove_install(store, "Java/21.0.1")
    assert tree(store.settings.prefix) == []


def test_versions_that_come_and_go_at_once_lose_no_line_of_the_modulerc(store):
    def come_and_maybe_go(number):
        install(store, f"pkg/{number}", fields={"alias_of": "pkg/real"})
        if number % 2:
            remove_install(store, f"pkg/{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(come_and_maybe_go, range(10, 26)))
    assert store.modules() == [f"pkg/{number}" for number in range(10, 26, 2)]


@both_ways
@pytest.mark.parametrize("count", [2, 200])
def test_a_first_install_is_on_the_disk_before_its_module_appears(store, monkeypatch, staged, count):
    before, after = [], []

    def note(status):
        (after if store.module_file("pkg/1") else before).append(status.st_ino)

    monkeypatch.setattr(os, "fsync", lambda descriptor: note(os.fstat(descriptor)))
    monkeypatch.setattr(
        files, "_flush_file_system", lambda root: [note(path.stat()) for path in (root, *root.rglob("*"))]
    )
    install(store, "pkg/1", staged=staged, fill=lambda root: write_files(root, {f"d/{n}": "x" for n in range(count)}))
    root, file = store.install_dir("pkg/1"), store.module_file("pkg/1")
    assert {path.stat().st_ino for path in (root.parent, root, *root.rglob("*"), file)} <= set(before)
    assert file.parent.stat().st_ino in after


def test_the_replaced_tree_stays_for_jobs_and_rollbacks(store):
    install(store, "pkg/1", "old")
    install(store, "pkg/1", "new")
    assert [(old.path / "edition").read_text() for old in leftovers(store)] == ["old"]
