import errno

import pytest

from stoker.api.prefix_upkeep import prune, remove
from stoker.errors import StokerError
from stoker.store.commit.local_changes import LocalChanges
from tests.store.fixtures import install, write_files

CHANGES = {"etc/licence.dat": "paid for", "edition": "edited"}


@pytest.fixture
def changed(store):
    install(store, "pkg/1")
    write_files(store.install_dir("pkg/1"), CHANGES)
    return store.install_dir("pkg/1")


def removed(store, **choices):
    return list(remove(store.settings, ["pkg/1"], print, **choices))


def test_what_was_changed_by_hand_outlives_the_install(store, changed, capsys):
    assert removed(store) == ["pkg/1"]
    prune(store.settings, 0)
    (saved,) = changed.parent.iterdir()
    assert {str(file.relative_to(saved)): file.read_text() for file in saved.rglob("*") if file.is_file()} == CHANGES
    assert str(saved) in capsys.readouterr().err
    assert not store.module_file("pkg/1")


def test_an_untouched_install_leaves_nothing(store):
    install(store, "pkg/1")
    removed(store)
    assert not store.install_dir("pkg/1").parent.exists()


def test_changes_that_cannot_be_saved_go_only_by_force(store, changed, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(LocalChanges, "copy", full)
    with pytest.raises(StokerError, match="No space left"):
        removed(store)
    assert (changed / "etc/licence.dat").exists()
    assert removed(store, force=True) == ["pkg/1"]
    assert not changed.parent.exists()
