"""Remove an install so that its module is whole or absent at every moment."""

import errno
import os

from stoker.errors import StokerError
from stoker.store.commit.recovery import finish_removal
from stoker.store.journal import Journal, write_journal
from stoker.store.prefix import Store


def remove_install(store: Store, module: str) -> None:
    """The caller holds its lock."""
    place = store.place(module)
    for folder in (place.module_folder, place.install_dir.parent):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise StokerError(f"{module} can't be removed, as you may not change this folder", file=folder)
    module_files = {file.name: file.lstat().st_mtime_ns for file in place.module_files()}
    journal = Journal(module=module, id=os.urandom(4).hex(), state="removing", module_files=module_files)
    try:
        write_journal(place, journal)
    except OSError as error:
        # Removing is how room is made. Without a journal the steps are as safe, but nobody finishes them for us.
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
    finish_removal(store.settings, place, journal)
