"""Two users of one group, each with a umask of 022, in a prefix that is set-group-ID and writable for that group."""

import os
import stat

import pytest

from stoker.api.prefix_upkeep import prune, remove
from stoker.store.commit.locks import recover_abandoned
from stoker.store.commit.transaction import Transaction
from stoker.store.permissions import site_umask
from stoker.system.lock import wait_silently
from tests.store.commit.faults import FINISHED, in_child
from tests.store.fixtures import install, store_at, write_files

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
ANN, BOB, GROUP = 54321, 54322, 54400


@pytest.fixture
def store(open_folder):
    for _ in range(2):  # the users may not be able to import what this needs
        install(store_at(open_folder / "imports"), "pkg/1")
    prefix = open_folder / "prefix"
    prefix.mkdir()
    os.chown(prefix, -1, GROUP)
    prefix.chmod(0o2775)
    return store_at(prefix)


def as_user(user, function):
    def child():
        os.setgroups([GROUP])
        os.setgid(user)
        os.setuid(user)
        os.umask(0o022)
        function()

    assert in_child(child) == FINISHED


def test_files_that_were_moved_in_get_the_prefixs_group(store, open_folder):
    def fill(root):
        write_files(open_folder / "build", {"share/a": ""})
        (open_folder / "build/share").rename(root / "share")

    as_user(ANN, lambda: install(store, "pkg/1", fill=fill))
    assert {path.lstat().st_gid for path in store.settings.prefix.rglob("*")} == {GROUP}
    assert (store.install_dir("pkg/1") / "share").stat().st_mode & stat.S_ISGID


@pytest.mark.parametrize("staged", [True, False])
def test_each_can_add_to_replace_and_remove_what_the_other_made(store, staged):
    as_user(ANN, lambda: install(store, "pkg/1"))
    as_user(BOB, lambda: install(store, "pkg/2"))
    as_user(BOB, lambda: install(store, "pkg/1", "bob's", staged=staged))
    as_user(ANN, lambda: list(remove(store.settings, ["pkg/2"], wait_silently)))
    assert [store.installed(module).key for module in store.modules()] == ["bob's"]


@pytest.mark.parametrize("staged", [True, False])
def test_what_a_colleagues_dead_build_left_is_in_nobodys_way(store, staged):
    as_user(ANN, lambda: write_files(Transaction(store, "pkg/1", staged).begin(), {"lib/half": ""}))
    as_user(BOB, lambda: recover_abandoned(store))
    as_user(BOB, lambda: install(store, "pkg/1"))
    assert not (store.install_dir("pkg/1") / "lib").exists()


@pytest.mark.parametrize("mode", [0o775, 0o1777])
def test_whoever_may_install_may_lock(store, mode):
    for folder in (store.settings.software_dir, store.tree.root):
        folder.mkdir(parents=True)
        os.chown(folder, -1, GROUP)
        folder.chmod(mode)
    strict = store_at(store.settings.prefix, umask=0o022)
    as_user(ANN, lambda: install(strict, "a/1"))
    as_user(BOB, lambda: install(strict, "b/1"))
    assert store.modules() == ["a/1", "b/1"]


def test_prune_goes_on_past_a_colleagues_tree(store):
    for user, module in ((ANN, "a/1"), (ANN, "a/1"), (BOB, "z/1"), (BOB, "z/1")):
        as_user(user, lambda module=module: install(store, module, staged=False))

    def check():
        done = prune(store.settings, 0)
        assert ([tree.module for tree in done.deleted], [tree.module for tree, _ in done.kept]) == (["z/1"], ["a/1"])

    as_user(BOB, check)


def test_logs_and_build_folders_are_open_to_the_group(store):
    def add(name):
        with site_umask(store.settings):
            write_files(store.settings.log_dir, {f"pkg/{name}.log": ""})

    as_user(ANN, lambda: add("1"))
    as_user(BOB, lambda: add("2"))
    assert sorted(os.listdir(store.settings.log_dir / "pkg")) == ["1.log", "2.log"]
