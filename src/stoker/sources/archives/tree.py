"""Write an archive's entries below one folder, and nowhere else."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple

from stoker.sources.archives.compression import CHUNK, DamagedArchiveError

MAX_BYTES = 128 << 30
MAX_ENTRIES = 2_000_000
# Small archives get smaller limits, so that one made to explode is refused before it has filled the disk.
MIN_BYTES, MAX_RATIO = 1 << 30, 200
MIN_ENTRIES, BYTES_PER_ENTRY = 50_000, 100

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_CLOEXEC
_PARKED = "/dev/null/stoker-parked-link-"

EntryKind = Literal["file", "dir", "symlink", "hardlink", "other"]


class ArchiveEntry(NamedTuple):
    """An entry of an archive, whatever its format."""

    kind: EntryKind
    name: bytes
    mode: int
    mtime: float
    size: int = 0
    link: bytes = b""


class UnsafeError(Exception):
    """An entry would land outside the folder."""


class TooLargeError(Exception):
    pass


class UnpackBudget:
    """How much an archive of some size may unpack to."""

    def __init__(self, archive_size: int) -> None:
        self.max_bytes = min(MAX_BYTES, max(MIN_BYTES, archive_size * MAX_RATIO))
        self.max_entries = min(MAX_ENTRIES, max(MIN_ENTRIES, archive_size // BYTES_PER_ENTRY))
        self.bytes = self.entries = 0

    def spend(self, size: int, entries: int = 1) -> None:
        self.bytes += size
        self.entries += entries
        if self.bytes > self.max_bytes:
            raise TooLargeError(f"it unpacks to more than {self.max_bytes / 2**30:.1f} GiB")
        if self.entries > self.max_entries:
            raise TooLargeError(f"it has more than {self.max_entries:,} entries")


class Tree:
    """A symbolic link may point anywhere, but nothing is written through one that leaves the folder."""

    def __init__(self, root: Path, budget: UnpackBudget, strip: int = 0) -> None:
        self._root = os.fsencode(os.path.realpath(root))
        self._budget = budget
        self._strip = strip
        self._real_folders = {self._root}
        self._folder_times: dict[bytes, float] = {}

    def add(self, entry: ArchiveEntry, content: IO[bytes]) -> None:
        """Reads the entry's `size` bytes from `content`."""
        self._budget.spend(entry.size)
        path = None if entry.kind == "other" else self._place(entry.name)
        if path and entry.kind == "file":
            self._write(path, entry, content)
            return
        _copy(content, entry.size, None)
        if path and entry.kind == "dir":
            self._make_folder(path, entry)
        elif path and entry.kind == "symlink":
            self._clear(path)
            os.symlink(entry.link, path)
            os.utime(path, (entry.mtime, entry.mtime), follow_symlinks=False)
        elif path:
            self._hard_link(path, entry)

    def finish(self) -> None:
        for path, mtime in self._folder_times.items():
            os.utime(path, (mtime, mtime), follow_symlinks=False)

    def _place(self, name: bytes) -> bytes | None:
        """The path for a name, in a folder that exists and is free of links. As in tar, a first slash is dropped."""
        parts = [part for part in name.split(b"/") if part]
        if b".." in parts:
            raise UnsafeError(f"its entry {os.fsdecode(name)!r} leads out of the folder")
        parts = [part for part in parts[self._strip :] if part != b"."]
        if not parts:
            return None
        folder = b"/".join((self._root, *parts[:-1]))
        if folder not in self._real_folders:
            folder = self._root
            for part in parts[:-1]:
                folder = self._enter(folder + b"/" + part, name)
        return folder + b"/" + parts[-1]

    def _enter(self, path: bytes, name: bytes) -> bytes:
        if path in self._real_folders:
            return path
        if os.path.islink(path):
            target = os.path.realpath(path)
            if not (target + b"/").startswith(self._root + b"/"):
                link = os.fsdecode(os.path.relpath(path, self._root))
                where = f"the link {link!r}, to {os.fsdecode(target)}"
                raise UnsafeError(f"its entry {os.fsdecode(name)!r} leads out of the folder through {where}")
            # Strictly now: past a missing folder or a loop, the answer above is a guess.
            path = os.path.realpath(path, strict=True)
        if not os.path.isdir(path):
            self._budget.spend(0)
            os.mkdir(path)
        self._real_folders.add(path)
        return path

    def _clear(self, path: bytes) -> None:
        """Make room for an entry. What was there is replaced, never written into: it may be a link."""
        try:
            os.unlink(path)
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            os.rmdir(path)
            self._real_folders.discard(path)
            self._folder_times.pop(path, None)

    def _write(self, path: bytes, entry: ArchiveEntry, content: IO[bytes]) -> None:
        mode = entry.mode & 0o777 | stat.S_IRUSR
        try:
            file = os.open(path, _CREATE, mode)
        except FileExistsError:
            self._clear(path)
            file = os.open(path, _CREATE, mode)
        try:
            _copy(content, entry.size, file)
            os.utime(file, (entry.mtime, entry.mtime))
        finally:
            os.close(file)

    def _make_folder(self, path: bytes, entry: ArchiveEntry) -> None:
        if path not in self._real_folders and (os.path.islink(path) or not os.path.isdir(path)):
            self._clear(path)
            os.mkdir(path, entry.mode & 0o777 | stat.S_IRWXU)
        self._real_folders.add(path)
        self._folder_times[path] = entry.mtime

    def _hard_link(self, path: bytes, entry: ArchiveEntry) -> None:
        original = self._place(entry.link)
        if original is None or not (os.path.islink(original) or os.path.isfile(original)):
            name, link = os.fsdecode(entry.name), os.fsdecode(entry.link)
            raise UnsafeError(f"its entry {name!r} is a hard link to {link!r}, which is no file of the archive")
        if original != path:
            self._clear(path)
            os.link(original, path, follow_symlinks=False)


def _copy(content: IO[bytes], size: int, file: int | None) -> None:
    while size:
        data = content.read(min(size, CHUNK))
        if not data:
            raise DamagedArchiveError("it is cut short")
        size -= len(data)
        while file is not None and data:
            data = data[os.write(file, data) :]


@contextmanager
def outward_links_parked(root: Path) -> Iterator[None]:
    """While another program unpacks here, links that leave the folder lead nowhere. It may move them meanwhile."""
    inside = os.path.realpath(root) + "/"
    outward = [link for link in _links(root) if not (os.path.realpath(link) + "/").startswith(inside)]
    targets = {f"{_PARKED}{number}": os.readlink(link) for number, link in enumerate(outward)}
    try:
        for link, parked in zip(outward, targets, strict=True):
            _point(link, parked)
        yield
    finally:
        for link in list(_links(root)) if targets else ():
            if target := targets.get(os.readlink(link)):
                _point(link, target)


def _point(link: str, target: str) -> None:
    os.unlink(link)
    os.symlink(target, link)


def _links(root: Path) -> Iterator[str]:
    pending = [str(root)]
    while pending:
        with suppress(PermissionError), os.scandir(pending.pop()) as found:
            for entry in found:
                if entry.is_symlink():
                    yield entry.path
                elif entry.is_dir():
                    pending.append(entry.path)
