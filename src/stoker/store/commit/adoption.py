"""Add stoker's records to an install that `eb` made. Its own files are only read."""

import os
import stat

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.store import formats, layout
from stoker.store.commit.recovery import end_adoption
from stoker.store.inventory import UNLISTED, Item, describe, inventory_text
from stoker.store.journal import Journal, write_journal
from stoker.store.manifest import Manifest
from stoker.store.permissions import shut_like
from stoker.store.prefix import Store
from stoker.system.atomic import replace_file
from stoker.system.files import flush, walk


def files_of(store: Store, module: str) -> dict[str, Item]:
    """Unlike `take_inventory`, it opens nothing up."""
    entries = ((path, entry) for path, entry in walk(store.install_dir(module)) if path not in UNLISTED)
    return {path: describe(entry.path, entry.stat(follow_symlinks=False)) for path, entry in entries}


def adopt_install(store: Store, manifest: Manifest, items: dict[str, Item], doubtful: list[str]) -> None:
    """The caller holds the module's lock."""
    place = store.place(manifest.module.name)
    records, file = place.install_dir / layout.RECORDS, store.module_file(place.module)
    status = records.stat()
    if status.st_uid != os.geteuid() and os.geteuid() != 0:  # nobody else can keep the folder's time as it is
        raise StokerError("only its owner can adopt it", file=records)
    journal = Journal(
        module=place.module,
        id=os.urandom(4).hex(),
        state="adopting",
        module_files={each.name: each.lstat().st_mtime_ns for each in place.module_files()},
        records_mode=stat.S_IMODE(status.st_mode),
        records_time=status.st_mtime_ns,
    )
    contents = {
        layout.FILE_LIST: inventory_text(items, doubtful).encode(),
        layout.MODULE_COPY: file.read_bytes() if file else b"",
        layout.MANIFEST: formats.encode(replace(manifest, transaction=journal.id)),
    }
    write_journal(place, journal)
    try:
        if not status.st_mode & stat.S_IWUSR:
            records.chmod(journal.records_mode | stat.S_IWUSR)
        (place.install_dir / layout.MANIFEST).unlink(missing_ok=True)  # one that `eb` has outdated
        for name, content in contents.items():
            replace_file(place.install_dir / name, content, status.st_mode & 0o666, durable=True, locked=True)
            if file and name != layout.FILE_LIST:
                shut_like(file, place.install_dir / name)
        flush(records)
    finally:
        end_adoption(store.settings, place, journal)
