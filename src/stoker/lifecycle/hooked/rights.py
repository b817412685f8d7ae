"""EasyBuild sets an install's permissions before its last hooks. stoker sets them after, which would undo theirs."""

import os
import stat
from pathlib import Path

from stoker.settings import Settings
from stoker.system.files import walk

AFTER_PERMISSIONS = frozenset({
    "post_permissions_hook", "pre_package_hook", "post_package_hook", "pre_testcases_hook", "post_testcases_hook",
    "post_easyblock_hook",
})  # fmt: skip


def modes_in(root: Path) -> dict[str, int]:
    if not root.is_dir():
        return {}
    below = {entry.path: entry.stat().st_mode for _, entry in walk(root) if not entry.is_symlink()}
    return {str(root): root.stat().st_mode, **below}


def change_to_be_undone(before: dict[str, int], after: dict[str, int], settings: Settings) -> str | None:
    os.umask(umask := os.umask(0o077))
    opens_to_others = not settings.group and not (settings.umask or 0) & stat.S_IROTH
    group_writes = (
        settings.group_writable_installdir or not (0o022 if settings.umask is None else settings.umask) & 0o020
    )
    for path, mode in after.items():
        old = before.get(path, 0o666 & ~umask)
        if opens_to_others and old & ~mode & stat.S_IROTH:
            return f"shuts others out of {path}"
        if not group_writes and path in before and mode & ~old & stat.S_IWGRP:
            return f"lets the group write to {path}"
    return None
