"""Who may read and change what is left in the prefix."""

import os
import stat
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.errors import InputError
from stoker.settings import Settings
from stoker.store.layout import state_dir
from stoker.system.files import walk

_DEFAULT_UMASK = 0o022
_NO_GROUP = -1
_SHARED_BY_ITS_GROUP = stat.S_ISGID | stat.S_IWGRP
_ACCESS_LIST = "system.posix_acl_access"

Rights = Mapping[str, tuple[int, str]]
"""By relative path, a mode and the name of a group, which may be empty."""


class Permissions:
    """Everyone gets the owner's rights, less the umask. With a group, those outside it get none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._group = _NO_GROUP if settings.group is None else group_id(settings.group)
        self._umask = (_DEFAULT_UMASK if settings.umask is None else settings.umask) & 0o077
        self._set_gid = stat.S_ISGID if settings.set_gid_bit else 0
        self._sticky = stat.S_ISVTX if settings.sticky_bit else 0

    def apply_to_install(self, root: Path, spared: Container[str] = (), given: Rights | None = None) -> None:
        """`spared` holds relative paths that stay as they are, and `given` those that have rights of their own."""
        read_only = 0o222 if self._settings.read_only_installdir else 0
        denied, given = denied_in_installs(self._settings) | read_only, given or {}
        # Files that were moved or copied with their owner have not taken on a set-group-ID folder's group.
        above = root.parent.stat()
        inherited = above.st_gid if above.st_mode & stat.S_ISGID and _is_member(above.st_gid) else _NO_GROUP
        group = inherited if self._group == _NO_GROUP else self._group
        set_gid = self._set_gid | above.st_mode & stat.S_ISGID

        def settle(name: str, path: str, status: os.stat_result, bits: int) -> None:
            if name not in given or stat.S_ISLNK(status.st_mode):
                _apply(path, status, denied, group, bits)
                return
            mode, own_group = given[name]
            if (number := group_id(own_group) if own_group else group) not in (_NO_GROUP, status.st_gid):
                os.chown(path, -1, number)
            os.chmod(path, mode & ~read_only)

        settle(".", str(root), root.lstat(), set_gid | self._sticky)
        for path, entry in walk(root):
            if path not in spared:
                settle(path, entry.path, entry.stat(follow_symlinks=False), set_gid)

    def apply_to_file(self, path: Path) -> None:
        """As with `eb`, a group shuts nobody out of a module file."""
        _apply(str(path), path.lstat(), self._umask, self._group, 0)

    def shut_to_others(self, path: Path) -> None:
        """For what holds the makings of a restricted install: its staging folder, build folder and log."""
        if self._group != _NO_GROUP:
            os.chown(path, -1, self._group)
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o007)

    def make_folder(self, folder: Path) -> None:
        """Make a folder that several installs share. One that exists is the site's, and stays as it is."""
        if folder.is_dir():
            return
        self.make_folder(folder.parent)
        colleagues = _rights_of_colleagues(self._settings)
        try:
            folder.mkdir()
        except FileExistsError:
            return
        status = folder.stat()
        # Without a setting, a umask of 002 in the shell still lets colleagues install beside this.
        rights = status.st_mode | 0o755 | colleagues if self._settings.umask is None else 0o777 & ~self._umask
        if self._group not in (_NO_GROUP, status.st_gid):
            os.chown(folder, -1, self._group)
        mode = rights & 0o777 | status.st_mode & stat.S_ISGID | self._set_gid
        if not folder.is_relative_to(state_dir(self._settings)):  # where colleagues clear up after each other
            mode |= self._sticky
        if mode != stat.S_IMODE(status.st_mode):
            folder.chmod(mode)

    def make_lock_folder(self, folder: Path) -> None:
        """Whoever may install in the folder above must be able to lock, whatever the umask of its maker."""
        self.make_folder(folder)
        status, above = folder.stat(), folder.parent.stat()
        if status.st_uid == os.geteuid() and above.st_mode & 0o022 & ~status.st_mode:
            with suppress(PermissionError):
                os.chown(folder, -1, above.st_gid)
            folder.chmod(stat.S_IMODE(above.st_mode) | stat.S_IRWXU)


def denied_in_installs(settings: Settings) -> int:
    """The bits that the group and others don't get."""
    denied = (_DEFAULT_UMASK if settings.umask is None else settings.umask) & 0o077 | (0o007 if settings.group else 0)
    if (group_writes := settings.group_writable_installdir) is None:
        return denied
    return denied & ~0o020 | 0o002 if group_writes else denied | 0o022


def usual_mode(status: os.stat_result, denied: int, of_folders: int) -> int:
    is_folder = stat.S_ISDIR(status.st_mode)
    owner = 0o7 if is_folder else status.st_mode >> 6 & 0o7 | 0o4
    return owner * 0o111 & ~denied | status.st_mode & 0o7000 | (of_folders if is_folder else 0)


def _apply(path: str, status: os.stat_result, denied: int, group: int, set_gid: int) -> None:
    regrouped = group not in (_NO_GROUP, status.st_gid)
    if regrouped:
        os.chown(path, -1, group, follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        return
    mode = usual_mode(status, denied, set_gid)
    if regrouped or mode != stat.S_IMODE(status.st_mode):
        os.chmod(path, mode)


def restricting_group(install_dir: Path) -> str | None:
    """The group to which an install is restricted, whether by stoker, by `eb` or by hand."""
    import grp

    try:
        status = install_dir.stat()
    except OSError:
        return None
    if not _is_shut(status):
        return None
    with suppress(KeyError):
        return grp.getgrgid(status.st_gid).gr_name
    return str(status.st_gid)


def shut_as_before(earlier: Path, new: Path) -> None:
    """What others could not reach in an earlier install, the whole or a part, they can't in the new one."""
    if _is_shut(earlier.stat()):
        shut_like(earlier, new)
        return
    inside = f"{os.path.realpath(new)}/"
    for path, entry in walk(earlier, skip_shut=True):
        if _is_shut(entry.stat(follow_symlinks=False)) and os.path.realpath(new / path) == inside + path:
            with suppress(FileNotFoundError, NotADirectoryError):
                shut_like(earlier / path, new / path)


def shut_like(model: Path, path: Path) -> None:
    """If others are shut out of the model, admit to the path only whom the model admits."""
    admits, status = model.stat(), path.stat()
    if not _is_shut(admits) or os.path.samestat(admits, status):
        return
    if not _is_shut(status) and _is_member(admits.st_gid):  # or else it has been given to a group already
        os.chown(path, -1, admits.st_gid)
    group_stays = admits.st_mode & 0o050 and (_is_shut(status) or _is_member(admits.st_gid))
    with suppress(OSError):  # it has no list
        os.setxattr(path, _ACCESS_LIST, os.getxattr(model, _ACCESS_LIST))
    path.chmod(stat.S_IMODE(status.st_mode) & ~(0o007 if group_stays else 0o077))


def _is_shut(status: os.stat_result) -> bool:
    return not status.st_mode & (stat.S_IROTH | stat.S_IXOTH)


@contextmanager
def site_umask(settings: Settings) -> Iterator[None]:
    """For downloads, logs, build folders and the history, which colleagues add to."""
    before = os.umask(0o077)
    os.umask(before & ~_rights_of_colleagues(settings) if settings.umask is None else settings.umask)
    try:
        yield
    finally:
        os.umask(before)


def _rights_of_colleagues(settings: Settings) -> int:
    """A prefix that is set-group-ID and writable for its group is meant for all of the group to install in."""
    if settings.group_writable_installdir:
        return stat.S_IRWXG
    for folder in (settings.software_dir, settings.prefix, *settings.prefix.parents):
        with suppress(OSError):
            return stat.S_IRWXG if folder.stat().st_mode & _SHARED_BY_ITS_GROUP == _SHARED_BY_ITS_GROUP else 0
    return 0


def group_id(name: str) -> int:
    """That of a group to which this user can give files. A number needs no entry in the system's list."""
    import grp

    try:
        number = int(name) if name.isdecimal() and int(name) < 2**32 - 1 else grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        raise InputError(f"there is no group {name!r}", hint="`id` lists your groups") from None
    if not _is_member(number):
        raise InputError(f"you are not in the group {name!r}, so you can't give files to it", hint="`id` lists yours")
    return number


def _is_member(group: int) -> bool:
    return os.geteuid() == 0 or group in (os.getegid(), *os.getgroups())
