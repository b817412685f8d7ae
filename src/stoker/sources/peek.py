"""Look into an archive without unpacking it."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, decompressed
from stoker.system.tar import DamagedTarError, tar_members

MAX_TEXT_BYTES = 16 << 20
UNREADABLE = (OSError, EOFError, DamagedTarError, DamagedArchiveError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def members(path: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, bytes | None]]:
    """Every file's name, and the text of those whose whole name matches."""
    if path.suffix in (".whl", ".zip"):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                is_read = wanted.fullmatch(entry.filename) and entry.file_size <= MAX_TEXT_BYTES
                yield entry.filename, archive.read(entry) if is_read else None
        return
    with decompressed(path) as stream, tar_members(stream) as found:
        for member, content in found:
            name = member.name.removeprefix("./")
            is_text = wanted.fullmatch(name) and member.isfile() and member.size <= MAX_TEXT_BYTES
            yield name, content.read(member.size) if is_text else None
            if member.isfile() and not (is_text or member.issparse()):
                for start in range(0, member.size, CHUNK):
                    content.read(min(CHUNK, member.size - start))
