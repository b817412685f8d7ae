"""Locks on files. The kernel releases them when their owner dies."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.settings import Settings
from stoker.store.layout import state_dir
from stoker.store.permissions import Permissions

PACKAGE_SUFFIX = ".package"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def open_shared(path: Path) -> int:
    """Open a lock file that whoever may write to its folder can lock too."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    with suppress(OSError):  # it is a colleague's
        folder = path.parent.stat()
        os.fchmod(descriptor, folder.st_mode & 0o666)
        os.fchown(descriptor, -1, folder.st_gid)
    return descriptor


def acquire(path: Path, *, wait: bool) -> int | None:
    """A descriptor that holds the lock and is closed on exec, or None if another process holds it."""
    while True:
        descriptor = open_shared(path)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        except FileNotFoundError:
            pass  # its last owner removed it between our opening and our locking
        except BaseException as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            if isinstance(error, OSError) and error.errno in _NO_LOCKS:
                hint = "mount it with locks: `flock` on Lustre, and not `nolock` on NFS"
                raise StokerError("this file system has no file locks", file=path.parent, hint=hint) from None
            raise
        os.close(descriptor)


def release(path: Path, descriptor: int) -> None:
    try:
        with suppress(OSError):
            path.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a process forked meanwhile shares the descriptor
    finally:
        os.close(descriptor)


@contextmanager
def package_lock(settings: Settings, name: str) -> Iterator[None]:
    """Held for a moment, around changes to what a package's versions share: its folders and its .modulerc."""
    Permissions(settings).make_folder(state_dir(settings))
    path = state_dir(settings) / (name + PACKAGE_SUFFIX)
    descriptor = acquire(path, wait=True)
    assert descriptor is not None
    try:
        yield
    finally:
        release(path, descriptor)
