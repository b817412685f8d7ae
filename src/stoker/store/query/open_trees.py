"""Which replaced installs jobs may still use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stoker.store.layout import OLD_TREE_MARK, STAGING_MARK
from stoker.system.files import names_in

_TREE = re.compile(rf"/[^\0\n:]*?(?:{re.escape(OLD_TREE_MARK)}\w+|{re.escape(STAGING_MARK)})")


def open_trees() -> dict[str, int]:
    """The real path of each, with one process that runs from it, works or reads in it, or has loaded its module."""
    found: dict[str, int] = {}
    for process in filter(str.isdigit, names_in("/proc")):
        for text in _traces(Path("/proc", process)):
            if OLD_TREE_MARK in text or STAGING_MARK in text:
                found |= {os.path.realpath(tree): int(process) for tree in set(_TREE.findall(text))}
    return found


def _traces(process: Path) -> Iterator[str]:
    for link in (process / "cwd", *(process / "fd" / number for number in names_in(process / "fd"))):
        with suppress(OSError):
            yield os.readlink(link)
    for file in ("maps", "environ"):
        with suppress(OSError):
            yield from re.split("[\0\n]", os.fsdecode((process / file).read_bytes()))
