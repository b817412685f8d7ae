"""A verified file, and the copy of it that a build works on."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from stoker.errors import StokerError, in_words
from stoker.recipe.model import Source
from stoker.system.files import remove_tree

_CHUNK = 1 << 20


class Fetched(Struct, frozen=True):
    path: Path
    sha256: str  # of the bytes that were verified; the file may have changed since
    identity: str  # what it counts by if it has no checksum: `sha256:HEX` or `commit:HEX`


def private_copies(files: Iterable[tuple[Source, Fetched]], folder: Path) -> dict[Source, Path]:
    """Copies that nobody else changes, and that hold the very bytes that were verified. They keep their names."""
    remove_tree(folder)
    copies: dict[Source, Path] = {}
    namesakes: Counter[str] = Counter()
    for source, file in files:
        namesakes[file.path.name] += 1
        copies[source] = folder / str(namesakes[file.path.name]) / file.path.name
        copy_verified(file, copies[source])
    return copies


def copy_verified(file: Fetched, target: Path) -> None:
    copied = hashlib.sha256()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.path.open("rb") as original, target.open("wb") as copy:
            while data := original.read(_CHUNK):
                copied.update(data)
                copy.write(data)
            status = os.fstat(original.fileno())
        target.chmod(target.stat().st_mode | status.st_mode & 0o111)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    except OSError as error:
        raise StokerError(f"can't copy {file.path.name}: {in_words(error)}") from None
    if copied.hexdigest() != file.sha256:
        target.unlink()
        cause = f"it has changed since it was verified: its sha256 checksum was {file.sha256}"
        raise StokerError(cause, file=file.path, hint="run this again, which checks it afresh")
