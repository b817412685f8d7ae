"""Exchange an install for one that it replaced. The commit is that of a rebuild, with the old tree as the new one."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from stoker.modules.model import Syntax
from stoker.modules.render import file_suffix
from stoker.store import layout
from stoker.store.commit import recovery
from stoker.store.commit.local_changes import LocalChanges
from stoker.store.commit.marking import write_reason
from stoker.store.commit.module_text import load_name
from stoker.store.commit.package_lock import package_lock
from stoker.store.commit.transaction import keep_module_of
from stoker.store.journal import Journal, write_journal
from stoker.store.layout import Place, beside
from stoker.store.manifest import manifest_unless_damaged
from stoker.store.permissions import Permissions, shut_as_before, shut_like
from stoker.store.prefix import Store
from stoker.store.query.old_installs import OldInstall
from stoker.store.reasons import Reasons, reason_in
from stoker.system import files
from stoker.system.files import read_if_there


def bring_back(store: Store, module: str, old: OldInstall) -> Path | None:
    """The caller holds the lock. Returns the folder that has what was changed by hand since, if anything was."""
    place, settings, text = store.place(module), store.settings, old.module_file.read_bytes()
    present, present_file = manifest_unless_damaged(place.install_dir), store.module_file(module)
    known = old.manifest or present
    alias_of = old.manifest.module.alias_of if old.manifest else None
    syntax: Syntax = settings.module_syntax if alias_of else "Tcl" if text.startswith(b"#%Module") else "Lua"
    file = None if alias_of else place.module_file(file_suffix(syntax))
    saved = _save_changes(place, present_file, old.tree, text)
    if old.manifest and Reasons(settings).of(module, present) == "asked" != reason_in(old.manifest):
        write_reason(store, module, "asked")
    journal = Journal(
        module=module,
        id=os.urandom(4).hex(),
        state="building",
        staged=True,
        had_folder=True,
        module_files={each.name: each.lstat().st_mtime_ns for each in place.module_files()},
        new_file=file.name if file else "",
        syntax=syntax,
        module_class=known.module.module_class if known else "",
        alias_of=alias_of and load_name(store, alias_of),
        restores=old.id,
        restored_transaction=old.manifest.transaction if old.manifest else "",
    )
    files.remove_tree(place.staging_dir)
    write_journal(place, journal)
    try:
        keep_module_of(place.install_dir, present_file, place.old_module(journal.id))
        shut_as_before(place.install_dir, old.tree)
        if file:
            _draft_module_file(store, place, file, present_file, old)
        write_journal(place, committing := replace(journal, state="committing"))
    except BaseException:
        recovery.recover(store, module)
        raise
    recovery.finish_commit(settings, place, committing)
    return saved


def _draft_module_file(store: Store, place: Place, file: Path, present: Path | None, old: OldInstall) -> None:
    permissions, text = Permissions(store.settings), old.module_file.read_bytes()
    with package_lock(store.settings, place.name):
        permissions.make_folder(file.parent)
        beside(file, "new").write_bytes(text)
    permissions.apply_to_file(beside(file, "new"))
    if present:
        shut_like(present, beside(file, "new"))
    files.flush(beside(file, "new"), file.parent)
    copy = place.install_dir / layout.MODULE_COPY
    if (old.tree / layout.MODULE_COPY).is_file() and read_if_there(file) == read_if_there(copy) not in (None, text):
        beside(file, "link").symlink_to(copy.absolute())


def _save_changes(place: Place, module_file: Path | None, old_tree: Path, old_text: bytes) -> Path | None:
    """They stay in the tree that gives way, too, but `prune` will delete that."""
    changes = LocalChanges(place.install_dir)
    paths = changes.missing_from(old_tree)
    as_written = (old_text, read_if_there(place.install_dir / layout.MODULE_COPY))
    edited = module_file if module_file and read_if_there(module_file) not in as_written else None
    if not (paths or edited):
        return None
    changes.copy(paths, aside := place.saved_changes())
    aside.mkdir(exist_ok=True)
    if edited:
        shutil.copy(edited, aside / "earlier-module-file")
    files.flush_tree(aside)
    return aside
