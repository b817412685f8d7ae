"""The rights of what is written into a cache's folder, which several users may fill."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

from stoker.system.atomic import replacing

_OPEN_TO_WRITERS = stat.S_IWGRP | stat.S_IWOTH


def write_shared(top: Path, path: str, content: IO[bytes], umask: int | None, group: int | None) -> None:
    """Rights follow the site's umask; without one, a folder that others may write to hands its rights down.

    Only `group`, if given, may read the file.
    """
    if not top.is_dir():
        top.parent.mkdir(parents=True, exist_ok=True)
        _make_folder(top, umask, None)
    shared = status if (status := top.stat()).st_mode & _OPEN_TO_WRITERS else None
    for folder in reversed(Path(path).parents[:-1]):
        _make_folder(top / folder, umask, shared)
    mode = 0o666 & ~umask if umask is not None else shared.st_mode & 0o664 if shared else None
    with replacing(top / path, mode if group is None else 0o600) as file:
        if group is not None:
            _shut(file.fileno(), group, mode or 0o640)
        elif shared:
            _join_group(file.fileno(), shared)
        shutil.copyfileobj(content, file)


def _make_folder(folder: Path, umask: int | None, shared: os.stat_result | None) -> None:
    try:
        folder.mkdir()
    except FileExistsError:
        return
    if shared:
        _join_group(folder, shared)
    if umask is not None:
        folder.chmod(0o777 & ~umask | folder.stat().st_mode & stat.S_ISGID)
    elif shared:
        folder.chmod(stat.S_IMODE(shared.st_mode))


def _join_group(file: Path | int, shared: os.stat_result) -> None:
    """As a set-group-ID bit would have it, for those who are in the group."""
    with suppress(OSError):
        os.chown(file, -1, shared.st_gid)


def _shut(descriptor: int, group: int, mode: int) -> None:
    with suppress(OSError):  # a default ACL of the folder would let more users in
        os.removexattr(descriptor, "system.posix_acl_access")
    os.fchown(descriptor, -1, group)
    os.fchmod(descriptor, mode & 0o660)
