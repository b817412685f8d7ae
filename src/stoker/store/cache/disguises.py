"""Find a text where a plain search misses it: in compressed files, and in escaped spellings."""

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

from stoker.store.cache.mentions import is_binary

MOST_UNPACKED = 1 << 30  # of one file; the rest is not searched
_CHUNK = 1 << 20
_OVERLAP = 1 << 14  # longer than a path or a secret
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
    wanted = [folder + b"/" for folder in folders if folder.count(b"/") > 1]  # /software also stands in many URLs
    found = next((text for window in unpacked_windows(path, content) for text in wanted if text in window), None)
    if not (found or is_binary(content)):
        found = next((each for each in wanted if _is_escaped_in(content, each)), None)
    return found and found.removesuffix(b"/")


def unpacked_windows(path: str, content: mmap) -> Iterator[bytes]:
    """What a compressed file holds, in pieces that overlap. Nothing for any other file."""
    window, size = b"", 0
    with suppress(*_UNREADABLE, zstandard.ZstdError):  # it only looks like a compressed file
        for chunk in _unpacked(path, content[:8]):
            yield (window := window[-_OVERLAP:] + chunk)
            if (size := size + len(chunk)) > MOST_UNPACKED:
                break


def _is_escaped_in(content: mmap, text: bytes) -> bool:
    return any(content.find(text.replace(b"/", slash)) >= 0 for slash in (b"\\/", b"%2F"))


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
