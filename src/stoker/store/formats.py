"""Reading the versioned JSON files that stoker stores."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from stoker.errors import InputError, StokerError

Record = TypeVar("Record", bound=Struct)


class DamagedError(StokerError):
    """A file that stoker wrote is no longer what it wrote."""


class _Versioned(Struct):
    format: int


def decode(content: bytes, kind: type[Record], known_format: int, file: str | Path) -> Record:
    try:
        if not content.startswith(b'{\n "format": %d,\n' % known_format):  # as `encode` writes it, which spares a pass
            refuse_newer(msgspec.json.decode(content, type=_Versioned).format, known_format, file)
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedError(f"this file is damaged: {error}", file=file) from None


def encode(record: Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def refuse_newer(found: int, known: int, file: str | Path) -> None:
    if found > known:
        raise InputError(
            f"this file has format {found}, and this stoker reads only up to format {known}",
            file=file,
            hint="upgrade stoker",
        )
