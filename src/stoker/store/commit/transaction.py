"""Make or replace an install so that its module is whole or absent at every moment.

Everything that can fail for want of space happens while the journal says "building", which is undone. Once it says
"committing" only renames remain, and they are finished. The caller holds the module's lock throughout.
"""

import os
from collections.abc import Callable, Container
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.store import formats, layout
from stoker.store.commit import recovery
from stoker.store.commit.module_form import form_of
from stoker.store.commit.module_text import load_name, module_text, with_root
from stoker.store.commit.package_lock import package_lock
from stoker.store.commit.usage import unused
from stoker.store.journal import Journal, read_journal, write_journal
from stoker.store.layout import beside
from stoker.store.manifest import Manifest
from stoker.store.permissions import Permissions, shut_as_before, shut_like
from stoker.store.prefix import Store
from stoker.system import files
from stoker.system.atomic import replace_file
from stoker.system.files import move_tree, names_in, read_if_there, remove_tree


class Transaction:
    """Staged, the build fills a folder beside the install and sees it at the install's path through a mount.

    Otherwise it fills the install folder itself. An earlier install is then set aside, and its module leads there.
    """

    def __init__(
        self, store: Store, module: str, staged: bool, on_wait: Callable[[str], None] = lambda _: None
    ) -> None:
        self._settings = store.settings
        self._store = store
        self._place = store.place(module)
        self._staged = staged
        self._permissions = Permissions(store.settings)
        self._on_wait = on_wait
        self._mount_point: int | None = None
        self._held = ExitStack()
        self.files_dir = self._place.staging_dir if staged else self._place.install_dir

    def begin(self, resume_from: Path | None = None) -> Path:
        """Returns the folder that receives the files. It is empty, or holds what `roll_back` kept at `resume_from`."""
        place = self._place
        recovery.recover(self._store, place.module)
        journal = Journal(
            module=place.module,
            id=os.urandom(4).hex(),
            state="building",
            staged=self._staged,
            had_folder=os.path.lexists(place.install_dir),
            module_files={file.name: file.lstat().st_mtime_ns for file in place.module_files()},
        )
        self._permissions.make_folder(place.journal.parent)
        try:
            if journal.had_folder and not self._staged:
                self._held.enter_context(unused(self._store, [place.module], self._on_wait))
            write_journal(place, journal)
            self._make_folders(journal)
            if resume_from is not None and resume_from.is_dir():
                _move_partial(resume_from, self.files_dir, place.copy_under_way)
        except BaseException:
            self.roll_back()
            raise
        return self.files_dir

    @property
    def earlier_dir(self) -> Path | None:
        """Where the install that is being replaced lies for now, if there is one."""
        journal = self._journal()
        if not journal.had_folder:
            return None
        return self._place.install_dir if self._staged else self._place.old_tree(journal.id)

    def earlier_module_file(self) -> Path | None:
        """Where the module file that is being replaced lies for now, if there is one."""
        journal = self._journal()
        files = (self._place.module_file(suffix) for suffix in (".lua", ""))
        file = next((file for file in files if file.name in journal.module_files), None)
        if file is None or journal.leaves_install_alone:
            return file
        recovery.keep_edits_made_meanwhile(self._place, journal)
        return beside(file, "saved")

    def commit(
        self,
        manifest: Manifest,
        module: Module,
        *,
        text: bytes | None = None,
        edited_text: bytes | None = None,
        spared: Container[str] = (),
    ) -> None:
        """Put the install and its module in place. On an error, call roll_back.

        `text` is a ready-made module file, and `edited_text` that file with an administrator's edits. The `spared`
        files are an administrator's too, and keep their permissions.
        """
        place, settings, journal = self._place, self._settings, self._journal()
        if not self._mount_point_is_intact():
            cause = f"{place.install_dir} was removed or replaced during the build, so files may have gone astray"
            raise StokerError(cause, hint="build it again")
        file = None if module.alias_of else place.module_file(file_suffix(settings.module_syntax))
        if other := self._store.scheme.occupant(place.package, place.placement):
            raise StokerError(f"{other} has taken the module {place.placement.path} meanwhile")
        text = text or module_text(self._store, module)
        group = settings.group or manifest.group  # that of an install from a cache
        manifest = replace(
            manifest,
            module=module,
            group=group,
            transaction=journal.id,
            module_form=form_of(settings, self._store.scheme),
            has_site_text=bool(settings.modules_header or settings.modules_footer),
        )
        self._write_records(manifest, text)
        Permissions(replace(settings, group=group)).apply_to_install(self.files_dir, spared, manifest.rights_by_hooks)
        if earlier := self.earlier_dir:
            shut_as_before(earlier, self.files_dir)
            keep_module_of(earlier, self.earlier_module_file(), place.old_module(journal.id))
        if file:
            self._draft_module_file(file, edited_text or text, journal)
        files.flush_tree(self.files_dir)  # or a power cut could leave a module whose files are empty
        files.flush(self.files_dir.parent, *([beside(file, "new"), file.parent] if file else []))
        journal = replace(
            journal,
            state="committing",
            new_file=file.name if file else "",
            syntax=settings.module_syntax,
            module_class=module.module_class,
            alias_of=module.alias_of and load_name(self._store, module.alias_of),
            make_default=settings.set_default_module,
        )
        write_journal(place, journal)
        self._let_go_of_mount_point()
        with self._held:
            recovery.finish_commit(settings, place, journal)

    def roll_back(self, keep_at: Path | None = None) -> None:
        """Bring back what was there. The partial install moves to `keep_at`, if there is room for it."""
        with self._held:
            self._roll_back(keep_at)

    def _journal(self) -> Journal:
        journal, place = read_journal(self._place), self._place
        if journal is None or journal.state != "building":
            raise StokerError(f"the journal of {place.module} was changed during its build", file=place.journal)
        return journal

    def _roll_back(self, keep_at: Path | None) -> None:
        journal = read_journal(self._place)
        intact = self._mount_point_is_intact()
        self._let_go_of_mount_point()
        if journal is None:
            return
        if journal.state == "committing":
            recovery.finish_commit(self._settings, self._place, journal)
            return
        if keep_at is not None and intact and self._has_own_folder(journal):
            self._keep(keep_at)
        if not intact:
            self._remove_strays(journal)
        recovery.undo(self._settings, self._place, journal)

    def _make_folders(self, journal: Journal) -> None:
        place = self._place
        remove_tree(place.staging_dir)
        if not journal.leaves_install_alone:
            self._set_aside(journal)
        with package_lock(self._settings, place.name):
            self._permissions.make_folder(place.install_dir.parent)
            self.files_dir.mkdir()
            self._permissions.shut_to_others(self.files_dir)
            place.install_dir.mkdir(exist_ok=True)
        if self._staged:
            # While it is open, no other folder can get its inode number.
            self._mount_point = os.open(place.install_dir, os.O_RDONLY | os.O_DIRECTORY)

    def _set_aside(self, journal: Journal) -> None:
        place = self._place
        old_tree = place.old_tree(journal.id)
        recovery.hide_module_files(place, journal)
        if not journal.had_folder:
            return
        move_tree(place.install_dir, old_tree, place.copy_under_way)
        for name in journal.module_files:
            file = place.module_folder / name
            text = read_if_there(beside(file, "saved")) or b""
            detour = with_root(text, place.install_dir, old_tree)
            if detour != text:
                beside(file, "new").write_bytes(detour)
                self._permissions.apply_to_file(beside(file, "new"))
                shut_like(beside(file, "saved"), beside(file, "new"))
                beside(file, "new").rename(file)

    def _write_records(self, manifest: Manifest, module_text: bytes) -> None:
        (self.files_dir / layout.RECORDS).mkdir(exist_ok=True)
        replace_file(self.files_dir / layout.MODULE_COPY, module_text, locked=True)
        replace_file(self.files_dir / layout.MANIFEST, formats.encode(manifest), locked=True)

    def _draft_module_file(self, file: Path, text: bytes, journal: Journal) -> None:
        with package_lock(self._settings, self._place.name):
            self._permissions.make_folder(file.parent)
            beside(file, "new").write_bytes(text)
        self._permissions.apply_to_file(beside(file, "new"))
        if (earlier := self.earlier_module_file()) and earlier.exists():
            shut_like(earlier, beside(file, "new"))
        copy = self._place.install_dir / layout.MODULE_COPY
        current = read_if_there(file)
        if journal.leaves_install_alone and current not in (None, text) and current == read_if_there(copy):
            beside(file, "link").symlink_to(copy.absolute())

    def _has_own_folder(self, journal: Journal) -> bool:
        """False if the folder is still, or again, the earlier install."""
        return self._staged or not journal.had_folder or os.path.lexists(self._place.old_tree(journal.id))

    def _keep(self, keep_at: Path) -> None:
        try:
            remove_tree(keep_at)
            keep_at.parent.mkdir(parents=True, exist_ok=True)
            _move_partial(self.files_dir, keep_at, keep_at.with_name(f"{keep_at.name}.part"))
        except OSError:
            with suppress(OSError):
                remove_tree(keep_at)

    def _mount_point_is_intact(self) -> bool:
        """Removing a mount point from outside its namespace detaches the mount without a word."""
        if self._mount_point is None:
            return True
        try:
            return os.path.samestat(os.fstat(self._mount_point), self._place.install_dir.stat())
        except OSError:
            return False

    def _let_go_of_mount_point(self) -> None:
        if self._mount_point is not None:
            descriptor, self._mount_point = self._mount_point, None
            os.close(descriptor)

    def _remove_strays(self, journal: Journal) -> None:
        """Without its mount the build wrote to the real folder. That is no install, unless it has records."""
        if not names_in(self._place.install_dir / layout.RECORDS):
            for name in journal.module_files:
                (self._place.module_folder / name).unlink(missing_ok=True)
            remove_tree(self._place.install_dir)


def keep_module_of(tree: Path, module_file: Path | None, copy: Path) -> None:
    """A rollback needs the module file as it was, and the tree lacks that if `eb` wrote it or someone edited it."""
    text = read_if_there(module_file) if module_file else None
    if module_file and text is not None and text != read_if_there(tree / layout.MODULE_COPY):
        copy.touch(0o600)
        copy.write_bytes(text)
        copy.chmod(module_file.stat().st_mode & 0o666)
        shut_like(module_file, copy)
        files.flush(copy)


def _move_partial(source: Path, target: Path, via: Path) -> None:
    source.chmod(source.stat().st_mode | 0o700)  # a folder changes its parent only if it is writable
    move_tree(source, target, via)
