"""The names that an ELF file offers to the dynamic loader, those that it needs from it, and its constants."""

import os
import struct
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from stoker.store.links.elf import MAGIC

_SHT_PROGBITS, _SHT_DYNSYM = 1, 11
_SHF_WRITE, _SHF_ALLOC, _SHF_EXECINSTR = 1, 2, 4
_STB_LOCAL, _STB_GLOBAL = 0, 1
_LONGEST_TABLE = 256 << 20

T = TypeVar("T")


class Symbols(NamedTuple):
    offered: frozenset[bytes]
    needed: frozenset[bytes]  # weak ones are left out, as they may be absent


class _ElfSection(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int


class _ElfSections:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        header = self._piece(0, 64)
        if not header.startswith(MAGIC):
            raise ValueError("not ELF")
        self._is_wide, self._order = header[4] == 2, "<" if header[5] == 1 else ">"
        start, count = self._layout("40xQ12xH", "32xI12xH").unpack_from(header)
        row = self._layout("4xIQ8xQQI20x", "4xII4xIII12x")
        self._sections = list(map(_ElfSection._make, row.iter_unpack(self._piece(start, count * row.size))))

    def symbols(self) -> Symbols | None:
        table = next((section for section in self._sections if section.kind == _SHT_DYNSYM), None)
        if table is None:
            return None
        names = self._content(self._sections[table.link])
        offered, needed = set(), set()
        for at, info, home in self._layout("IBxH16x", "I8xBxH").iter_unpack(self._content(table)):
            if home and info >> 4 != _STB_LOCAL:
                offered.add(names[at : names.index(0, at)])
            elif not home and info >> 4 == _STB_GLOBAL:
                needed.add(names[at : names.index(0, at)])
        return Symbols(frozenset(offered), frozenset(needed))

    def constants(self) -> bytes:
        use = _SHF_WRITE | _SHF_ALLOC | _SHF_EXECINSTR
        chosen = (row for row in self._sections if row.kind == _SHT_PROGBITS and row.flags & use == _SHF_ALLOC)
        return b"\0".join(map(self._content, chosen))

    def _layout(self, wide: str, narrow: str) -> struct.Struct:
        return struct.Struct(self._order + (wide if self._is_wide else narrow))

    def _content(self, section: _ElfSection) -> bytes:
        return self._piece(section.offset, section.size)

    def _piece(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, min(size, _LONGEST_TABLE), offset)


def read_symbols(path: str) -> Symbols | None:
    """None if the file has no table of them that can be read."""
    return _read(path, _ElfSections.symbols)


def read_constants(path: str) -> bytes | None:
    """Its read-only data, which holds the strings of its source. None if it can't be read as ELF."""
    return _read(path, _ElfSections.constants)


def _read(path: str, part: Callable[[_ElfSections], T]) -> T | None:
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return part(_ElfSections(file.fileno()))
    except (OSError, struct.error, ValueError, IndexError, OverflowError):
        return None
