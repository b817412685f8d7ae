"""The file operations behind actions."""

import glob
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from stoker.actions import Find, Require
from stoker.errors import StokerError


def has_entries(path: Path) -> bool:
    return path.is_dir() and any(path.iterdir())


def _holds_a_file(path: Path) -> bool:
    return any(names for _, _, names in os.walk(path, followlinks=True))


def _is_real_dir(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def find(action: Find, root: Path) -> list[Path]:
    test = {"any": os.path.lexists, "file": Path.is_file, "dir": Path.is_dir, "filled-dir": _holds_a_file}[action.kind]
    matches = (root / match for match in glob.glob(action.pattern, root_dir=root, recursive=True))
    return sorted(filter(test, matches))


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: Path, text: str, *, append: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    read_only = mode is not None and not mode & stat.S_IWUSR
    if mode is not None and read_only:
        path.chmod(mode | stat.S_IWUSR)
    with path.open("ab" if append else "wb") as file:
        file.write(text.encode(errors="surrogateescape"))
    if mode is not None and read_only:
        path.chmod(mode)


def substitute(path: Path, replacements: tuple[tuple[str, str], ...], *, required: bool) -> None:
    text = before = read(path)
    if text is None:
        raise StokerError(f"cannot edit {path}: there is no such file")
    for pattern, replacement in replacements:
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
        if required and not count:
            raise StokerError(f"cannot edit {path}: nothing in it matches {pattern!r}")
    if text != before:
        write(path, text)


def copy(source: Path, target: Path, *, keep_links: bool) -> None:
    """Unlike `shutil.copytree`, this can copy links onto a tree that has them already."""
    as_link = source.is_symlink() and (keep_links or not source.exists())
    if source.is_dir() and not as_link:
        target.mkdir(parents=True, exist_ok=True)
        for entry in list(source.iterdir()):
            copy(entry, target / entry.name, keep_links=keep_links)
        target.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
        return
    source.lstat()  # names the source if it is missing
    if source == target:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=not as_link)


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def link(path: Path, to: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(to)


def _tree(path: Path) -> Iterator[Path]:
    """Parents first, and lazily, so that a caller can make a folder readable before it is listed."""
    yield path
    if _is_real_dir(path):
        for entry in path.iterdir():
            yield from _tree(entry)


def add_mode(path: Path, bits: int, *, recursive: bool) -> None:
    for entry in _tree(path) if recursive else [path]:
        if entry == path or not entry.is_symlink():
            entry.chmod(stat.S_IMODE(entry.stat().st_mode) | bits)


def remove(path: Path) -> None:
    if not _is_real_dir(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # Go and Bazel leave read-only folders
        for folder in filter(_is_real_dir, _tree(path)):
            folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def missing(action: Require) -> list[str]:
    absent = []
    for groups, test, note in ((action.files, _is_no_dir, ""), (action.dirs, has_entries, " (a non-empty folder)")):
        for group in groups:
            paths = [action.root / name for name in group]
            matches = (action.root / match for name in group for match in glob.iglob(name, root_dir=action.root))
            if not any(map(test, paths)) and not any(map(test, matches)):
                absent.append(" or ".join(map(str, paths)) + note)
    return absent


def _is_no_dir(path: Path) -> bool:
    return path.exists() and not path.is_dir()
