"""Take a journal to its end. A transaction ends through these same steps as the recovery after a kill does.

Each step looks at the disk to see whether it is done, so the whole can be cut off anywhere and run again. A module
file is never in place while the folder that it names is not whole.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.naming import Placement
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.commit import registration
from stoker.store.commit.module_text import with_root
from stoker.store.commit.package_lock import package_lock
from stoker.store.inventory import UNLISTED
from stoker.store.journal import Journal, read_journal, write_journal
from stoker.store.layout import Place, beside
from stoker.store.manifest import manifest_unless_damaged
from stoker.store.prefix import Store, is_by_easybuild
from stoker.store.reasons import forget_reason
from stoker.system import files
from stoker.system.atomic import DRAFT_SUFFIX, replace_file
from stoker.system.files import read_if_there, remove_if_empty, remove_tree, rename_if_there
from stoker.system.processes import end_orphans


class _ImmovableError(StokerError):
    pass


def recover(store: Store, module: str) -> None:
    """The caller holds the module's lock."""
    journal = read_journal(store.place(module))
    if journal is None:
        return
    place = store.place(journal.module, journal.placement or Placement("", journal.module))  # in the scheme of then
    if journal.state == "adopting":
        end_adoption(store.settings, place, journal)
    elif _remade_by_easybuild(place, journal):
        if journal.restores:  # whichever of the two trees it is, it is whole
            rename_if_there(place.staging_dir, place.old_tree(os.urandom(4).hex()))
        _discard(place, place.staging_dir)
        _close(store.settings, place, journal)
    elif journal.state == "building":
        end_orphans(place.install_dir)
        undo(store.settings, place, journal)
    elif journal.state == "committing":
        finish_commit(store.settings, place, journal)
    else:
        finish_removal(store.settings, place, journal)


def undo(settings: Settings, place: Place, journal: Journal) -> None:
    old_tree = place.old_tree(journal.id)
    if journal.restores and not os.path.lexists(place.old_tree(journal.restores)):
        rename_if_there(place.staging_dir, place.old_tree(journal.restores))
    place.old_module(journal.id).unlink(missing_ok=True)
    _discard(place, place.staging_dir)
    _discard(place, place.copy_under_way)
    if not journal.had_folder:
        _discard(place, place.install_dir)
    elif os.path.lexists(old_tree):
        keep_edits_made_meanwhile(place, journal)
        _discard(place, place.install_dir)
        for file in _earlier_files(place, journal):
            if os.path.lexists(beside(file, "saved")):
                file.unlink(missing_ok=True)  # it leads to the old tree's temporary name
        old_tree.rename(place.install_dir)
    for file in _earlier_files(place, journal):
        rename_if_there(beside(file, "saved"), file)
        if file.is_symlink() and os.readlink(file).endswith(layout.MODULE_COPY):  # from a swap that failed
            beside(file, "new").write_bytes(file.read_bytes())
            beside(file, "new").rename(file)
    _close(settings, place, journal)


def finish_commit(settings: Settings, place: Place, journal: Journal) -> None:
    new_file = place.module_folder / journal.new_file if journal.new_file else None
    if journal.staged and not _is_in_place(place, journal):
        try:
            if journal.restores:
                with _moving(place.old_tree(journal.restores)):
                    rename_if_there(place.old_tree(journal.restores), place.staging_dir)
            _swap(place, journal, new_file)
        except _ImmovableError:
            write_journal(place, journal := replace(journal, state="building"))
            undo(settings, place, journal)
            raise
    files.flush(place.install_dir.parent, settings.software_dir)  # no module may get to the disk before its install
    if new_file:
        rename_if_there(beside(new_file, "new"), new_file)
    for file in _earlier_files(place, journal):
        if file not in (place.module_file(".lua"), place.module_file("")):
            rename_if_there(beside(file, "saved"), file)  # the hidden or visible twin, which others may load
        elif file != new_file:
            file.unlink(missing_ok=True)
    rename_if_there(place.staging_dir, place.old_tree(journal.id))  # for running jobs, and for a rollback
    registration.register(settings, place, journal)
    files.flush(place.module_folder, place.module_folder.parent)
    if journal.restores:
        place.old_module(journal.restores).unlink(missing_ok=True)
    _close(settings, place, journal)


def end_adoption(settings: Settings, place: Place, journal: Journal) -> None:
    """The manifest is written last. Without it, the other records go again."""
    records, manifest = place.install_dir / layout.RECORDS, manifest_unless_damaged(place.install_dir)
    written = [place.install_dir / name for name in UNLISTED - {layout.BUILD_LOG}]
    for file in (*(Path(f"{file}{DRAFT_SUFFIX}") for file in written), *([] if manifest else written)):
        if os.path.lexists(file):
            file.unlink()
    with suppress(FileNotFoundError, PermissionError):  # only its owner can do this
        if not journal.records_mode & stat.S_IWUSR:
            records.chmod(journal.records_mode)
        if not _remade_by_easybuild(place, journal):
            os.utime(records, ns=(journal.records_time, journal.records_time))  # it tells when `eb` made the install
    _close(settings, place, journal)


def finish_removal(settings: Settings, place: Place, journal: Journal) -> None:
    for file in place.module_files():
        file.unlink()
    try:
        _take_out(place, journal)
        with suppress(OSError):
            forget_reason(settings, place.module)
        with suppress(OSError):  # as in _discard
            rename_if_there(place.old_tree(journal.id), place.old_tree(f"waste{journal.id}"))
            remove_tree(place.old_tree(f"waste{journal.id}"))
    finally:
        registration.unregister(settings, place)
        _close(settings, place, journal)


def hide_module_files(place: Place, journal: Journal) -> None:
    for file in _earlier_files(place, journal):
        rename_if_there(file, beside(file, "saved"))


def keep_edits_made_meanwhile(place: Place, journal: Journal) -> None:
    """During a rebuild in place, people see and edit a copy of the module file that leads to the old tree."""
    old_tree = place.old_tree(journal.id)
    for file in _earlier_files(place, journal):
        seen, saved = read_if_there(file), read_if_there(beside(file, "saved"))
        if seen and saved and seen != with_root(saved, place.install_dir, old_tree):
            mode = stat.S_IMODE(file.stat().st_mode)
            replace_file(beside(file, "saved"), with_root(seen, old_tree, place.install_dir), mode, durable=True)


def _swap(place: Place, journal: Journal, new_file: Path | None) -> None:
    if not journal.had_folder:
        place.staging_dir.rename(place.install_dir)  # over the empty mount point
        return
    if new_file:
        # For a moment the module file is a link to its copy inside the install, so one step changes both.
        rename_if_there(beside(new_file, "link"), new_file)
    with _moving(place.install_dir):
        if os.path.lexists(place.install_dir) and files.exchange(place.staging_dir, place.install_dir):
            return
    hide_module_files(place, journal)
    _take_out(place, journal)
    place.staging_dir.rename(place.install_dir)


def _take_out(place: Place, journal: Journal) -> None:
    with _moving(place.install_dir):
        if not os.path.lexists(place.install_dir) or files.try_rename(place.install_dir, place.old_tree(journal.id)):
            return
    remove_tree(place.install_dir)


@contextmanager
def _moving(install_dir: Path) -> Iterator[None]:
    """Tell apart the errors that no later attempt would get past, such as that of a mount point."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EPERM, errno.EACCES):
            raise
        raise _ImmovableError(
            f"this install can't be moved out of its place: {error.strerror}", file=install_dir
        ) from None


def _discard(place: Place, tree: Path) -> None:
    """A tree that can't go yet, such as one with another user's files in it, is left for `stoker prune`."""
    try:
        remove_tree(tree)
    except OSError:
        rename_if_there(tree, place.wasted_tree())


def _close(settings: Settings, place: Place, journal: Journal) -> None:
    for file in {*_earlier_files(place, journal), place.module_file(".lua"), place.module_file("")}:
        for purpose in ("saved", "new", "link"):
            with suppress(FileNotFoundError, NotADirectoryError):
                beside(file, purpose).unlink()
    with package_lock(settings, place.name):
        remove_if_empty(place.module_folder)
        remove_if_empty(place.install_dir.parent)
    place.journal.unlink(missing_ok=True)
    files.flush(place.journal.parent)


def _earlier_files(place: Place, journal: Journal) -> list[Path]:
    return [place.module_folder / os.path.basename(name) for name in journal.module_files]


def _is_in_place(place: Place, journal: Journal) -> bool:
    manifest = manifest_unless_damaged(place.install_dir)
    if not journal.restores:
        return manifest is not None and manifest.transaction == journal.id
    has_moved = place.install_dir.exists() and not os.path.lexists(place.old_tree(journal.restores))
    return has_moved and (manifest.transaction if manifest else "") == journal.restored_transaction


def _remade_by_easybuild(place: Place, journal: Journal) -> bool:
    """Someone removed a dead stoker's lock folder and ran `eb`. That install is newer than the journal."""
    for file in place.module_files():
        text = read_if_there(file) or b""
        is_ours = journal.id.encode() in text or text == read_if_there(place.install_dir / layout.MODULE_COPY)
        is_ours |= bool(journal.restores) and text == read_if_there(place.old_module(journal.restores))
        if is_by_easybuild(text) and not is_ours and file.stat().st_mtime_ns != journal.module_files.get(file.name):
            return True
    return False
