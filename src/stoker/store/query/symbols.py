"""The names that an ELF file offers to the dynamic loader, and those that it needs from it."""

import os
import struct
from typing import BinaryIO, NamedTuple

from stoker.store.links.elf import MAGIC

_SHT_DYNSYM = 11
_STB_LOCAL, _STB_GLOBAL = 0, 1
_LONGEST_TABLE = 256 << 20


class Symbols(NamedTuple):
    offered: frozenset[bytes]
    needed: frozenset[bytes]  # weak ones are left out, as they may be absent


def read_symbols(path: str) -> Symbols | None:
    """None if the file has no table of them that can be read."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return _read(file)
    except (OSError, struct.error, ValueError, IndexError, OverflowError):
        return None


def _read(file: BinaryIO) -> Symbols | None:
    def piece(offset: int, size: int) -> bytes:
        return os.pread(file.fileno(), min(size, _LONGEST_TABLE), offset)

    header = piece(0, 64)
    if not header.startswith(MAGIC):
        return None
    is_wide, order = header[4] == 2, "<" if header[5] == 1 else ">"
    start, count = struct.unpack_from(order + ("40xQ12xH" if is_wide else "32xI12xH"), header)
    section = struct.Struct(order + ("4xI16xQQI20x" if is_wide else "4xI8xIII12x"))  # kind, offset, size, link
    sections = list(section.iter_unpack(piece(start, count * section.size)))
    table = next((row for row in sections if row[0] == _SHT_DYNSYM), None)
    if table is None:
        return None
    names = piece(*sections[table[3]][1:3])
    offered, needed = set(), set()
    for at, info, home in struct.iter_unpack(order + ("IBxH16x" if is_wide else "I8xBxH"), piece(*table[1:3])):
        if home and info >> 4 != _STB_LOCAL:
            offered.add(names[at : names.index(0, at)])
        elif not home and info >> 4 == _STB_GLOBAL:
            needed.add(names[at : names.index(0, at)])
    return Symbols(frozenset(offered), frozenset(needed))
