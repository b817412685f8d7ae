"""Replaced installs that were kept for the jobs that still use them."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from stoker.store.commit.flocks import package_lock
from stoker.store.commit.locks import BusyError, locked, refuse_to_wait
from stoker.store.layout import OLD_TREE_MARK, STAGING_MARK
from stoker.store.prefix import Store
from stoker.system.files import names_in, remove_if_empty, remove_tree, size_of


class Leftover(Struct, frozen=True):
    module: str
    path: Path
    size: int


def leftovers(store: Store, older_than: float) -> Iterator[Leftover]:
    """Trees that were set aside at least so many seconds ago, and that no transaction may still bring back."""
    for name in names_in(store.settings.software_dir):
        folder = store.settings.software_dir / name
        for entry in () if name.startswith(".") else names_in(folder):
            version = entry.rpartition(OLD_TREE_MARK)[0] or entry.rpartition(STAGING_MARK)[0]
            if not version.startswith(".") or store.place(module := f"{name}/{version[1:]}").journal.exists():
                continue
            if time.time() - (folder / entry).lstat().st_ctime >= older_than:
                yield Leftover(module, folder / entry, size_of(folder / entry) if (folder / entry).is_dir() else 0)


def discard(store: Store, leftover: Leftover) -> bool:
    """False if its module is being changed."""
    try:
        with locked(store, leftover.module, refuse_to_wait):
            remove_tree(leftover.path)
            with package_lock(store.settings, leftover.path.parent.name):
                remove_if_empty(leftover.path.parent)
    except BusyError:
        return False
    return True
