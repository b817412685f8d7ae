"""A log as a stream of UTF-8 blocks, however it is compressed or encoded."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import cast

from stoker.errors import InputError

BLOCK_SIZE = 1 << 20
STANDARD_INPUT = "-"
ARCHIVES = {b"PK\x03\x04": "a zip archive", b"7z\xbc\xaf\x27\x1c": "a 7z archive"}

Reader = tuple[Callable[[int], bytes], tuple[type[Exception], ...]]


def _decompressor(file: BufferedReader, head: bytes) -> Reader:
    """How to read the file, and what is raised if its compression is damaged."""
    if head.startswith(b"\x1f\x8b"):
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file).read1, (EOFError, gzip.BadGzipFile, zlib.error)
    if head.startswith(b"\xfd7zXZ\x00"):
        import lzma

        return lzma.LZMAFile(file).read1, (EOFError, lzma.LZMAError)
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        import bz2

        return bz2.BZ2File(file).read1, (EOFError, OSError)
    if head.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        import zstandard

        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        return reader.read1, (zstandard.ZstdError,)
    return file.read, ()


def _utf16(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:200:2], head[1:200:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > 0.8 * len(high) and 0 not in low:
            return encoding
    return None


class LogSource:
    """A file or standard input, to be read once. `notes` then tells what was odd about it."""

    def __init__(self, path: Path | str) -> None:
        self.path = str(path)
        self.name = "standard input" if self.path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")
        self.notes: list[str] = []

    def blocks(self) -> Iterator[bytes]:
        """Each block ends with a line feed, unless its line is longer than a block."""
        rest = b""
        for block in self._utf8():
            end = block.rfind(b"\n") + 1
            if not end and len(rest) + len(block) > BLOCK_SIZE:
                end = len(block) - min(1000, len(block) - block.rfind(b" ") - 1)
            if end:
                yield b"".join((rest, memoryview(block)[:end]))
                rest = b""
            rest += block[end:]
        if rest:
            yield rest + b"\n"

    def _utf8(self) -> Iterator[bytes]:
        blocks = self._decompressed()
        first = next(blocks, b"")
        if encoding := _utf16(first):
            decoder = codecs.getincrementaldecoder(encoding)("replace")
            yield decoder.decode(first).encode()
            yield from (decoder.decode(block).encode() for block in blocks)
            return
        if not first or first.isspace():
            self.notes.append("the log is empty")
        elif first.count(0, 0, 8192) > min(len(first), 8192) // 500:
            self.notes.append("the log holds binary data")
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks

    def _decompressed(self) -> Iterator[bytes]:
        with ExitStack() as stack:
            file = self._open(stack)
            head = file.peek(10)[:10]
            for magic, archive in ARCHIVES.items():
                if head.startswith(magic):
                    raise InputError(f"this is {archive}, not a log", file=self.name, hint="unpack it first")
            read, damage = _decompressor(file, head)
            block = bytearray()
            total = 0
            try:
                while piece := read(BLOCK_SIZE - len(block)):
                    total += len(piece)
                    if len(piece) == BLOCK_SIZE:
                        yield piece
                        continue
                    block += piece
                    if len(block) == BLOCK_SIZE:
                        yield bytes(block)
                        block.clear()
            except damage as error:
                if not total:
                    raise InputError(f"cannot decompress the log: {error}", file=self.name) from None
                self.notes.append(f"the compressed log is cut off or damaged after {total:,} bytes")
            yield bytes(block)

    def _open(self, stack: ExitStack) -> BufferedReader:
        if self.path == STANDARD_INPUT:
            return cast(BufferedReader, sys.stdin.buffer)
        try:
            return stack.enter_context(open(self.path, "rb"))
        except OSError as error:
            raise InputError(f"cannot read the log: {error.strerror}", file=self.name) from None
