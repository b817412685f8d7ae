"""Decide whether a file is the one that a recipe means."""

import hashlib
import zlib
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.model import Checksum, Source
from stoker.sources.kinds import kind_of, looks_like_a_page

_CHUNK = 1 << 20
_ROLLING = {"adler32": (zlib.adler32, 1), "crc32": (zlib.crc32, 0)}


def digest(path: Path, algorithm: str) -> str:
    if algorithm == "size":
        return str(path.stat().st_size)
    with path.open("rb") as file:
        if algorithm in _ROLLING:
            function, value = _ROLLING[algorithm]
            while data := file.read(_CHUNK):
                value = function(data, value)
            return hex(value)
        if algorithm not in hashlib.algorithms_available:
            raise InputError(f"unknown kind of checksum {algorithm!r}", file=path, hint="use sha256")
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def fault(path: Path, source: Source) -> str | None:
    """What is wrong with the file, in words. Without a checksum, only what is plain to see can be wrong."""
    if not any(source.checksums):
        return _plain_fault(path, source.filename)
    actual: dict[str, str] = {}
    for group in filter(None, source.checksums):
        for algorithm in {checksum.algorithm for checksum in group} - actual.keys():
            actual[algorithm] = digest(path, algorithm)
        if not any(_same(checksum, actual[checksum.algorithm]) for checksum in group):
            algorithm = group[0].algorithm
            expected = " or ".join(checksum.value for checksum in group)
            why = _plain_fault(path, source.filename) or f"{path.stat().st_size:,} bytes"
            return f"wrong {algorithm} checksum: expected {expected}, got {actual[algorithm]} ({why})"
    return None


def damage(path: Path, name: str) -> str | None:
    """What shows that an archive is broken, whichever archive it was meant to be. Reads all of it."""
    import zipfile

    from stoker.sources.compression import DamagedArchiveError, decompressed, drain
    from stoker.sources.tree import UnpackBudget

    kind = kind_of(name)
    if plain := _plain_fault(path, name):
        return plain
    if kind == "zip" and not zipfile.is_zipfile(path):
        return "it is not a whole zip file"
    if kind in ("tar", "single"):
        try:
            with decompressed(path) as stream:
                drain(stream, UnpackBudget(path.stat().st_size).max_bytes)
        except DamagedArchiveError as error:
            return f"it is damaged: {error}"
    return None


def _plain_fault(path: Path, name: str) -> str | None:
    if kind_of(name) is None and not name.endswith((".patch", ".diff")):
        return None
    if not path.stat().st_size:
        return "it is empty"
    return "it is a web page" if looks_like_a_page(path) else None


def _same(checksum: Checksum, actual: str) -> bool:
    expected = checksum.value.strip().lower()
    if checksum.algorithm in _ROLLING:
        return expected.removeprefix("0x").lstrip("0") == actual.removeprefix("0x").lstrip("0")
    return expected == actual
