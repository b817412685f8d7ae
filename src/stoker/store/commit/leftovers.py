"""Replaced installs that were kept for the jobs that still use them."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from stoker.store.commit.locks import locked
from stoker.store.commit.package_lock import package_lock
from stoker.store.layout import OLD_TREE_MARK, STAGING_MARK
from stoker.store.prefix import Store
from stoker.system.files import remove_if_empty, remove_tree, rename_if_there, size_of
from stoker.system.lock import refuse_to_wait


class Leftover(Struct, frozen=True):
    module: str
    path: Path
    size: int
    age: float  # seconds since it was set aside


def leftovers(store: Store) -> Iterator[Leftover]:
    """Trees that no transaction may still bring back."""
    for relative in store.install_folders():
        above, name = os.path.split(relative)
        folder = name.rpartition(OLD_TREE_MARK)[0] or name.rpartition(STAGING_MARK)[0]
        if not folder.startswith("."):
            continue
        package, path = store.scheme.package_in(os.path.join(above, folder[1:])), store.settings.software_dir / relative
        if package.is_plain and not store.place(str(package)).journal.exists():
            size = size_of(path) if path.is_dir() and not path.is_symlink() else 0
            yield Leftover(str(package), path, size, time.time() - path.lstat().st_ctime)


def discard(store: Store, leftover: Leftover) -> None:
    """Raises BusyError if its module is being changed."""
    with locked(store, leftover.module, refuse_to_wait):
        place = store.place(leftover.module)
        place.old_module(leftover.path.name.rpartition(OLD_TREE_MARK)[2]).unlink(missing_ok=True)
        rename_if_there(
            leftover.path, waste := place.wasted_tree()
        )  # or a kill could leave half a tree to roll back to
        remove_tree(waste)
        with package_lock(store.settings, place.name):
            remove_if_empty(leftover.path.parent)
