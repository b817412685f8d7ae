"""Unpack a tar stream. `tarfile` reads it; what is written, and where, is for `Tree` to say."""

import tarfile
from typing import IO, cast

from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, drain
from stoker.sources.archives.tree import ArchiveEntry, EntryKind, Tree

_NAMES = ("utf-8", "surrogateescape")  # gives back the bytes of any name
_KINDS: dict[bytes, EntryKind] = {tarfile.LNKTYPE: "hardlink", tarfile.SYMTYPE: "symlink", tarfile.DIRTYPE: "dir"}
_KINDS |= {b"D": "dir", b"V": "other", tarfile.CHRTYPE: "other", tarfile.BLKTYPE: "other", tarfile.FIFOTYPE: "other"}
_NO_HEADER = "it has no valid tar header"


def unpack_tar(stream: IO[bytes], tree: Tree) -> bool:
    """False if it has a sparse file, whose holes only GNU tar keeps."""
    reader = _ForwardReader(stream)
    content = cast(IO[bytes], reader)
    try:
        with tarfile.TarFile(fileobj=content, encoding=_NAMES[0], errors=_NAMES[1]) as archive:
            while header := archive.next():
                if header.issparse():
                    return False
                tree.add(_entry(header), content)
                archive.members.clear()  # type: ignore[attr-defined]  # or else it keeps millions of them
    except (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError):
        raise reader.damage() from None
    if reader.last_read.strip(b"\0"):  # tarfile takes a damaged header for the end
        raise reader.damage()
    drain(stream, CHUNK)
    return True


def check_start(head: bytes) -> None:
    """Raises DamagedArchiveError unless a tar archive can start with these bytes."""
    block = head[: tarfile.BLOCKSIZE]
    try:
        if block != bytes(tarfile.BLOCKSIZE):
            tarfile.TarInfo.frombuf(block, *_NAMES)
    except tarfile.TarError:
        raise DamagedArchiveError(_NO_HEADER) from None


def _entry(header: tarfile.TarInfo) -> ArchiveEntry:
    if header.size < 0:
        raise ValueError
    kind = _KINDS.get(header.type) or ("dir" if header.name.endswith("/") else "file")
    size = header.size if header.isreg() or header.type not in tarfile.SUPPORTED_TYPES else 0
    return ArchiveEntry(
        kind, header.name.encode(*_NAMES), header.mode, header.mtime, size, header.linkname.encode(*_NAMES)
    )


class _ForwardReader:
    """A pipe, as the file that `tarfile` wants. Its own mode for streams copies each byte several times."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.last_read = b""
        self._stream = stream
        self._position = 0
        self._is_at_end = False

    def read(self, size: int) -> bytes:
        if not 0 <= size <= CHUNK:  # tarfile would read a name of any announced length into memory
            raise DamagedArchiveError(_NO_HEADER)
        self.last_read = data = self._stream.read(size)
        self._position += len(data)
        self._is_at_end = len(data) < size
        return data

    def seek(self, position: int) -> None:
        """Only past the padding of a entry."""
        self.read(position - self._position)

    def tell(self) -> int:
        return self._position

    def damage(self) -> DamagedArchiveError:
        return DamagedArchiveError("it is cut short" if self._is_at_end else _NO_HEADER)
