"""The one lock between threads, processes, users and machines.

A lock is a file that its holder makes, signs and removes. A record lock of the kernel on that file tells whether the
holder lives. Record locks reach other machines on more file systems than `flock` does, GPFS among them. Where they
don't, a file that another machine signed counts as held.
"""

import errno
import fcntl
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stoker.errors import StokerError
from stoker.system.lock_holder import Holder, Reach, reach_of

_F_OFD_SETLK = 37  # the same on every Linux, but not in the `fcntl` of every Python build
_WHOLE_FILE = struct.Struct("hhqqi4x")  # kind, whence, start, length, process
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_GONE = (errno.ENOENT, errno.ESTALE)  # its last holder has just removed it, here or on another NFS client
_TRIES_WHEN_GONE = 100
_A_MOMENT = 120  # seconds, with room for a slow server and for clocks that disagree
_TIME_TO_OPEN_UP = 2
_LONGEST_PAUSE = 0.5


class BusyError(StokerError):
    """Another process holds the lock."""


class NoLocksError(StokerError):
    """The file system refuses locks."""


def refuse_to_wait(holder: str) -> None:
    raise BusyError(f"it is being changed by {holder}")


def wait_silently(holder: str) -> None:
    pass


@contextmanager
def hold(
    path: Path,
    on_wait: Callable[[str], None] = wait_silently,
    *,
    sleep: Callable[[float], object] = time.sleep,
    brief: bool = False,
    note: str = "",
) -> Iterator[None]:
    """Hold the lock at a path, whose folder exists. Whoever may write to that folder can take turns at it.

    `on_wait` is told once for whom we wait. It and `sleep` may raise to give up.
    A `brief` lock is held only for a moment, so an old one is a dead machine's. Others can read the `note`.
    """
    waiting = pauses(lambda: on_wait(holder_of(path)), sleep)
    while (descriptor := _take(path, brief, note)) is None:
        next(waiting)
    try:
        yield
    finally:
        try:
            with suppress(OSError):
                path.unlink()
        finally:
            _let_go(descriptor)


def is_held(path: Path) -> bool:
    """A lock that a dead process left is cleared away."""
    with suppress(BusyError):
        if os.path.lexists(path):
            with hold(path, refuse_to_wait):
                pass
        return False
    return True


def note_on(path: Path) -> str:
    """What the holder of a lock, live or dead, has noted."""
    with suppress(OSError):
        return Holder.note_in(path.read_bytes())
    return ""


def holder_of(path: Path) -> str:
    """Who holds a lock, in words."""
    with suppress(OSError), open(path, "rb") as file:
        if holder := Holder.read(file.fileno()):
            is_out_of_sight = not holder.can_be_seen(reach_of(file.fileno()))
            advice = f"; this machine cannot see its locks, so if it has ended, remove {path}" * is_out_of_sight
            return f"another stoker ({holder}{advice})"
    return "another stoker"


def pauses(announce: Callable[[], None], sleep: Callable[[float], object] = time.sleep) -> Iterator[None]:
    """Each step sleeps a little longer. The first announces the wait."""
    announce()
    pause = 0.005
    while True:
        sleep(pause)
        pause = min(pause * 1.3, _LONGEST_PAUSE)
        yield


def _take(path: Path, brief: bool, note: str) -> int | None:
    """A descriptor that holds the lock and is closed on exec, or None if another holds it."""
    for _ in range(_TRIES_WHEN_GONE):
        try:
            return _take_once(path, brief, note)
        except OSError as error:
            if error.errno not in _GONE or not path.parent.is_dir():
                raise
    return None


def _take_once(path: Path, brief: bool, note: str) -> int | None:
    is_new = (descriptor := _make(path)) is not None
    if descriptor is None and (descriptor := _open(path)) is None:
        return None
    with ExitStack() as unless_taken:
        unless_taken.callback(_let_go, descriptor)
        reach = reach_of(descriptor)
        while not _lock(descriptor, reach, path, is_new):
            if not (is_new and not reach.is_everywhere):
                return None
            time.sleep(0.001)  # a rival is only looking at our file
        if not os.path.samestat(os.fstat(descriptor), path.lstat()):
            raise FileNotFoundError(errno.ENOENT, "replaced", path)
        reach = reach if _keeps_rivals_out(path) else Reach.NOWHERE
        if not is_new and _may_be_held_elsewhere(descriptor, reach, brief):
            return None
        Holder.this_process(reach).sign(descriptor, note)
        unless_taken.pop_all()
    return descriptor


def _make(path: Path) -> int | None:
    """None if the file is there. Only one can make it, on any file system."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return None
    with suppress(OSError):
        folder = path.parent.stat()
        os.fchmod(descriptor, (folder.st_mode | os.fstat(descriptor).st_mode) & 0o666)
        os.fchown(descriptor, -1, folder.st_gid)
    return descriptor


def _open(path: Path) -> int | None:
    """None if a colleague has just made the file, and is about to open it to us."""
    try:
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    except PermissionError:
        if time.time() - path.lstat().st_mtime < _TIME_TO_OPEN_UP:
            return None
        raise


def _lock(descriptor: int, reach: Reach, path: Path, is_new: bool) -> bool:
    try:
        _set_record_lock(descriptor, fcntl.F_WRLCK)
        if reach is Reach.DISK:  # stoker 0.1.0 takes this one. Only on a local disk are the two kinds sure to be apart.
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        if is_new:
            path.unlink(missing_ok=True)
        hint = "mount it with locks: `flock` or `localflock` on Lustre, and with a lock service on NFS"
        raise NoLocksError("this file system has no file locks", file=path.parent, hint=hint) from None
    return True


def _keeps_rivals_out(path: Path) -> bool:
    """Whether the record lock that we have on a file is worth anything."""
    with open(path, "r+b") as rival:
        try:
            _set_record_lock(rival.fileno(), fcntl.F_WRLCK)
        except (BlockingIOError, PermissionError):
            return True
    return False


def _set_record_lock(descriptor: int, kind: int) -> None:
    fcntl.fcntl(descriptor, _F_OFD_SETLK, _WHOLE_FILE.pack(kind, os.SEEK_SET, 0, 0, 0))


def _may_be_held_elsewhere(descriptor: int, reach: Reach, brief: bool) -> bool:
    """For another's file whose record lock is free."""
    holder = Holder.read(descriptor)
    is_fresh = time.time() - os.fstat(descriptor).st_mtime < _A_MOMENT
    if holder is None:
        return not reach.is_everywhere and is_fresh  # its maker is about to sign it
    return not holder.can_be_seen(reach) and (is_fresh or not brief)


def _let_go(descriptor: int) -> None:
    """Closing is not enough if a process that was forked meanwhile shares the descriptor."""
    try:
        with suppress(OSError):
            _set_record_lock(descriptor, fcntl.F_UNLCK)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    finally:
        os.close(descriptor)
