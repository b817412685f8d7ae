"""Unpack a tar stream. `tarfile` reads it; what is written, and where, is for `Tree` to say."""

import tarfile
from typing import IO

from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, drain
from stoker.sources.archives.tree import ArchiveEntry, EntryKind, Tree
from stoker.system.tar import NAMES, NO_HEADER, DamagedTarError, tar_members

_KINDS: dict[bytes, EntryKind] = {tarfile.LNKTYPE: "hardlink", tarfile.SYMTYPE: "symlink", tarfile.DIRTYPE: "dir"}
_KINDS |= {b"D": "dir", b"V": "other", tarfile.CHRTYPE: "other", tarfile.BLKTYPE: "other", tarfile.FIFOTYPE: "other"}


def unpack_tar(stream: IO[bytes], tree: Tree) -> bool:
    """False if it has a sparse file, whose holes only GNU tar keeps."""
    try:
        with tar_members(stream) as members:
            for header, content in members:
                if header.issparse():
                    return False
                tree.add(_entry(header), content)
    except DamagedTarError as error:
        raise DamagedArchiveError(str(error)) from None
    drain(stream, CHUNK)
    return True


def check_start(head: bytes) -> None:
    """Raises DamagedArchiveError unless a tar archive can start with these bytes."""
    block = head[: tarfile.BLOCKSIZE]
    try:
        if block != bytes(tarfile.BLOCKSIZE):
            tarfile.TarInfo.frombuf(block, *NAMES)
    except tarfile.TarError:
        raise DamagedArchiveError(NO_HEADER) from None


def _entry(header: tarfile.TarInfo) -> ArchiveEntry:
    kind = _KINDS.get(header.type) or ("dir" if header.name.endswith("/") else "file")
    size = header.size if header.isreg() or header.type not in tarfile.SUPPORTED_TYPES else 0
    return ArchiveEntry(
        kind, header.name.encode(*NAMES), header.mode, header.mtime, size, header.linkname.encode(*NAMES)
    )
