"""EasyBuild sets an install's permissions before its last hooks. stoker sets them after, and so has to keep theirs."""

import grp
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.settings import Settings
from stoker.store.permissions import Rights, denied_in_installs, usual_mode
from stoker.system.files import walk

AFTER_PERMISSIONS = frozenset({
    "post_permissions_hook", "pre_package_hook", "post_package_hook", "pre_testcases_hook", "post_testcases_hook",
    "post_easyblock_hook",
})  # fmt: skip


@contextmanager
def noting_rights(root: Path, settings: Settings, earlier: Rights, noted: dict[str, tuple[int, str]]) -> Iterator[None]:
    """The hook finds the modes that the install would get, and `noted` receives those that it changes."""
    denied = denied_in_installs(settings)
    of_folders = stat.S_ISGID if settings.set_gid_bit else 0
    for name, status in _statuses(root).items():
        sticky = stat.S_ISVTX if settings.sticky_bit and name == "." else 0
        mode = earlier[name][0] if name in earlier else usual_mode(status, denied, of_folders | sticky)
        if mode != stat.S_IMODE(status.st_mode):
            os.chmod(root / name, mode)
    before = _statuses(root)
    yield
    os.umask(umask := os.umask(0o077))
    for name, status in _statuses(root).items():
        mode, old = stat.S_IMODE(status.st_mode), before.get(name)
        is_regrouped = status.st_gid not in ((old.st_gid,) if old else (before["."].st_gid, os.getegid()))
        as_found = (stat.S_IMODE(old.st_mode),) if old else (0o666 & ~umask, 0o777 & ~umask)
        if is_regrouped or (mode if old else mode & 0o777) not in as_found:
            noted[name] = mode, _group_name(status.st_gid) if is_regrouped else earlier.get(name, (0, ""))[1]
        if stat.S_ISDIR(status.st_mode) and ~mode & stat.S_IRWXU:  # the commit has yet to write its records
            os.chmod(root / name, mode | stat.S_IRWXU)


def _statuses(root: Path) -> dict[str, os.stat_result]:
    if not root.is_dir():
        return {}
    return {".": root.stat(), **{name: entry.stat() for name, entry in walk(root) if not entry.is_symlink()}}


def _group_name(number: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(number).gr_name
    return str(number)
