"""Read the entries of a tar stream: V7, ustar, GNU and pax.

The standard library's reader spends longer on a header than the kernel does on creating the file.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

from stoker.sources.compression import CHUNK, DamagedArchiveError, drain

Kind = Literal["file", "dir", "symlink", "hardlink", "other"]

_BLOCK = 512
_HEADER = struct.Struct("100s8s16x12s12s8sc100s6s82x155s12x")
_KINDS: dict[bytes, Kind] = {b"1": "hardlink", b"2": "symlink", b"5": "dir", b"D": "dir"}
_KINDS |= dict.fromkeys((b"3", b"4", b"6", b"V"), "other")
_MAX_METADATA = 1 << 20
_MAX_METADATA_HEADERS = 16


class SparseError(Exception):
    """The archive holds a sparse file, which only GNU tar restores."""


class TarEntry(NamedTuple):
    kind: Kind
    name: bytes
    mode: int
    mtime: float
    size: int = 0
    link: bytes = b""


def entries(stream: IO[bytes]) -> Iterator[TarEntry]:
    """After each entry, the caller reads exactly `size` bytes from the stream."""
    extended: dict[bytes, bytes] = {}
    metadata_headers = 0
    while (header := stream.read(_BLOCK)).strip(b"\0"):
        try:
            flag, entry = _parse(header, extended)
            if flag in b"LKxXg":
                metadata_headers += 1
                if entry.size > _MAX_METADATA or metadata_headers > _MAX_METADATA_HEADERS:
                    raise ValueError
                extended |= _metadata(flag, stream.read(entry.size))
        except (ValueError, OverflowError, struct.error):
            raise DamagedArchiveError(
                "it is cut short" if len(header) < _BLOCK else "it has no valid tar header"
            ) from None
        if flag not in b"LKxXg":
            if flag == b"S" or (extended and any(key.startswith(b"GNU.sparse") for key in extended)):
                raise SparseError
            yield entry
            extended, metadata_headers = {}, 0
        stream.read(-entry.size % _BLOCK)
    drain(stream, CHUNK)


def _parse(header: bytes, extended: dict[bytes, bytes]) -> tuple[bytes, TarEntry]:
    name, mode, size, mtime, checksum, flag, link, magic, prefix = _HEADER.unpack(header)
    _check(header, checksum)
    size, mtime = _number(size), _number(mtime)
    name, link = name.partition(b"\0")[0], link.partition(b"\0")[0]
    if magic == b"ustar\0" and prefix[0]:
        name = prefix.partition(b"\0")[0] + b"/" + name
    if extended and flag not in b"LKxXg":
        name, link = extended.get(b"path") or name, extended.get(b"linkpath") or link
        size, mtime = int(extended.get(b"size") or size), float(extended.get(b"mtime") or mtime)
    if size < 0 or b"\0" in name + link or not abs(mtime) < 2**62:
        raise ValueError
    kind = _KINDS.get(flag) or ("dir" if name.endswith(b"/") else "file")
    return flag, TarEntry(kind, name, _number(mode), mtime, 0 if flag in b"125" else size, link)


def _check(header: bytes, field: bytes) -> None:
    # The low half of Adler-32 is one more than the sum of up to 256 bytes, and comes far quicker than sum().
    total = (zlib.adler32(header[:256]) & 0xFFFF) + (zlib.adler32(header[256:]) & 0xFFFF) - 2 - sum(field) + 256
    expected = _number(field)
    if expected != total and expected != total - 256 * sum(byte > 127 for byte in header):
        raise ValueError


def _number(field: bytes) -> int:
    if field[0] == 0xFF:
        return int.from_bytes(field, signed=True)
    if field[0] == 0x80:
        return int.from_bytes(field[1:])
    return int(field.partition(b"\0")[0].strip() or b"0", 8)


def _metadata(flag: bytes, data: bytes) -> dict[bytes, bytes]:
    if flag in b"LK":
        return {b"path" if flag == b"L" else b"linkpath": data.partition(b"\0")[0]}
    records = {}
    start = 0
    while flag != b"g" and start < len(data) and data[start]:
        space = data.index(b" ", start)
        end = start + int(data[start:space])
        if end <= space:
            raise ValueError
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        records[key] = value
        start = end
    return records
