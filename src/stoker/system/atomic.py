"""Write a file so that readers see its old content or its new, also after a kill."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

DRAFT_SUFFIX = ".draft~"  # module tools ignore names that end in a tilde


@contextmanager
def replacing(
    path: Path, mode: int | None = None, *, durable: bool = False, locked: bool = False
) -> Iterator[BinaryIO]:
    """`locked`: the caller is the only writer, so the draft has a fixed name, and one that a kill left is reused."""
    draft = path.with_name(path.name + DRAFT_SUFFIX if locked else f".{os.urandom(8).hex()}{DRAFT_SUFFIX}")
    try:
        draft.unlink(missing_ok=True)
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else mode)
        ) as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def replace_file(
    path: Path, content: bytes, mode: int | None = None, *, durable: bool = False, locked: bool = False
) -> None:
    with replacing(path, mode, durable=durable, locked=locked) as file:
        file.write(content)
