"""The files of an install with their hashes, and how the install differs from them now."""

import hashlib
import json
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from stoker.store import layout
from stoker.store.formats import DamagedError, refuse_newer
from stoker.system.files import read_if_there, walk, walk_and_open_up

FILE_LIST_FORMAT = 1
UNLISTED = {layout.MANIFEST, layout.FILE_LIST, layout.MODULE_COPY, layout.BUILD_LOG}


class Item(Struct, frozen=True, array_like=True, omit_defaults=True):
    kind: Literal["file", "program", "link", "folder", "special"]  # a program is a file that its owner may execute
    content: str = ""  # SHA-256, or the target of a link
    size: int = 0


class Difference(Struct, frozen=True):
    path: str
    change: Literal["missing", "changed", "added", "unreadable"]
    detail: str = ""


def take_inventory(root: Path) -> dict[str, Item]:
    entries = ((path, entry) for path, entry in walk_and_open_up(root) if path not in UNLISTED)
    return {path: describe(entry.path, entry.stat(follow_symlinks=False)) for path, entry in entries}


def describe(path: str, status: os.stat_result) -> Item:
    if stat.S_ISDIR(status.st_mode):
        return Item("folder")
    if stat.S_ISLNK(status.st_mode):
        return Item("link", os.readlink(path))
    if not stat.S_ISREG(status.st_mode):
        return Item("special")
    with open(path, "rb", buffering=0) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Item("program" if status.st_mode & stat.S_IXUSR else "file", digest, status.st_size)


def write_inventory(root: Path, items: dict[str, Item]) -> None:
    (root / layout.FILE_LIST).unlink(missing_ok=True)
    (root / layout.FILE_LIST).write_text(inventory_text(items))


def inventory_text(items: dict[str, Item], doubtful: Sequence[str] = ()) -> str:
    # Unlike msgspec, json carries file names that are not UTF-8.
    rows = ",\n".join(
        f"{json.dumps(path)}: {json.dumps(msgspec.structs.astuple(item))}" for path, item in items.items()
    )
    doubts = f', "doubtful": {json.dumps(doubtful)}' if doubtful else ""
    return f'{{"format": {FILE_LIST_FORMAT}, "files": {{\n{rows}\n}}{doubts}}}\n'


def read_doubtful(root: Path) -> list[str]:
    """The listed files of an adopted install that may be a person's. Call it after `read_inventory`."""
    content = read_if_there(root / layout.FILE_LIST) or b""
    return [str(path) for path in json.loads(content).get("doubtful", ())] if b'"doubtful"' in content else []


def read_inventory(root: Path) -> dict[str, Item]:
    file = root / layout.FILE_LIST
    content = read_if_there(file)
    if content is None:
        raise DamagedError("the list of files is missing", file=file)
    try:
        document = json.loads(content)
        refuse_newer(document["format"], FILE_LIST_FORMAT, file)
        return {path: msgspec.convert(row, Item) for path, row in document["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedError(f"this file is damaged: {error}", file=file) from None


def differences(root: Path) -> list[Difference]:
    """Compiled Python files are left out of what was added, as Python writes them whenever it may."""
    expected = read_inventory(root)
    found = []
    try:
        for path, entry in walk(root):
            if path in expected:
                found += _compare(path, entry, expected.pop(path))
            elif path not in UNLISTED and "__pycache__" not in path.split("/"):
                found.append(Difference(path, "added"))
    except PermissionError as error:
        return [*found, Difference(os.path.relpath(error.filename, root), "unreadable", error.strerror or "")]
    found += [Difference(path, "missing") for path in expected]
    return sorted(found, key=lambda difference: difference.path)


def _compare(path: str, entry: os.DirEntry[str], expected: Item) -> list[Difference]:
    try:
        actual = describe(entry.path, entry.stat(follow_symlinks=False))
    except OSError as error:
        return [Difference(path, "unreadable", error.strerror or "")]
    if actual == expected:
        return []
    if actual.kind == expected.kind == "link":
        detail = f"points to {actual.content}, not {expected.content}"
    elif actual.kind == expected.kind:
        detail = (
            "same size, other content" if actual.size == expected.size else f"{expected.size} -> {actual.size} bytes"
        )
    elif {actual.kind, expected.kind} == {"file", "program"}:
        detail = "now executable" if actual.kind == "program" else "no longer executable"
    else:
        detail = f"was a {expected.kind}, is a {actual.kind}"
    return [Difference(path, "changed", detail)]
