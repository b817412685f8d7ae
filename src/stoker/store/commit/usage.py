"""Keep an install in its place while other builds use it.

Each install has one byte of one file. Builds share a lock on it; removing the install, or moving it aside, needs the
byte alone. Whoever has it alone waits for nothing else, so there is no deadlock.
"""

import errno
import fcntl
import hashlib
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from stoker.errors import StokerError
from stoker.store.commit import flocks
from stoker.store.commit.locks import recover_abandoned
from stoker.store.layout import journal_name, state_dir
from stoker.store.prefix import Store

_FLOCK = struct.Struct("hhqqi4x")  # kind, whence, start, length, process


@contextmanager
def using(store: Store, modules: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
    """For the length of a build that needs these modules of the prefix, and all that they load."""
    found = list(dict.fromkeys(modules))
    with _opened(store) as descriptor:
        for name in found:
            if _lock(descriptor, name, fcntl.F_RDLCK, on_wait, f"another stoker, which is changing {name}"):
                recover_abandoned(store)  # in case it let go by dying
            with suppress(StokerError):  # the build itself says what is missing
                module = store.module(name)
                found += [other for other in (module.alias_of, *module.loads) if other and other not in found]
        yield


@contextmanager
def unused(store: Store, module: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    """Wait until no build uses a module, and let none start. The caller holds the module's lock."""
    with _opened(store) as descriptor:
        _lock(descriptor, module, fcntl.F_WRLCK, on_wait, "another build that uses it")
        yield


@contextmanager
def _opened(store: Store) -> Iterator[int | None]:
    descriptor = None
    try:
        descriptor = flocks.open_shared(state_dir(store.settings) / "in-use")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # nobody locks a file that can't even be made
            raise
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            with suppress(OSError):  # a process forked meanwhile shares the descriptor
                fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, 0, 0, 0))
            os.close(descriptor)


def _lock(descriptor: int | None, module: str, kind: int, on_wait: Callable[[str], None], whom: str) -> bool:
    """Whether it had to wait."""
    try:
        byte = int.from_bytes(hashlib.sha256(os.fsencode(journal_name(module))).digest()[:7])
    except StokerError:
        return False  # no name of an install, as that of an external module may be
    if descriptor is None:
        return False
    request = _FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0)
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, request)
    except (BlockingIOError, PermissionError):
        on_wait(whom)
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW, request)
        return True
    return False
