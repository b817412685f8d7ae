"""Signed records and their archives, for installs and for jobs. Each is believed as far as signature and hash go."""

import hashlib
import io
from typing import IO, TYPE_CHECKING, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from stoker.errors import StokerError
from stoker.store import formats
from stoker.store.cache.entry import ENTRY_FORMAT, MAX_RECORD_SIZE, CacheError, DamagedEntryError, Envelope, Record
from stoker.store.cache.places import CachePlace

if TYPE_CHECKING:
    from stoker.store.cache.keys import SigningKey

Content = TypeVar("Content", bound=Struct)


class Signed(NamedTuple, Generic[Content]):
    record: Content
    signer: str | None  # the key whose signature holds


def read_signed(
    place: CachePlace, path: str, kind: type[Content], limit: int = MAX_RECORD_SIZE
) -> Signed[Content] | None:
    """None if there is no such record. Whether its signer is trusted is for `Caches` to say."""
    shown, content = f"{place.shown}/{path}", bytearray()
    try:
        for chunk in place.read(path):
            content += chunk
            if len(content) > limit:
                raise _damaged(f"its record is over {limit >> 20} MiB", shown)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _unreadable(error, shown) from None
    envelope, record = _opened(bytes(content), kind, shown)
    if envelope.signature:
        from stoker.store.cache.keys import is_genuine

        if not is_genuine(envelope.signature, bytes(envelope.record)):
            raise _damaged("it was changed after it was signed", shown)
    return Signed(record, envelope.signature.key if envelope.signature else None)


def write_signed(place: CachePlace, path: str, record: Struct, key: "SigningKey | None") -> None:
    content = msgspec.json.encode(record)
    envelope = Envelope(record=Raw(content), signature=key.sign(content) if key else None)
    place.write(path, io.BytesIO(msgspec.json.encode(envelope) + b"\n"))


def read_record(place: CachePlace, path: str) -> Signed[Record] | None:
    """The record of an install."""
    signed = read_signed(place, path, Record)
    if signed and signed.record.path != path:
        raise _damaged(f"it describes another build, of {signed.record.module}", f"{place.shown}/{path}")
    return signed


def read_archive(place: CachePlace, path: str, size: int, sha256: str, into: IO[bytes] | None = None) -> None:
    """Copy an archive, or only check it. It is not to be used unless this returns."""
    shown, digest, read = f"{place.shown}/{path}", hashlib.sha256(), 0
    try:
        for chunk in place.read(path):
            if (read := read + len(chunk)) > size:
                break
            digest.update(chunk)
            if into:
                into.write(chunk)
    except FileNotFoundError:
        raise _damaged("its archive is missing", shown) from None
    except (PermissionError, IsADirectoryError) as error:
        raise _unreadable(error, shown) from None
    if read != size or digest.hexdigest() != sha256:
        raise _damaged("its archive " + ("is cut short" if read < size else "does not match its SHA-256"), shown)


def _opened(content: bytes, kind: type[Content], shown: str) -> tuple[Envelope, Content]:
    try:
        envelope = formats.decode(content, Envelope, ENTRY_FORMAT, shown)
        return envelope, msgspec.json.decode(envelope.record, type=kind)
    except formats.DamagedError as error:
        raise _damaged(str(error.__context__), shown) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _damaged(str(error), shown) from None
    except StokerError as error:
        raise CacheError(error.cause, file=shown, hint=error.hint) from None


def _damaged(reason: str, shown: str) -> DamagedEntryError:
    return DamagedEntryError(f"the cache entry is damaged: {reason}", file=shown)


def _unreadable(error: OSError, shown: str) -> CacheError:
    return CacheError(f"the cache entry can't be read: {error.strerror}", file=shown)
