"""Find the prefix where a plain search misses it: in compressed files, and in escaped spellings."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from mmap import mmap
from typing import Any

import zstandard

MOST_UNPACKED = 1 << 30  # of one file; the rest is not searched
_CHUNK = 1 << 20
_ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[[str], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstandard.open,
}
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def disguised_folder(path: str, content: mmap, folders: Iterable[bytes]) -> bytes | None:
    """The first of these folders that the file leads into, in a form that can't be rewritten."""
    for folder in (each for each in folders if each.count(b"/") > 1):  # /software also stands in many URLs
        inside = folder + b"/"
        if any(content.find(inside.replace(b"/", slash)) >= 0 for slash in (b"\\/", b"%2F")):
            return folder
        with suppress(*_UNREADABLE, zstandard.ZstdError):  # it only looks like a compressed file
            if _holds(_unpacked(path, content[:8]), inside):
                return folder
    return None


def _unpacked(path: str, head: bytes) -> Iterator[bytes]:
    if head.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                with archive.open(member) as stream:
                    yield from _chunks(stream)
    elif opener := next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None):
        with opener(path) as stream:
            yield from _chunks(stream)


def _chunks(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def _holds(chunks: Iterable[bytes], text: bytes) -> bool:
    tail, size = b"", 0
    for chunk in chunks:
        if text in tail + chunk:
            return True
        if (size := size + len(chunk)) > MOST_UNPACKED:
            break
        tail = chunk[-len(text) :]
    return False
