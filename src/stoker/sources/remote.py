"""Try every place that may have a source, in order, until one gives the right bytes."""

import os
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import candidates, layout, verify
from stoker.sources.candidates import DownloadSite
from stoker.sources.git.repository import repository_url
from stoker.sources.origin import Origin, note_name, origin_for, parse_note, read_note, url_digest
from stoker.sources.slot import discard
from stoker.sources.wanted import Wanted
from stoker.sources.web_pages import A_WEB_PAGE, is_served_as_a_page
from stoker.system.http.retry import Patience, TransferError
from stoker.system.http.route import Route

if TYPE_CHECKING:
    from stoker.system.http.client import HttpClient, Page


class Remote:
    def __init__(self, settings: Settings, patience: Patience, cancelled: threading.Event) -> None:
        self._settings = settings
        self._patience = patience
        self._cancelled = cancelled
        self._client: HttpClient | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._client:
            self._client.close()

    def obtain(self, wanted: Wanted, partial: Path, failures: list[str]) -> Origin | None:
        """Fill `partial` with the verified file, and add to `failures` what did not work."""
        source, settings = wanted.source, self._settings
        mirrors = () if wanted.original_sha256 else candidates.mirror_candidates(source, settings, failures)
        own = candidates.recipe_candidates(source, settings, self._page, failures)
        return (
            self._first_of(chain(mirrors, own), wanted, partial, failures)
            or self._clone(wanted, partial, failures)
            or self._first_of(candidates.fallback_candidates(source, settings), wanted, partial, failures)
        )

    def _first_of(
        self, tried: Iterable[DownloadSite], wanted: Wanted, partial: Path, failures: list[str]
    ) -> Origin | None:
        for candidate in tried:
            if self._settings.offline and layout.local_folder(candidate.url) is None:
                continue
            try:
                sha256 = self._transfer(wanted, candidate, partial)
                return self._origin(wanted, candidate, sha256, partial)
            except TransferError as error:
                failures.append(f"{candidate.url}: {error}")
        return None

    def _transfer(self, wanted: Wanted, candidate: DownloadSite, partial: Path, *, first: bool = True) -> str:
        """Returns the file's SHA-256."""
        content_type, is_joined = None, False
        if path := layout.local_folder(candidate.url):
            if not os.path.isfile(path) or not os.access(path, os.R_OK):
                raise TransferError("there is no such file, or it can't be read")
            discard(partial)
            shutil.copyfile(path, partial)
        else:
            from stoker.sources.download import download, remove_transport_gzip
            from stoker.sources.headers import read_headers

            checked = wanted.is_pinned or bool(candidate.sha256)
            route = replace(candidate.route, headers=read_headers(self._settings.http_header_fields_urlpat))
            received = download(self._http(), candidate.url, partial, route, checked=checked)
            if received.is_gzipped:
                remove_transport_gzip(partial, wanted.source)
            content_type, is_joined = received.content_type, received.is_joined
        examined = verify.examine(partial, wanted.source)
        fault = examined.fault
        if not (fault or wanted.is_pinned):
            fault = candidate.fault(examined.sha256) or _fault_without_checksum(partial, wanted.source, content_type)
        if fault is None:
            return examined.sha256
        discard(partial)
        if is_joined and first:  # an earlier piece may be to blame
            return self._transfer(wanted, candidate, partial, first=False)
        raise TransferError(fault)

    def _origin(self, wanted: Wanted, candidate: DownloadSite, sha256: str, partial: Path) -> Origin:
        if candidate.mirror_place is None:
            return replace(origin_for(wanted.source, sha256), url=url_digest(candidate.url, wanted.source))
        if wanted.is_pinned and not wanted.source.git:
            return origin_for(wanted.source, sha256)
        note = self._note_beside(candidate.url)
        if objection := wanted.objection(Path(candidate.mirror_place), sha256, note):
            discard(partial)
            raise TransferError(objection)
        return origin_for(wanted.source, sha256, note)

    def _note_beside(self, url: str) -> Origin | None:
        if path := layout.local_folder(url):
            return read_note(path)
        folder, _, name = url.rpartition("/")
        with suppress(TransferError):
            return parse_note(self._http().page(f"{folder}/{note_name(name)}").body)
        return None

    def _clone(self, wanted: Wanted, partial: Path, failures: list[str]) -> Origin | None:
        source = wanted.source
        if source.git is None or not wanted.may_clone:
            return None
        from stoker.sources.git.archive import archive_repository

        try:
            discard(partial)
            commit = archive_repository(source, wanted.git, partial)
            examined = verify.examine(partial, source)
            if examined.fault:
                raise TransferError(examined.fault)
        except TransferError as error:
            discard(partial)
            failures.append(f"{repository_url(source.git)}: {error}")
            return None
        return replace(origin_for(source, examined.sha256), commit=commit)

    def _page(self, url: str, route: Route, accept: str) -> "Page":
        return self._http().page(url, route, accept)

    def _http(self) -> "HttpClient":
        """Made late, since it is slow to import."""
        from stoker.system.http.client import HttpClient

        with self._lock:
            self._client = self._client or HttpClient(self._patience, self._cancelled)
            return self._client


def _fault_without_checksum(file: Path, source: Source, content_type: str | None) -> str | None:
    """`content_type` is None for a file that no server sent."""
    if not (head := verify.head_of(file)) and content_type is not None:
        return "it is empty"
    if is_served_as_a_page(head, source.filename, content_type or ""):
        return A_WEB_PAGE
    return verify.damage(file, source)
