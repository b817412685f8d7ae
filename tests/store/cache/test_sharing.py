"""Who may read and fill a cache's folder."""

import json
import os
import stat

import pytest

from stoker.api.caching import prune_cache
from stoker.store import layout
from stoker.store.cache.places import place_for
from stoker.store.cache.push import push
from stoker.store.permissions import group_id, restricting_group
from tests.store.cache.caching import push_all, restore
from tests.store.cache.test_right_entry import edit_manifest
from tests.store.commit.faults import FINISHED, in_child
from tests.store.fixtures import call, install, spec_of, store_at

ANN, BOB, GROUP = 54321, 54322, 54400
OWN_GROUP = str(os.getegid())
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")


@pytest.fixture
def cache(open_folder):
    return open_folder / "cache"


def modes(cache, pattern):
    return {stat.S_IMODE(path.stat().st_mode) for path in cache.rglob(pattern)}


def as_user(user, function, groups=(GROUP,)):
    def child():
        os.setgroups(groups)
        os.setgid(user)
        os.setuid(user)
        os.umask(0o077)
        function()

    assert in_child(child) == FINISHED


@pytest.fixture
def imported(open_folder):
    """The users may not be able to import what all this needs."""
    spec = install(store := store_at(open_folder / "imports"), "pkg/1")
    push_all(store, open_folder / "imports/cache")
    restore(spec, open_folder / "imports/again", open_folder / "imports/cache")


@pytest.mark.parametrize(("umask", "folders", "files"), [("002", 0o775, 0o664), ("027", 0o750, 0o640)])
def test_push_follows_the_umask_setting(store, cache, capsys, monkeypatch, umask, folders, files):
    install(store, "pkg/1")
    monkeypatch.setenv("STOKER_UMASK", umask)
    assert call(capsys, "cache", "push", "--prefix", store.settings.prefix, "--cache", cache)[0] == 0
    assert (modes(cache, ""), modes(cache, "one*")) == ({folders}, {files})


@as_root
@pytest.mark.parametrize("top", [0o2775, 0o770, 0o1777], ids=oct)
def test_two_users_fill_and_use_one_cache_whatever_their_umask(open_folder, cache, imported, top):
    cache.mkdir()
    os.chown(cache, -1, GROUP)
    cache.chmod(top)

    def fill(user, module):
        install(store := store_at(open_folder / str(user)), module)
        assert push_all(store, cache)[0].state == "pushed"

    def use_and_prune():
        assert restore(spec_of("pkg/1"), open_folder / "second", cache).installed("pkg/1")
        pruned = prune_cache(store_at(open_folder, caches=(str(cache),)).settings, 0, None)
        assert [entry.label for entry in pruned.left] == (["pkg/1"] if top & stat.S_ISVTX else [])
        assert len(pruned.failures) == len(pruned.left)

    as_user(ANN, lambda: fill(ANN, "pkg/1"))
    as_user(BOB, lambda: fill(BOB, "pkg/2"))
    as_user(BOB, use_and_prune)


def test_a_restricted_install_stays_so_in_the_cache_and_after_a_restore(open_folder, cache):
    install(public := store_at(open_folder / "public"), "pkg/1")
    spec = install(licensed := store_at(open_folder / "licensed", group=OWN_GROUP), "pkg/1")
    assert [push_all(store, cache)[0].state for store in (public, licensed, public)] == ["pushed", "pushed", "present"]
    assert modes(cache, "*.zst") == {0o640}
    root = restore(spec, open_folder / "other", cache).install_dir("pkg/1")
    assert (group_id(restricting_group(root)), modes(root, "*")) == (os.getegid(), {0o750, 0o640})


def test_an_install_that_was_shut_by_hand_goes_to_no_remote_cache(store):
    install(store, "pkg/1")
    store.install_dir("pkg/1").chmod(0o750)
    pushed = push(store, "pkg/1", place_for("memory://cache"), None)
    assert (pushed.state, "only the group" in pushed.note) == ("skipped", True)


def test_an_older_entry_that_was_shut_is_not_opened_by_a_restore(open_folder, cache):
    spec = install(store := store_at(open_folder / "licensed", group=OWN_GROUP), "pkg/1")
    edit_manifest(store, "pkg/1", key_version=1, group=None)
    (store.install_dir("pkg/1") / layout.MODULE_COPY).chmod(0o640)
    push_all(store, cache)
    (record,) = cache.rglob("*.json")
    envelope = json.loads(record.read_text())
    del envelope["record"]["group"]
    record.write_text(json.dumps(envelope))
    assert restricting_group(restore(spec, open_folder / "other", cache).install_dir("pkg/1"))


@as_root
def test_one_outside_the_group_is_told_why_the_entry_is_not_theirs(open_folder, cache, imported):
    spec = install(store := store_at(open_folder / "licensed", group=str(GROUP)), "pkg/1")
    push_all(store, cache)

    def outsider():
        assert "only for the group 54400" in restore(spec, open_folder / "outside", cache)[0]
        assert not os.access(next(cache.rglob("*.zst")), os.R_OK)

    as_user(ANN, outsider, groups=())
    as_user(BOB, lambda: restore(spec, open_folder / "inside", cache).install_dir("pkg/1"))
    assert restricting_group(open_folder / "inside/software/pkg/1") == str(GROUP)
