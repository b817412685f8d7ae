"""An install as a zstd-compressed tar file, and back."""

import os
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import zstandard

from stoker.store.cache.entry import DamagedEntryError

_LEVEL = 6
_CHUNK = 1 << 20
_TAR_OVERHEAD = 16384  # per member: its header, two long paths and padding


class Packed(NamedTuple):
    members: int
    size: int


def pack(root: Path, paths: Iterable[str], into: IO[bytes]) -> Packed:
    """`paths` lists each folder before what is in it. Times are kept, as compiled Python files depend on them."""
    members = size = 0
    compressor = zstandard.ZstdCompressor(level=_LEVEL, threads=-1, write_checksum=True)
    with compressor.stream_writer(into, closefd=False) as stream, tarfile.open(fileobj=stream, mode="w|") as tar:
        for path in paths:
            member = tar.gettarinfo(root / path, path)
            member.uid = member.gid = 0
            member.uname = member.gname = ""
            member.mtime = int(member.mtime)
            if member.isreg():
                with open(root / path, "rb") as file:
                    tar.addfile(member, file)
            else:
                tar.addfile(member)
            members, size = members + 1, size + member.size
    return Packed(members, size)


def unpack(archive: IO[bytes], into: Path, limits: Packed) -> bool:
    """Nothing is written outside the empty folder `into`, nor more than the entry's record announced.

    Returns whether anything in it was open to all users when it was packed.
    """
    extractor = _Extractor(into)
    members = size = 0
    try:
        stream = _Bounded(zstandard.ZstdDecompressor().stream_reader(archive, closefd=False), limits)
        with tarfile.open(fileobj=stream, mode="r|", bufsize=65536) as tar:  # type: ignore[call-overload]
            for member in tar:
                members, size = members + 1, size + member.size
                if members > limits.members or size > limits.size:
                    raise _damaged("it holds more than its record says")
                extractor.extract(tar, member)
    except (tarfile.TarError, zstandard.ZstdError, ValueError, OverflowError, RecursionError) as error:
        raise _damaged(str(error)) from None
    if (members, size) != limits:
        raise _damaged("it holds less than its record says")
    return extractor.was_open


class _Bounded:
    """tarfile reads a header of any announced length into memory, so the stream itself has an end."""

    def __init__(self, stream: IO[bytes], limits: Packed) -> None:
        self._stream = stream
        self._left = limits.size + limits.members * _TAR_OVERHEAD + _CHUNK

    def read(self, size: int) -> bytes:
        self._left -= len(chunk := self._stream.read(size))
        if self._left < 0:
            raise _damaged("it holds more than its record says")
        return chunk


class _Extractor:
    """Every member must be new, and lie directly in a folder that an earlier member made. So no link is followed."""

    def __init__(self, into: Path) -> None:
        self.was_open = False
        self._into = into
        self._folders = {""}
        self._files: set[str] = set()

    def extract(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        folder, _, name = member.name.rpartition("/")
        if member.name.startswith("/") or folder not in self._folders or name in ("", ".", ".."):
            raise _damaged(f"{member.name!r} would lie outside the install")
        self.was_open |= bool(member.mode & 0o007) and not member.issym()
        try:
            self._make(tar, member, os.path.join(self._into, member.name))
        except FileExistsError:
            raise _damaged(f"it holds {member.name!r} twice") from None

    def _make(self, tar: tarfile.TarFile, member: tarfile.TarInfo, target: str) -> None:
        if member.isdir():
            os.mkdir(target)
            self._folders.add(member.name)
        elif member.issym():
            os.symlink(member.linkname, target)
        elif member.islnk() and member.linkname in self._files:
            os.link(self._into / member.linkname, target)
        elif member.isreg() and (content := tar.extractfile(member)):
            with open(target, "xb") as file:
                shutil.copyfileobj(content, file, _CHUNK)
                os.fchmod(file.fileno(), 0o755 if member.mode & 0o100 else 0o644)  # never set-uid
            os.utime(target, (member.mtime, member.mtime))
            self._files.add(member.name)
        else:
            raise _damaged(f"{member.name!r} is not a file, a folder or a link within the install")


def _damaged(reason: str) -> DamagedEntryError:
    return DamagedEntryError(f"the cache entry's archive is damaged: {reason}")
