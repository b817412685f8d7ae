"""Search a job's files for what they must not carry elsewhere: this checkout's path, or a secret."""

import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from stoker.errors import StokerError
from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, compression_of, decompressed

_NO_ARCHIVE = (DamagedArchiveError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, StokerError)


def texts_in(root: Path, paths: Iterable[str], texts: Collection[str]) -> dict[str, str]:
    """Those of the texts that the files or links hold, also under compression, each with the first such file."""
    sought = {os.fsencode(text): text for text in texts}
    overlap = max(map(len, sought), default=0)
    found: dict[str, str] = {}
    for path in paths:
        tail = b""
        for chunk in _chunks(root / path):
            data = tail + chunk
            found |= {text: path for raw, text in sought.items() if text not in found and raw in data}
            tail = data[-overlap:]
    return found


def _chunks(file: Path) -> Iterator[bytes]:
    if file.is_symlink():
        yield os.fsencode(os.readlink(file))
        return
    with file.open("rb") as content:
        yield from _pieces(content)
    with suppress(*_NO_ARCHIVE):  # it only starts like one
        if compression_of(file):
            with decompressed(file) as content:
                yield from _pieces(content)
        elif zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    yield from _pieces(archive.open(member))


def _pieces(content: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: content.read(CHUNK), b"")
