"""Make folders read-only in this process's mount namespace."""

import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.system import linux

# In a user namespace these are locked, so a remount must repeat them. The kernel keeps the atime flags by itself.
KEPT_FLAGS = {"nosuid": linux.MS_NOSUID, "nodev": linux.MS_NODEV, "noexec": linux.MS_NOEXEC}


class Mount(Struct, frozen=True):
    kind: str
    options: list[str]


def mounts() -> dict[Path, Mount]:
    found = {}
    for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n")[:-1]:
        fields = line.split(b" ")
        point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), fields[4])
        kind = fields[fields.index(b"-", 6) + 1]
        found[Path(os.fsdecode(point))] = Mount(os.fsdecode(kind), fields[5].decode().split(","))
    return found


class WriteRules:
    """Which folders may be changed. The rule of the nearest folder counts, and of two for one folder the later."""

    def __init__(self) -> None:
        self._writable: dict[Path, bool] = {}

    def forbid(self, folders: Iterable[Path]) -> None:
        self._writable |= dict.fromkeys(map(_real, folders), False)

    def allow(self, folders: Iterable[Path]) -> None:
        self._writable |= dict.fromkeys(map(_real, folders), True)

    def allow_all_below(self, folder: Path) -> None:
        folder = _real(folder)
        self._writable = {path: rule for path, rule in self._writable.items() if folder not in path.parents}
        self._writable[folder] = True

    def allow_new_entries(self, folder: Path) -> None:
        """The folders that are in it already keep their protection."""
        if self.forbids(folder := _real(folder)):
            self._writable = dict.fromkeys(_folders_in(folder), False) | self._writable | {folder: True}

    def forbid_new_top_folders(self) -> None:
        """Those that exist keep their rule. Their names alone are read, since one may be a stalled network mount."""
        self._writable = dict.fromkeys(_folders_in(Path("/")), True) | self._writable | {Path("/"): False}

    def forbids(self, path: Path) -> bool:
        return not self._allows(_real(path))

    def _allows(self, path: Path) -> bool:
        return next((self._writable[each] for each in (path, *path.parents) if each in self._writable), True)

    def enforce(self) -> None:
        """Each border becomes a mount, and then each forbidden mount is made read-only. This works on any kernel."""
        before = mounts()
        borders = [
            path
            for path, writable in sorted(self._writable.items())
            if path == path.parent or writable != self._allows(path.parent)
        ]
        for path in borders:
            if self._writable[path] and path not in before:
                with suppress(OSError):
                    path.mkdir(parents=True, exist_ok=True)  # later it could not be made
        for path in borders:
            if path not in before:
                with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # then it can't be written to
                    linux.mount(path, path, linux.MS_BIND | linux.MS_REC)
        for point, mount in mounts().items():
            if not self._allows(point) and "ro" not in mount.options and mount.kind != "autofs":
                try:
                    make_read_only(point, mount)
                except OSError:  # many are covered by other mounts, or out of this user's reach
                    if point in borders and os.access(point, os.W_OK):
                        raise


def thread_with_present_mounts() -> ThreadPoolExecutor:
    """Mount namespaces belong to threads, so what is made read-only later stays writable for this one."""
    thread = ThreadPoolExecutor(1)
    thread.submit(linux.unshare, linux.CLONE_NEWNS).result()
    return thread


def make_read_only(point: Path, mount: Mount) -> None:
    kept = sum(KEPT_FLAGS.get(option, 0) for option in mount.options)
    linux.mount("none", point, linux.MS_REMOUNT | linux.MS_BIND | linux.MS_RDONLY | kept)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _folders_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
