"""The files outside itself that an install needs in order to run: libraries, interpreters and targets of links."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stoker.store.layout import RECORDS
from stoker.store.links.elf import read_elf
from stoker.store.links.loader import Loader
from stoker.system.files import walk

_MOST_LINKS = 40  # as in Linux


class Reference(NamedTuple):
    file: str  # relative to the install
    wanted: str  # a path, or the name of a library
    folders: tuple[str, ...] | None = None  # for a library: where it is looked for before the host's folders

    @property
    def candidates(self) -> tuple[str, ...]:
        if self.folders is None or "/" in self.wanted:
            return (self.wanted,)
        return tuple(f"{folder}/{self.wanted}" for folder in self.folders)


def references(install: Path, loader: Loader) -> Iterator[Reference]:
    """An install that is absent or shut to us has none."""
    for relative, entry in walk(install.absolute(), skip_shut=True) if os.path.isdir(install) else ():
        if entry.is_symlink():
            yield Reference(relative, os.path.join(os.path.dirname(entry.path), os.readlink(entry.path)))
        elif may_run(entry) and not relative.startswith(f"{RECORDS}/"):
            yield from _of_file(relative, entry.path, loader)


def may_run(entry: os.DirEntry[str]) -> bool:
    return entry.is_file() and (".so" in entry.name or os.access(entry.path, os.X_OK))


def _of_file(relative: str, path: str, loader: Loader) -> Iterator[Reference]:
    if elf := read_elf(path):
        if elf.architecture == loader.architecture:
            folders = loader.search_path(elf, path)
            yield from (Reference(relative, loader.expand(needed.value, path)[0], folders) for needed in elf.needed)
            yield from [Reference(relative, elf.interpreter.value)] if elf.interpreter else []
        return
    with suppress(OSError), open(path, "rb") as script:
        line = script.readline(256).partition(b"\0")[0]
        words = line[2:].split() if line.startswith(b"#!") else []
        yield from (Reference(relative, os.fsdecode(word)) for word in words if word.startswith(b"/"))


class TreeInPlace:
    """The file system as it is, or would be, with a tree at an install's path."""

    def __init__(self, install_dir: Path, tree: Path | None = None, borrowed: Mapping[str, Path] | None = None) -> None:
        """`borrowed` says where the files lie, by relative path, that are yet to be copied into the tree."""
        self._root = os.path.realpath(install_dir)
        self._tree = os.path.realpath(tree or install_dir)
        self._borrowed = {f"{self._root}/{path}": str(file) for path, file in (borrowed or {}).items()}
        self._resolved: dict[str, str | None] = {"/": "/"}

    def has(self, relative: str) -> bool:
        return self._resolve(f"{self._root}/{relative}") is not None

    def serves(self, reference: Reference) -> bool:
        """Whether the first of its candidates that exists is the install's, or is reached through it."""
        for path in reference.candidates:
            if path.startswith("/") and (found := self._resolve(path)):
                return self._is_inside(found) or self._is_inside(self._resolve(os.path.dirname(path)) or "")
        return False

    def finds(self, reference: Reference) -> bool:
        """Anywhere but in the host's own folders."""
        return any(path.startswith("/") and self._resolve(path) for path in reference.candidates)

    def actual(self, path: str) -> str:
        """Where what would be at a path lies for now."""
        return self._in_tree(self._resolve(path) or path) if path.startswith("/") else path

    def _in_tree(self, path: str) -> str:
        return self._tree + path.removeprefix(self._root) if self._is_inside(path) else path

    def _is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._root}/")

    def _resolve(self, path: str, links: int = 0) -> str | None:
        """Without links, or None if it leads nowhere."""
        if path not in self._resolved:
            folder, _, name = path.rpartition("/")
            above = self._resolve(folder or "/", links)
            self._resolved[path] = above and self._step(above, name, links)
        return self._resolved[path]

    def _step(self, folder: str, name: str, links: int) -> str | None:
        path = os.path.normpath(os.path.join(folder, name))
        actual = self._borrowed.get(path) or self._in_tree(path)
        if not os.path.islink(actual):
            return path if os.path.exists(actual) else None
        return self._resolve(os.path.join(folder, os.readlink(actual)), links + 1) if links < _MOST_LINKS else None
