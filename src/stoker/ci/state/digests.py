"""Hashes of files, remembered by size and times so that a second run reads none of them."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from stoker.system.atomic import replace_file

ABSENT, NO_FILE = "absent", "no file"
SETTLED_NANOSECONDS = 2 * 10**9  # a younger file may change again within the same tick of its clock
Memory = dict[bytes, tuple[int, int, int, int, str]]


class Digests:
    def __init__(self, root: Path, memory_file: Path) -> None:
        self.root = root
        self._start = os.fsencode(root) + b"/"
        self._file = memory_file
        self._learnt = False
        try:
            self._memory: Memory = msgspec.msgpack.decode(memory_file.read_bytes(), type=Memory)
        except (OSError, msgspec.DecodeError):
            self._memory = {}

    def of_inputs(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.of_input(path) for path in paths}

    def of_input(self, path: str) -> str:
        """What a link to a file leads to counts too."""
        digest = self.of(path)
        if digest.startswith("link") and (full := self.root / path).is_file():
            return f"{digest} {self.of(os.path.realpath(full))}"
        return digest

    def of(self, path: str) -> str:
        """A path that is not absolute starts at the root."""
        name = path.encode(errors="surrogateescape")
        full = name if name.startswith(b"/") else self._start + name
        try:
            status = os.lstat(full)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        if stat.S_ISLNK(status.st_mode):
            return "link " + hashlib.sha256(os.readlink(full)).hexdigest()
        if not stat.S_ISREG(status.st_mode):
            return NO_FILE
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        known = self._memory.get(name)
        if known and known[:4] == stamp:
            return known[4]
        with open(full, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest() + " x" * bool(status.st_mode & stat.S_IXUSR)
        if time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS:
            self._memory[name], self._learnt = (*stamp, digest), True
        return digest

    def save(self) -> None:
        if self._learnt:
            with suppress(OSError):
                replace_file(self._file, msgspec.msgpack.encode(self._memory))
            self._learnt = False
