"""File operations. Each can be repeated after an interruption."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_NO_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EXDEV)
_FLUSHED_ONE_BY_ONE = 50
_FIRST_READ, _PAGE = 1 << 14, 1 << 12


def walk(root: Path, *, skip_shut: bool = False) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All below a folder, with relative paths. A folder is yielded before it is opened. No link is followed."""
    pending = [("", str(root))]
    while pending:
        above, folder = pending.pop()
        if skip_shut and not os.access(folder, os.R_OK | os.X_OK):
            continue
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            yield above + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                pending.append((f"{above}{entry.name}/", entry.path))


def walk_and_open_up(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """For a new install, of which its owner must be able to read everything."""
    for path, entry in walk(root):
        mode = entry.stat(follow_symlinks=False).st_mode
        needed = 0o500 if stat.S_ISDIR(mode) else 0o400
        if mode & needed != needed:
            os.chmod(entry.path, mode | needed)
        yield path, entry


def names_in(folder: str | Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # such as lost+found
        return []


def read_if_there(path: str | Path, *, is_regular: bool = False) -> bytes | None:
    """A regular file that gives a part of a page has ended, unlike a pipe or a file in /proc."""
    try:
        descriptor = os.open(path, os.O_RDONLY)  # a survey reads thousands, and a file object doubles the time
        try:
            pieces = [os.read(descriptor, _FIRST_READ)]
            if is_regular and len(pieces[0]) % _PAGE:
                return pieces[0]
            while piece := os.read(descriptor, _FIRST_READ << min(len(pieces) - 1, 8)):
                pieces.append(piece)
            return b"".join(pieces)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def rename_if_there(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        source.rename(target)


def try_rename(source: Path, target: Path) -> bool:
    """False across file systems, and for a folder in a lower layer of an overlay, as in a container's image."""
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return False
    return True


def move_tree(source: Path, target: Path, via: Path) -> None:
    """The target is absent or empty, and becomes whole in one step. If it takes a copy, that is made at `via`."""
    if try_rename(source, target):
        return
    import shutil

    remove_tree(via)
    try:
        shutil.copytree(source, via, symlinks=True)
        via.rename(target)
    finally:
        remove_tree(via)
    remove_tree(source)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def remove_tree(root: Path) -> None:
    """Remove a folder even if it is read-only. Of a link, only the link goes."""
    if root.is_symlink() or not root.is_dir():
        root.unlink(missing_ok=True)
        return
    folders = [str(root)]
    _open_up(str(root))
    for _, entry in walk(root):
        if entry.is_dir(follow_symlinks=False):
            _open_up(entry.path)
            folders.append(entry.path)
        else:
            os.unlink(entry.path)
    for folder in reversed(folders):
        os.rmdir(folder)


def _open_up(folder: str) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, stat.S_IRWXU)


def exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step. False where the file system can't, as on NFS."""
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if renameat2 is None:
        return False
    if renameat2(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0:
        return True
    number = ctypes.get_errno()
    if number in _NO_EXCHANGE:
        return False
    raise OSError(number, os.strerror(number), str(one))


def flush_tree(root: Path) -> None:
    """Wait until a folder and all in it are on the disk.

    One call for the whole file system is far quicker than one for each file, but it also waits for what others write.
    """
    few = [entry for _, entry in islice(walk(root), _FLUSHED_ONE_BY_ONE + 1)]
    if len(few) > _FLUSHED_ONE_BY_ONE:
        _flush_file_system(root)
    else:
        others = (entry for entry in few if not entry.is_symlink() and (entry.is_file() or entry.is_dir()))
        flush(*others, root)


def flush(*paths: os.PathLike[str]) -> None:
    """Wait until these files, and the lists of names of these folders, are on the disk. Some may be absent."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError), _opened(path) as descriptor:
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno != errno.EINVAL:  # some file systems flush no folders
                    raise


def _flush_file_system(folder: Path) -> None:
    import ctypes

    with _opened(folder) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))


@contextmanager
def _opened(path: os.PathLike[str]) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def size_of(root: Path) -> int:
    entries = (entry for _, entry in walk(root, skip_shut=True) if not entry.is_dir())
    return sum(entry.stat(follow_symlinks=False).st_size for entry in entries)
