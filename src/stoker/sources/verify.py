"""Decide whether a file is the one that a recipe means."""

import hashlib
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from stoker.errors import InputError
from stoker.recipe.model import Checksum, Source
from stoker.sources.archives.kinds import is_patch, kind_of
from stoker.sources.web_pages import A_WEB_PAGE, HEAD_BYTES, is_a_page

_CHUNK = 1 << 20
_ROLLING = {"adler32": (zlib.adler32, 1), "crc32": (zlib.crc32, 0)}
_WEAK = ("size", *_ROLLING)


class Examined(Struct, frozen=True):
    sha256: str
    fault: str | None  # what is wrong with those very bytes, in words


def examine(path: Path, source: Source) -> Examined:
    """Without a checksum, only what is plain to see can be wrong."""
    groups = list(filter(None, source.checksums))
    head, actual = _read_once(path, {"sha256", *(checksum.algorithm for group in groups for checksum in group)})
    if not groups:
        return Examined(actual["sha256"], plain_fault(head, source.filename))
    for group in groups:
        if not any(_same(checksum, actual[checksum.algorithm]) for checksum in group):
            algorithm = group[0].algorithm
            expected = " or ".join(checksum.value for checksum in group)
            why = plain_fault(head, source.filename) or f"{int(actual['size']):,} bytes"
            wrong = f"wrong {algorithm} checksum: expected {expected}, got {actual[algorithm]} ({why})"
            return Examined(actual["sha256"], wrong)
    return Examined(actual["sha256"], None)


def is_wrong_checksum(complaint: str) -> bool:
    return bool(re.search(r"wrong \w+ checksum", complaint))


def fault(path: Path, source: Source) -> str | None:
    return examine(path, source).fault


def digest(path: Path, algorithm: str) -> str:
    return _read_once(path, [algorithm])[1][algorithm]


def is_pinned(source: Source) -> bool:
    """Whether its checksums are strong enough to take the file from anyone."""
    return any(group and all(checksum.algorithm not in _WEAK for checksum in group) for group in source.checksums)


def plain_fault(head: bytes, name: str) -> str | None:
    """What the first bytes of a file give away."""
    if not head and (kind_of(name) or is_patch(name)):
        return "it is empty"
    return A_WEB_PAGE if is_a_page(head, name) else None


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def damage(path: Path, source: Source) -> str | None:
    """What shows that a file is broken, whichever file it was meant to be. Reads all of an archive."""
    import zipfile

    from stoker.sources.archives.compression import DamagedArchiveError, decompressed, drain
    from stoker.sources.archives.tar import check_start
    from stoker.sources.archives.tree import UnpackBudget

    name, kind = source.filename, kind_of(source.filename)
    if plain := plain_fault(head_of(path), name):
        return plain
    if kind == "zip" and not zipfile.is_zipfile(path):
        return "it is not a whole zip file"
    if kind in ("tar", "single"):
        try:
            with decompressed(path) as stream:
                head = stream.read(HEAD_BYTES)
                if is_a_page(head, name if kind == "tar" else os.path.splitext(name)[0]):
                    return A_WEB_PAGE
                if kind == "tar" and not source.extract_cmd:  # with a command of its own, its name may lie
                    check_start(head)
                drain(stream, UnpackBudget(path.stat().st_size).max_bytes)
        except DamagedArchiveError as error:
            return f"it is damaged: {error}"
    return None


def _read_once(path: Path, algorithms: Collection[str]) -> tuple[bytes, dict[str, str]]:
    """The first bytes, the size and the checksums. One pass, so that all are of one file even if it is swapped."""
    rolling = {name: _ROLLING[name][1] for name in algorithms if name in _ROLLING}
    try:
        hashes = {name: hashlib.new(name, usedforsecurity=False) for name in algorithms if name not in _WEAK}
    except ValueError as error:
        raise InputError(f"unknown kind of checksum: {error}", file=path, hint="use sha256") from None
    head, size = b"", 0
    with path.open("rb") as file:
        while data := file.read(_CHUNK):
            head, size = head or data[:HEAD_BYTES], size + len(data)
            rolling = {name: _ROLLING[name][0](data, value) for name, value in rolling.items()}
            for running in hashes.values():
                running.update(data)
    found = {name: running.hexdigest() for name, running in hashes.items()}
    return head, found | {name: hex(value) for name, value in rolling.items()} | {"size": str(size)}


def _same(checksum: Checksum, actual: str) -> bool:
    expected = checksum.value.strip().lower()
    if checksum.algorithm in _ROLLING:
        return expected.removeprefix("0x").lstrip("0") == actual.removeprefix("0x").lstrip("0")
    return expected == actual
