"""Write the files of one commit to a folder, which then is there whole or not at all."""

import gzip
import io
import os
import posixpath
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from stoker.errors import StokerError
from stoker.system.files import remove_tree
from stoker.system.tar import DamagedTarError, tar_members

MAX_BYTES = 2 << 30
MAX_FILES = 500_000

# A path, with the file's contents or with the target of a link.
TreeFile = tuple[str, bytes | str]


def is_inside(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def unpacked(tarball: bytes) -> Iterator[TreeFile]:
    """Without the one folder in which GitHub puts them all."""
    size = 0
    try:
        with gzip.open(io.BytesIO(tarball)) as stream, tar_members(stream) as members:  # type: ignore[arg-type]
            for count, (header, content) in enumerate(members):
                size += header.size
                if size > MAX_BYTES or count >= MAX_FILES:
                    raise StokerError(f"the repository has more than {MAX_BYTES >> 30} GiB or {MAX_FILES:,} files")
                if header.isreg() or header.issym():
                    yield header.name.partition("/")[2], header.linkname or content.read(header.size)
            while stream.read(1 << 20):  # gzip's checksum comes last
                pass
    except (DamagedTarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise StokerError(f"the repository's archive is damaged: {error}") from None


def write_tree(folder: Path, files: Iterable[TreeFile]) -> None:
    draft, links = folder.with_name(f".{os.urandom(8).hex()}"), {}
    draft.mkdir(parents=True)
    try:
        for path, content in files:
            if not is_inside(path):
                raise StokerError(f"the file {path!r:.200} lies outside the repository")
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), content))
            else:
                (draft / path).write_bytes(content)
        _copy_linked(draft, links)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another run was quicker
                raise
    finally:
        remove_tree(draft)


def _copy_linked(top: Path, links: dict[str, str]) -> None:
    """A link to a file of the repository becomes a copy. Any other is left out, so that none leads to the host."""
    while ready := [path for path, target in links.items() if is_inside(target) and os.path.isfile(top / target)]:
        for path in ready:
            shutil.copyfile(top / links.pop(path), top / path)
