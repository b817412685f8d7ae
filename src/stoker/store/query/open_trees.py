"""Which replaced installs jobs may still use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stoker.store.layout import OLD_TREE_MARK, STAGING_MARK
from stoker.system.files import names_in, read_if_there
from stoker.system.lock_holder import is_on_a_local_disk

_EXPORTS = "/var/lib/nfs/etab"
_TREE = re.compile(rf"/[^\0\n:]*?(?:{re.escape(OLD_TREE_MARK)}\w+|{re.escape(STAGING_MARK)})")


def open_trees() -> dict[str, int]:
    """The real path of each, with one process that runs from it, works or reads in it, or has loaded its module."""
    found: dict[str, int] = {}
    for process in filter(str.isdigit, names_in("/proc")):
        for text in _traces(Path("/proc", process)):
            if OLD_TREE_MARK in text or STAGING_MARK in text:
                found |= {os.path.realpath(tree): int(process) for tree in set(_TREE.findall(text))}
    return found


def would_be_missed(tree: Path) -> bool:
    """Once a tree is deleted, a process keeps only the files that it has open, and only on the disk's own machine."""
    real = Path(os.path.realpath(tree))
    is_shared = not is_on_a_local_disk(tree) or any(map(real.is_relative_to, _exported_folders()))
    return is_shared or any(folder.is_relative_to(real) for folder in _working_folders())


def _exported_folders() -> Iterator[Path]:
    with suppress(OSError):
        for path in re.findall(rb"(?m)^/\S*", read_if_there(_EXPORTS) or b""):
            yield Path(os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), path)))


def _working_folders() -> Iterator[Path]:
    for process in filter(str.isdigit, names_in("/proc")):
        with suppress(OSError):
            yield Path(os.readlink(f"/proc/{process}/cwd"))


def _traces(process: Path) -> Iterator[str]:
    for link in (process / "cwd", *(process / "fd" / number for number in names_in(process / "fd"))):
        with suppress(OSError):
            yield os.readlink(link)
    for file in ("maps", "environ"):
        with suppress(OSError):
            yield from re.split("[\0\n]", os.fsdecode((process / file).read_bytes()))
