"""Who may read and change what is left in the prefix."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stoker.errors import InputError
from stoker.settings import Settings
from stoker.system.files import walk

_DEFAULT_UMASK = 0o022


class Permissions:
    """Everyone gets the owner's rights, less the umask. With a group, those outside it get none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._group = -1 if settings.group is None else _group_id(settings.group)
        self._umask = (_DEFAULT_UMASK if settings.umask is None else settings.umask) & 0o077
        self._set_gid = stat.S_ISGID if settings.set_gid_bit else 0

    def apply_to_install(self, root: Path) -> None:
        denied = self._umask | (0o007 if self._settings.group else 0)
        if (group_writes := self._settings.group_writable_installdir) is not None:
            denied = denied & ~0o020 | 0o002 if group_writes else denied | 0o022
        denied |= 0o222 if self._settings.read_only_installdir else 0
        self._apply(str(root), root.lstat(), denied)
        for _, entry in walk(root):
            self._apply(entry.path, entry.stat(follow_symlinks=False), denied)

    def apply_to_file(self, path: Path) -> None:
        """As with `eb`, a group shuts nobody out of a module file."""
        self._apply(str(path), path.lstat(), self._umask)

    def make_folder(self, folder: Path) -> None:
        """Make a folder that several installs share. One that exists is the site's, and stays as it is."""
        if folder.is_dir():
            return
        self.make_folder(folder.parent)
        try:
            folder.mkdir()
        except FileExistsError:
            return
        status = folder.stat()
        # Without a setting, a umask of 002 in the shell still lets colleagues install beside this.
        rights = status.st_mode | 0o755 if self._settings.umask is None else 0o777 & ~self._umask
        if self._group not in (-1, status.st_gid):
            os.chown(folder, -1, self._group)
        mode = rights & 0o777 | status.st_mode & stat.S_ISGID | self._set_gid
        if mode != stat.S_IMODE(status.st_mode):
            folder.chmod(mode)

    def _apply(self, path: str, status: os.stat_result, denied: int) -> None:
        regrouped = self._group not in (-1, status.st_gid)
        if regrouped:
            os.chown(path, -1, self._group, follow_symlinks=False)
        if stat.S_ISLNK(status.st_mode):
            return
        is_folder = stat.S_ISDIR(status.st_mode)
        owner = 0o7 if is_folder else status.st_mode >> 6 & 0o7 | 0o4
        mode = owner * 0o111 & ~denied | status.st_mode & 0o7000 | (self._set_gid if is_folder else 0)
        if regrouped or mode != stat.S_IMODE(status.st_mode):
            os.chmod(path, mode)


@contextmanager
def site_umask(settings: Settings) -> Iterator[None]:
    """For downloads, logs and the history, which colleagues add to."""
    before = None if settings.umask is None else os.umask(settings.umask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def _group_id(name: str) -> int:
    import grp

    try:
        group = grp.getgrgid(int(name)) if name.isdecimal() else grp.getgrnam(name)
    except (KeyError, OverflowError, ValueError):
        raise InputError(f"there is no group {name!r}", hint="`id` lists your groups") from None
    if os.geteuid() != 0 and group.gr_gid not in (os.getegid(), *os.getgroups()):
        raise InputError(f"you are not in the group {name!r}, so you can't give files to it", hint="`id` lists yours")
    return group.gr_gid
