"""Remove an install so that its module is whole or absent at every moment."""

import errno
import os
from pathlib import Path

from stoker.errors import StokerError, in_words
from stoker.store import layout
from stoker.store.commit.local_changes import LocalChanges
from stoker.store.commit.recovery import finish_removal
from stoker.store.journal import Journal, write_journal
from stoker.store.prefix import Store
from stoker.system.files import flush_tree


def remove_install(store: Store, module: str, *, save_changes: bool = True) -> Path | None:
    """The caller holds its lock. Returns the folder that has what was added or changed by hand, if anything was."""
    place = store.place(module)
    for folder in (place.module_folder, place.install_dir.parent):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise StokerError(f"{module} can't be removed, as you may not change this folder", file=folder)
    saved = _save_changes(module, place) if save_changes else None
    module_files = {file.name: file.lstat().st_mtime_ns for file in place.module_files()}
    journal = Journal(module=module, id=os.urandom(4).hex(), state="removing", module_files=module_files)
    try:
        write_journal(place, journal)
    except OSError as error:
        # Removing is how room is made. Without a journal the steps are as safe, but nobody finishes them for us.
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
    finish_removal(store.settings, place, journal)
    return saved


def _save_changes(module: str, place: layout.Place) -> Path | None:
    """Only a list of the files as they were built tells changes for certain."""
    if not (place.install_dir / layout.FILE_LIST).is_file():
        return None
    try:
        changes = LocalChanges(place.install_dir)
        if not (changes.are_certain and changes.paths):
            return None
        changes.copy(changes.paths, aside := place.saved_changes())
        flush_tree(aside)
    except (OSError, StokerError) as error:
        cause = in_words(error) if isinstance(error, OSError) else str(error)
        hint = "--force removes it with whatever was changed by hand"
        raise StokerError(f"{module} stays, as its changes can't be saved: {cause}", hint=hint) from None
    return aside
