"""A disposable store of what was read from files. If it is damaged, read-only or busy, stoker works without it."""

import os
import sqlite3
import sys
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from stoker import __version__

FORMAT = 1
OS_RELEASE = "/etc/os-release"
SETTLE_SECONDS = 2  # file times are this coarse on some file systems
TABLE = "CREATE TABLE IF NOT EXISTS entries (path BLOB PRIMARY KEY, stamp TEXT, label TEXT, checksum INT, data BLOB)"
# The stamps and labels of all entries can then be read without paging through their data.
COVER = "CREATE INDEX IF NOT EXISTS labels ON entries (path, stamp, label)"


@cache
def _reader_stamp() -> str:
    """Changes with the reader's code and with the facts about the host that a recipe can use."""
    top = os.path.dirname(os.path.dirname(__file__))
    folders = (os.path.join(top, room) for room in ("", "collection", "language", "reading"))
    code = [(file.name, file.stat().st_mtime_ns) for folder in folders for file in os.scandir(folder) if file.is_file()]
    release = os.path.exists(OS_RELEASE) and os.stat(OS_RELEASE).st_mtime_ns
    facts = (__version__, sorted(code), sys.version, os.path.expanduser("~"), release)
    return f"{zlib.crc32(ascii(facts).encode()):x}"


def stamp_of(*paths: str) -> str | None:
    """Changes when any of the files does. None: one is so new that another edit might leave its time the same."""
    stamp = _reader_stamp()
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            stamp += " "
            continue
        if abs(time.time() - status.st_mtime) < SETTLE_SECONDS:
            return None
        stamp += f" {status.st_mtime_ns}.{status.st_ctime_ns}.{status.st_size}"
    return stamp


def changed_at(path: str | bytes) -> int:
    """A cheaper stamp, for checking thousands of folders. It does not tell whether the time can be trusted yet."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_mtime_ns + status.st_ctime_ns


class Cache:
    """Entries by path. Each has the stamp of its files, a short label, and data. Changes wait for `save`."""

    def __init__(self, folder: Path | None, kind: str) -> None:
        self._file = folder and folder / f"{kind}-{FORMAT}-{os.uname().machine}.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._usable = bool(self._file and os.path.isfile(self._file))
        self._damaged = False
        self._new: list[tuple[bytes, str, str, int, bytes]] = []

    def _rows(self, query: str, *values: object) -> list[tuple]:  # type: ignore[type-arg]
        if not self._usable:
            return []
        try:
            self._connection = self._connection or sqlite3.connect(str(self._file), timeout=1, check_same_thread=False)
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self._usable = False
            self._damaged = getattr(error, "sqlite_errorname", "") not in ("SQLITE_BUSY", "SQLITE_CANTOPEN")
            return []

    def labels(self, folder: str) -> dict[str, tuple[str, str]]:
        """The stamp and label of each entry below a folder."""
        start = os.fsencode(folder.rstrip("/"))
        query = "SELECT path, stamp, label FROM entries INDEXED BY labels WHERE path > ? AND path < ?"
        rows = self._rows(query, start + b"/", start + b"0")
        return {os.fsdecode(path): (stamp, label) for path, stamp, label in rows if isinstance(path, bytes)}

    def data(self, path: str, stamp: str | None) -> bytes | None:
        query = "SELECT checksum, data FROM entries WHERE path = ? AND stamp = ?"
        return next(
            (data for checksum, data in self._rows(query, os.fsencode(path), stamp) if _holds(checksum, data)), None
        )

    def put(self, path: str, stamp: str | None, label: str, data: bytes) -> None:
        if stamp and self._file:
            self._new.append((os.fsencode(path), stamp, label, zlib.crc32(data), data))

    def save(self) -> None:
        """Also closes the file, which must not stay open across a fork. It opens again on demand."""
        if self._connection:
            self._connection.close()
            self._connection = None
        if not (self._new and self._file):
            return
        with suppress(OSError, sqlite3.Error):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if self._damaged:
                self._file.unlink(missing_ok=True)
            self._write(self._file)
            self._usable, self._damaged = True, False
        self._new = []

    def _write(self, file: Path) -> None:
        connection = sqlite3.connect(file, timeout=2, isolation_level=None)
        try:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(TABLE)
            connection.execute(COVER)
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", self._new)
            connection.execute("COMMIT")
        finally:
            connection.close()


def _holds(checksum: object, data: object) -> bool:
    return isinstance(data, bytes) and zlib.crc32(data) == checksum
