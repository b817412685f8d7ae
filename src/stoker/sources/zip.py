"""Unpack a zip file with the modes, links and times that `unzip` gives."""

import lzma
import os
import stat
import struct
import time
import zipfile
import zlib
from pathlib import Path

from stoker.sources.compression import DamagedArchiveError
from stoker.sources.tar import TarEntry
from stoker.sources.tree import Tree, UnpackBudget

_UNIX = 3
_UTF8_NAME = 0x800
_UNIX_TIMES = 0x5455
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def unpack_zip(archive: Path, tree: Tree) -> bool:
    """False, with nothing written, if it uses a method that only `unzip` knows."""
    try:
        with zipfile.ZipFile(archive) as file:
            members = file.infolist()
            UnpackBudget(archive.stat().st_size).spend(sum(member.file_size for member in members), len(members))
            if any(member.compress_type not in _METHODS for member in members):
                return False
            for member in members:
                entry = _entry(member)
                with file.open(member) as content:
                    if entry.kind == "symlink":
                        entry = entry._replace(size=0, link=content.read(4096))
                    tree.add(entry, content)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, struct.error) as error:
        raise DamagedArchiveError(str(error)) from None
    return True


def _entry(member: zipfile.ZipInfo) -> TarEntry:
    name = os.fsencode(member.filename) if member.flag_bits & _UTF8_NAME else member.filename.encode("cp437")
    mode = member.external_attr >> 16 if member.create_system == _UNIX else 0
    if member.create_system != _UNIX:
        name = name.replace(b"\\", b"/")
    if name.endswith(b"/"):
        return TarEntry("dir", name, mode or 0o777, _mtime(member))
    return TarEntry("symlink" if stat.S_ISLNK(mode) else "file", name, mode or 0o666, _mtime(member), member.file_size)


def _mtime(member: zipfile.ZipInfo) -> float:
    extra = member.extra
    while len(extra) >= 9:
        kind, length, flags, mtime = struct.unpack_from("<HHBI", extra)
        if kind == _UNIX_TIMES and flags & 1:
            return float(mtime)
        extra = extra[4 + length :]
    return time.mktime((*member.date_time, 0, 0, -1))
