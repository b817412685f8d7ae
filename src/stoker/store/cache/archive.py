"""An install as a zstd-compressed tar file, and back."""

import os
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import zstandard

from stoker.store.cache.entry import DamagedEntryError
from stoker.system.tar import LONGEST_READ, DamagedTarError, tar_members

_LEVEL = 6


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
        with tar_members(zstandard.ZstdDecompressor().stream_reader(archive, closefd=False)) as found:
            for member, content in found:
                members, size = members + 1, size + member.size
                if members > limits.members or size > limits.size:
                    raise _damaged("it holds more than its record says")
                extractor.extract(member, content)
    except (DamagedTarError, zstandard.ZstdError) as error:
        raise _damaged(str(error)) from None
    if (members, size) != limits:
        raise _damaged("it holds less than its record says")
    return extractor.was_open


class _Extractor:
    """Every member must be new, and lie directly in a folder that an earlier member made. So no link is followed."""

    def __init__(self, into: Path) -> None:
        self.was_open = False
        self._into = into
        self._folders = {""}
        self._files: set[str] = set()

    def extract(self, member: tarfile.TarInfo, content: IO[bytes]) -> None:
        folder, _, name = member.name.rpartition("/")
        if member.name.startswith("/") or folder not in self._folders or name in ("", ".", ".."):
            raise _damaged(f"{member.name!r} would lie outside the install")
        self.was_open |= bool(member.mode & 0o007) and not member.issym()
        try:
            self._make(member, content, os.path.join(self._into, member.name))
        except FileExistsError:
            raise _damaged(f"it holds {member.name!r} twice") from None

    def _make(self, member: tarfile.TarInfo, content: IO[bytes], target: str) -> None:
        if member.isdir():
            os.mkdir(target)
            self._folders.add(member.name)
        elif member.issym():
            os.symlink(member.linkname, target)
        elif member.islnk() and member.linkname in self._files:
            os.link(self._into / member.linkname, target)
        elif member.isreg() and not member.issparse():
            with open(target, "xb") as file:
                for start in range(0, member.size, LONGEST_READ):
                    file.write(content.read(min(LONGEST_READ, member.size - start)))
                if file.tell() < member.size:
                    raise _damaged("it is cut short")
                os.fchmod(file.fileno(), 0o755 if member.mode & 0o100 else 0o644)  # never set-uid
            os.utime(target, (member.mtime, member.mtime))
            self._files.add(member.name)
        else:
            raise _damaged(f"{member.name!r} is not a file, a folder or a link within the install")


def _damaged(reason: str) -> DamagedEntryError:
    return DamagedEntryError(f"the cache entry's archive is damaged: {reason}")
