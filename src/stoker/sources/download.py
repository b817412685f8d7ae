"""Bring the bytes at one URL into a file: by HTTP, continuing what an earlier try left, or by FTP."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import httpx
from msgspec import Struct

from stoker.recipe.model import Source
from stoker.sources import verify
from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, compression_of, decompressed
from stoker.sources.archives.tree import TooLargeError, UnpackBudget
from stoker.sources.slot import discard, resume_note
from stoker.system.http.client import AS_STORED, HttpClient, content_range
from stoker.system.http.retry import StalledError, TransferError, TransientError, UnreachableError
from stoker.system.http.route import Route


class Received(Struct, frozen=True):
    content_type: str = ""
    is_gzipped: bool = False  # so the server says. It is stored as sent, since many say so of any .tar.gz
    is_joined: bool = False  # from the answers to several requests


def download(client: HttpClient, url: str, partial: Path, route: Route, *, checked: bool) -> Received:
    """Continue or start `partial`. `checked`: a checksum will tell if the pieces don't fit. Raises TransferError."""
    if url.lower().startswith("ftp://"):
        return client.retrying(url, lambda: _by_ftp(client, url, partial))
    return client.retrying(
        url, lambda: _by_http(client, url, partial, route, checked), lambda: _resumable(partial, url, checked)[0]
    )


def remove_transport_gzip(partial: Path, source: Source) -> None:
    """Take off a layer of gzip that the server added, unless the file is right as it is."""
    if compression_of(partial) != "gz" or (any(source.checksums) and not verify.fault(partial, source)):
        return
    budget = UnpackBudget(partial.stat().st_size)
    plain = partial.with_name(partial.name + ".plain")
    try:
        with decompressed(partial) as stream, plain.open("wb") as file:
            while data := stream.read(CHUNK):
                budget.spend(len(data), 0)
                file.write(data)
        if not source.filename.endswith(("gz", ".crate")) or compression_of(plain) == "gz":
            plain.replace(partial)
    except (DamagedArchiveError, TooLargeError) as error:
        discard(partial)
        raise TransferError(f"can't decode it: {error}") from None
    finally:
        plain.unlink(missing_ok=True)


def _by_http(client: HttpClient, url: str, partial: Path, route: Route, checked: bool) -> Received:
    offset, validator = _resumable(partial, url, checked)
    headers = dict(AS_STORED)
    if offset:
        headers |= {"Range": f"bytes={offset}-"} | ({"If-Range": validator} if validator else {})
    try:
        with client.once("GET", url, route, headers) as response:
            span, current = content_range(response), _validator(response)
            continues = offset > 0 and span.start == offset and current in (validator, "")
            if not continues:
                discard(partial)
                if span.start:
                    raise TransientError("the server can't continue the download")
                resume_note(partial).write_text(f"{_fingerprint(url)}\n{current}")
            _append(client.watched(response.iter_raw()), partial)
    except TransferError as error:
        if error.status != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE or not offset:
            raise
        discard(partial)
        raise TransientError("the server can't continue the download") from None
    if partial.stat().st_size < (span.total or 0):
        raise TransientError("the server sent only a part of the file")
    is_gzipped = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
    return Received(response.headers.get("Content-Type", ""), is_gzipped, continues)


def _validator(response: httpx.Response) -> str:
    """What changes when the file does."""
    etag: str = response.headers.get("ETag", "")
    validator = etag if etag.startswith('"') else response.headers.get("Last-Modified", "")
    return validator if validator.isascii() else ""


def _resumable(partial: Path, url: str, checked: bool) -> tuple[int, str]:
    """How many bytes can be kept, and the validator that came with them."""
    with suppress(OSError, ValueError):
        origin, validator = resume_note(partial).read_text().split("\n")
        if origin == _fingerprint(url) and (validator or checked):
            return partial.stat().st_size, validator
    return 0, ""


def _fingerprint(url: str) -> str:
    """A URL may hold a password, and others can read the folder."""
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()


def _append(chunks: Iterable[bytes], partial: Path) -> None:
    with partial.open("ab") as file:
        for data in chunks:
            file.write(data)
            file.flush()


def _by_ftp(client: HttpClient, url: str, partial: Path) -> Received:
    import ftplib
    import http.client
    import urllib.request

    discard(partial)
    failures: tuple[type[Exception], ...] = (*ftplib.all_errors, http.client.HTTPException, ValueError)
    try:
        with urllib.request.build_opener().open(url, timeout=client.patience.timeout) as response:
            _append(client.watched(iter(lambda: response.read1(1 << 16), b"")), partial)
            size = response.headers.get("Content-Length", "")
    except failures as error:
        raise _ftp_failure(error) from None
    if size.isdigit() and partial.stat().st_size != int(size):
        raise TransientError("the transfer was cut short")
    return Received()


def _ftp_failure(error: Exception) -> Exception:
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        return error  # the disk, not the network
    cause = str(getattr(error, "reason", error)) or "the connection was closed"
    if isinstance(error, ValueError) or getattr(error, "code", 0) == 404 or re.search(r"\b5[35]\d\b", cause):
        return TransferError(cause)
    if re.search("refused|not known|name resol|unreach", cause):
        return UnreachableError(cause)
    return StalledError(cause) if "timed out" in cause else TransientError(cause)
