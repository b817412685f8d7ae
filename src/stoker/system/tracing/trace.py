"""What processes did to files, gathered call by call."""

import os
import stat
from collections.abc import Callable, Container
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from stoker.system.tracing.seccomp import FileCall

Stamp = tuple[int, int, int]
_NOT_FILES = (b"/proc/", b"/sys/", b"/dev/")


class Opened(NamedTuple):
    location: bytes  # its path by way of no link, though it may be one itself
    stamp: Stamp | None  # as it was first opened; None if it was not there


class Trace(Struct, kw_only=True):
    is_complete: bool = True  # or else more was done than is told here
    read: dict[bytes, Opened] = {}  # by the path that was asked for, without what they had written before
    run: set[bytes] = set()  # the programs among those
    listed: set[bytes] = set()  # folders that they opened
    written: set[bytes] = set()  # locations, also of what was deleted; one that ends in a slash stands for all below
    moved: set[bytes] = set()  # likewise: what was there before, and got another name
    created: set[bytes] = set()  # locations, also of folders, where there was nothing before
    appended: set[bytes] = set()  # those of the written that were opened as a log is
    unfinished: set[bytes] = set()  # written by processes that outlived the work

    def touched(self, location: bytes) -> bool:
        return is_among(location, self.written) or is_among(location, self.moved)


def stamp_of(status: os.stat_result) -> Stamp:
    """Without the time of the last change of status, which a new hard link moves."""
    return status.st_ino, status.st_size, status.st_mtime_ns


def is_among(location: bytes, written: Container[bytes]) -> bool:
    if location in written:
        return True
    while location:
        if location + b"/" in written:
            return True
        location = location.rpartition(b"/")[0]
    return False


class Tracer:
    def __init__(self, on_write: Callable[[bytes], None]) -> None:
        """`on_write` hears of each entry of `written` before the file is touched."""
        self.trace = Trace()
        self.writers: dict[bytes, int] = {}  # the last process to write each
        self._on_write = on_write
        self._seen: set[bytes] = set()
        self._real_folder = cache(os.path.realpath)

    def take(self, call: FileCall) -> None:
        process, effect, path, flags, origin = call
        if origin:
            self._read(origin)
            if effect == "move" and not is_among(location := self._location(origin), self.trace.written):
                self.trace.moved.add(location + b"/")
        if effect == "open" and flags & os.O_DIRECTORY:
            if _is_file_path(path + b"/"):
                self.trace.listed.add(path)
        elif effect == "open" and not flags & (os.O_ACCMODE | os.O_CREAT):
            if path not in self._seen:
                self._read(path)
        elif effect == "mkdir":
            self._note_if_new(self._location(path))
        elif effect == "run":
            if asked := self._read(path):
                self.trace.run.add(asked)
        elif effect == "open":
            self._open_to_write(path, flags, process)
        else:
            self._write(self._location(path) + b"/" * (effect == "move"), process)

    def _open_to_write(self, path: bytes, flags: int, process: int) -> None:
        if not flags & (os.O_TRUNC | os.O_EXCL):  # what was there stays part of it
            self._read(path)
        location = os.path.realpath(path) if os.path.islink(path) else self._location(path)
        self._write(location, process)
        if flags & os.O_APPEND:
            self.trace.appended.add(location)

    def _location(self, path: bytes) -> bytes:
        folder, _, name = path.rstrip(b"/").rpartition(b"/")
        return os.path.join(self._real_folder(folder or b"/"), name)

    def _write(self, location: bytes, process: int) -> None:
        if _is_file_path(location):
            self.writers[location.rstrip(b"/")] = process
            if location not in self.trace.written:
                self.trace.written.add(location)
                self._note_if_new(location.rstrip(b"/"))
                self._on_write(location)

    def _note_if_new(self, location: bytes) -> None:
        if not os.path.lexists(location):
            self.trace.created.add(location)

    def _read(self, path: bytes) -> bytes | None:
        """The key that it has in `read`, if any."""
        self._seen.add(path)
        if not _is_file_path(path):
            return None
        location = self._location(path)
        if is_among(location, self.trace.written):
            target = os.path.realpath(location) if os.path.islink(location) else location
            return None if target == location or os.path.islink(target) else self._read(target)
        try:
            status = os.stat(path)
        except OSError:
            status = None
        if not _is_file_path(location) or (status and not stat.S_ISREG(status.st_mode)):
            return None
        asked = location if b"/../" in path else os.path.normpath(path)
        self.trace.read.setdefault(asked, Opened(location, stamp_of(status) if status else None))
        return asked


def _is_file_path(path: bytes) -> bool:
    return not path.startswith(_NOT_FILES) or path.startswith(b"/dev/shm/")
