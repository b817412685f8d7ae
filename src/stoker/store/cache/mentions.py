"""Find where the files of an install mention their prefix, and tell which mentions matter."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from stoker.store.cache.entry import Folders
from stoker.store.links.elf import MAGIC, Elf, Text, read_elf

Content = mmap.mmap
Role = Literal["loader", "inert", "translations", "used"]

_ARCHIVE_MAGIC = b"!<arch>\n"
_INERT_SECTIONS = (b".debug", b".zdebug", b".comment", b".strtab", b".gnu.build.attributes", b".GCC.command.line")
_HEADER_FILE = re.compile(rb"[^\s:;]*/include/[^\s:;]*\.(h|hh|hpp|hxx|tcc|inl|ipp|cuh)")  # __FILE__ in an assertion
_LONGEST_PATH = 4096
_CHECKSUMMED = (b"PK\x03\x04", b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18")  # zip to lz4
_LOAD_CONSTANT = re.compile(rb"[\x48\x49][\xb8-\xbf]")  # x86's movabs, before its eight bytes


class Mention(NamedTuple):
    offset: int
    folder: bytes
    role: Role
    text: bytes  # from the folder on, to the end of the string


class Finder:
    def __init__(self, folders: Folders) -> None:
        self.folders = sorted({*map(os.fsencode, (folders.software, folders.real_software, folders.modules))})
        choices = b"|".join(map(_pattern_for, sorted(self.folders, key=len, reverse=True)))
        self.pattern = re.compile(rb"(?:" + choices + rb")(?![\w.+-])")

    @contextmanager
    def opened(self, path: str) -> Iterator[Content | None]:
        """The file's content, or None if it is empty."""
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size == 0:
                yield None
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                yield content

    def is_in(self, content: Content) -> bool:
        return any(content.find(folder) >= 0 for folder in self.folders) and bool(self.pattern.search(content))

    def pinned(self, content: Content) -> bytes | None:
        """A folder that stands where it can't be rewritten: under a checksum, or in pieces among instructions."""
        if content[:8].startswith(_CHECKSUMMED) and (match := self.pattern.search(content)):
            return match[0]
        is_code = content[:8].startswith((MAGIC, _ARCHIVE_MAGIC))
        return next((folder for folder in self.folders if is_code and _is_inlined(folder, content)), None)

    def in_binary(self, path: str, content: Content) -> list[Mention]:
        elf = read_elf(path) if content[:4] == MAGIC else None
        loader = [range(text.offset, text.offset + len(os.fsencode(text.value))) for text in loader_strings(elf)]
        inert = list(_inert_ranges(content))
        mentions = []
        for offset, folder in [(match.start(), match[0]) for match in self.pattern.finditer(content)]:
            text = content[offset : offset + _LONGEST_PATH].partition(b"\0")[0]
            role: Role = "used"
            if any(offset in span for span in loader):
                role = "loader"
            elif any(offset in span for span in inert) or _HEADER_FILE.fullmatch(text):
                role = "inert"
            elif text.endswith(b"/share/locale"):
                role = "translations"
            mentions.append(Mention(offset, folder, role, text))
        return mentions


def _pattern_for(folder: bytes) -> bytes:
    """A folder such as /software also ends other paths and URLs. After a word, it needs a name and a version."""
    plain = re.escape(folder)
    if folder.count(b"/") > 1:
        return plain
    return plain + rb"(?:(?<![\w.+]%b)|(?<=-[A-Z]%b)|(?=/[\w.+-]+/[\w.+-]*\d))" % (plain, plain)


def _is_inlined(folder: bytes, content: Content) -> bool:
    """Compilers turn the copying of a short string into loads of eight bytes each.

    The start of a prefix is shared by many paths, so the piece to look for is the one with its last character.
    """
    text, slash = folder + b"/", folder.rfind(b"/")
    for start in range(max(slash - 8, 0), min(max(slash, 1), len(text) - 7)):
        at = -1
        while (at := content.find(text[start : start + 8], at + 1)) >= 0:
            if _LOAD_CONSTANT.match(content[at - 2 : at]):
                return True
    return False


def is_binary(content: Content) -> bool:
    return content.find(b"\0") >= 0


def source_of(compiled: str) -> str | None:
    """The Python file from which one in __pycache__ can be made again."""
    folder, name = os.path.split(compiled)
    if os.path.basename(folder) != "__pycache__" or not name.endswith(".pyc"):
        return None
    source = os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")
    return source if os.path.isfile(source) else None


def loader_strings(elf: Elf | None) -> list[Text]:
    texts = (*elf.needed, elf.rpath, elf.runpath, elf.soname, elf.interpreter) if elf else ()
    return [text for text in texts if text]


def _inert_ranges(content: Content) -> Iterator[range]:
    """The parts of a program, an object file or a static library that only debuggers read."""
    with suppress(struct.error, ValueError, IndexError, OverflowError):
        if content[:8] != _ARCHIVE_MAGIC:
            yield from _inert_sections(content, 0)
            return
        position = len(_ARCHIVE_MAGIC)
        while position < len(content):
            size = abs(int(content[position + 48 : position + 58]))
            yield from _inert_sections(content, position + 60)
            position += 60 + size + size % 2


def _inert_sections(content: Content, start: int) -> Iterator[range]:
    header = content[start : start + 64]
    if header[:4] != MAGIC:
        return
    is_64, order = header[4] == 2, "<" if header[5] == 1 else ">"
    table, entry_size, count, names = struct.unpack_from(order + ("40xQ10xHHH" if is_64 else "32xI10xHHH"), header)
    layout = order + ("I20xQQ" if is_64 else "I12xII")
    sections = [struct.unpack_from(layout, content, start + table + index * entry_size) for index in range(count)]
    for name, offset, size in sections:
        name_at = start + sections[names][1] + name
        if content[name_at : name_at + 32].startswith(_INERT_SECTIONS):
            yield range(start + offset, start + offset + size)
