"""Unpack a zip file with the names, modes, links and times that `unzip` gives."""

import lzma
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from stoker.sources.archives.compression import DamagedArchiveError
from stoker.sources.archives.tree import ArchiveEntry, Tree, UnpackBudget

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, struct.error)
_UNIX = 3
_UTF8_NAME = 0x800
_UNIX_TIMES = 0x5455
_UNICODE_PATH = 0x7075
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def unpack_zip(archive: Path, tree: Tree) -> bool:
    """False, with nothing written, if it uses a method that only `unzip` knows."""
    try:
        with zipfile.ZipFile(archive) as file:
            headers = file.infolist()
            UnpackBudget(archive.stat().st_size).spend(sum(header.file_size for header in headers), len(headers))
            if any(header.compress_type not in _METHODS for header in headers):
                return False
            for header in headers:
                entry = _entry(header)
                with file.open(header) as content:
                    if entry.kind == "symlink":
                        entry = entry._replace(size=0, link=content.read(4096))
                    tree.add(entry, content)
    except _DAMAGE as error:
        raise DamagedArchiveError(str(error)) from None
    return True


def only_file_in(archive: Path, limit: int) -> bytes:
    """Its first `limit` bytes."""
    try:
        with zipfile.ZipFile(archive) as file:
            names = [name for name in file.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
            if len(names) != 1:
                raise DamagedArchiveError(f"it holds {len(names)} files instead of one")
            with file.open(names[0]) as content:
                return content.read(limit)
    except _DAMAGE as error:
        raise DamagedArchiveError(str(error)) from None


def _entry(header: zipfile.ZipInfo) -> ArchiveEntry:
    name, mtime = _name(header), _mtime(header)
    mode = header.external_attr >> 16 if header.create_system == _UNIX else 0
    if header.create_system != _UNIX:
        name = name.replace(b"\\", b"/")
    if name.endswith(b"/"):
        return ArchiveEntry("dir", name, mode or 0o777, mtime)
    return ArchiveEntry("symlink" if stat.S_ISLNK(mode) else "file", name, mode or 0o666, mtime, header.file_size)


def _name(header: zipfile.ZipInfo) -> bytes:
    """From the header itself, since `filename` depends on the version of Python."""
    stored = header.orig_filename.encode("utf-8" if header.flag_bits & _UTF8_NAME else "cp437")
    for field in _extra_fields(header, _UNICODE_PATH):
        if field[5:] and field[:5] == struct.pack("<BI", 1, zlib.crc32(stored)):
            stored = field[5:]
    return stored.partition(b"\0")[0]


def _mtime(header: zipfile.ZipInfo) -> float:
    for field in _extra_fields(header, _UNIX_TIMES):
        if len(field) >= 5 and field[0] & 1:
            return int.from_bytes(field[1:5], "little")
    return time.mktime((*header.date_time, 0, 0, -1))


def _extra_fields(header: zipfile.ZipInfo, wanted: int) -> Iterator[bytes]:
    extra = header.extra
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == wanted:
            yield extra[4 : 4 + length]
        extra = extra[4 + length :]
