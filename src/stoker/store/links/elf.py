"""What the dynamic loader reads of an ELF file, and nothing else. pyelftools takes far longer for the same facts."""

import os
import re
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from msgspec import Struct

MAGIC = b"\x7fELF"
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP, _PT_NOTE = 1, 2, 3, 4
_PF_X, _NT_GNU_BUILD_ID = 1, 3
_DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 5, 14, 15, 29
_ET_EXEC, _ET_DYN = 2, 3
_LINUX_ABIS = (0, 3)
_LONGEST_TABLE = 1 << 20
_PAGE = 4096

Facts = TypeVar("Facts")


class Architecture(NamedTuple):
    bits: int
    byte_order: str
    machine: int


class Text(Struct, frozen=True):
    """A string that the loader uses, and its offset in the file."""

    value: str
    offset: int


class Elf(Struct, frozen=True):
    architecture: Architecture
    needed: tuple[Text, ...] = ()
    rpath: Text | None = None
    runpath: Text | None = None
    soname: Text | None = None
    interpreter: Text | None = None


class _Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int
    flags: int


def read_elf(path: str | os.PathLike[str]) -> Elf | None:
    """None for anything but a well-formed Linux program or shared library."""
    return _examine(path, _read)


def fingerprint(path: str | os.PathLike[str]) -> str | None:
    """Tells programs apart, but is the same after `strip` and `patchelf`: the build ID, or else the end of the code."""
    return _examine(path, _fingerprint)


def _examine(
    path: str | os.PathLike[str], reader: Callable[[int, Architecture, list[_Segment]], Facts]
) -> Facts | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        return reader(descriptor, *_layout(descriptor))
    except (OSError, struct.error, ValueError, OverflowError):
        return None
    finally:
        os.close(descriptor)


def _layout(descriptor: int) -> tuple[Architecture, list[_Segment]]:
    header = os.pread(descriptor, 64, 0)
    if len(header) < 52 or header[:4] != MAGIC or header[7] not in _LINUX_ABIS:
        raise ValueError("it is no ELF file for Linux")
    bits, order = 64 if header[4] == 2 else 32, "<" if header[5] == 1 else ">"
    kind, machine, table, entry_size, count = struct.unpack_from(
        order + ("HH12xQ14xHH" if bits == 64 else "HH8xI10xHH"), header, 16
    )
    layout = struct.Struct(order + ("IIQQ8xQ16x" if bits == 64 else "III4xI4xI4x"))
    if kind not in (_ET_EXEC, _ET_DYN) or entry_size != layout.size:
        raise ValueError("it is neither a program nor a shared library")
    rows = layout.iter_unpack(os.pread(descriptor, entry_size * count, table))
    in_order = ((row[0], *row[2:], row[1]) if bits == 64 else row for row in rows)  # the flags have moved
    return Architecture(bits, order, machine), list(map(_Segment._make, in_order))


def _fingerprint(descriptor: int, architecture: Architecture, segments: list[_Segment]) -> str:
    note = re.escape(struct.pack(architecture.byte_order + "I", _NT_GNU_BUILD_ID)) + rb"GNU\0(.{8})"
    code = b""
    for segment in segments:
        size = min(segment.size, _PAGE)
        if segment.kind == _PT_NOTE and (found := re.search(note, os.pread(descriptor, size, segment.offset), re.S)):
            return found[1].hex()
        if segment.kind == _PT_LOAD and segment.flags & _PF_X and not code:
            code = os.pread(descriptor, size, segment.offset + segment.size - size)
    return f"{zlib.crc32(code):x}"


def _read(descriptor: int, architecture: Architecture, segments: list[_Segment]) -> Elf:
    # In a file of debugging symbols these segments are listed, but empty.
    special = {segment.kind: segment for segment in segments if segment.size}
    if _PT_DYNAMIC not in special:
        return Elf(architecture)
    entries = _dynamic_entries(descriptor, special[_PT_DYNAMIC], architecture)
    strings = _file_offset(dict(entries).get(_DT_STRTAB, -1), segments)

    def texts(wanted: int) -> list[Text]:
        return [_text_at(descriptor, strings + value) for tag, value in entries if tag == wanted]

    rpath, runpath, soname = (next(iter(texts(tag)), None) for tag in (_DT_RPATH, _DT_RUNPATH, _DT_SONAME))
    interpreter = _text_at(descriptor, special[_PT_INTERP].offset) if _PT_INTERP in special else None
    return Elf(architecture, tuple(texts(_DT_NEEDED)), rpath, runpath, soname, interpreter)


def _dynamic_entries(descriptor: int, segment: _Segment, architecture: Architecture) -> list[tuple[int, int]]:
    layout = struct.Struct(architecture.byte_order + ("qQ" if architecture.bits == 64 else "iI"))
    size = min(segment.size, _LONGEST_TABLE) // layout.size * layout.size
    entries = []
    for tag, value in layout.iter_unpack(os.pread(descriptor, size, segment.offset)):
        if tag == 0:
            break
        entries.append((tag, value))
    return entries


def _file_offset(address: int, segments: list[_Segment]) -> int:
    for segment in segments:
        if segment.kind == _PT_LOAD and segment.address <= address < segment.address + segment.size:
            return address - segment.address + segment.offset
    raise ValueError("the string table is not in the file")


def _text_at(descriptor: int, offset: int) -> Text:
    for size in (256, 16384, _LONGEST_TABLE):
        value, end, _ = os.pread(descriptor, size, offset).partition(b"\0")
        if end:
            return Text(os.fsdecode(value), offset)
    raise ValueError("a string has no end")
