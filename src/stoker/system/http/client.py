"""Requests that outlast a busy server and a broken connection, and that give up on a dead one."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import httpx
from msgspec import Struct

from stoker.system.http.connections import Connections
from stoker.system.http.retry import (
    Attempts,
    CancelledError,
    Patience,
    Result,
    TransferError,
    TransientError,
    UnreachableError,
    seconds_to_wait,
    watched,
)
from stoker.system.http.route import USUAL_ROUTE, Route

MAX_PAGE_BYTES = 128 << 20
AS_STORED = {"Accept-Encoding": "identity"}
_SECONDS_SKIPPED = 60.0
_BUSY = (408, 425, 429)
_LASTING = (501, 505, 507)

Failure = Callable[[httpx.Response], None]  # raises where a service means more by a status than HTTP does


class Page(Struct, frozen=True):
    url: str  # after redirects
    body: bytes
    next_url: str | None = None  # as the Link header has it


class ContentRange(Struct, frozen=True):
    start: int = 0
    total: int | None = None


class HttpClient:
    """Shared by all threads. Its methods raise TransferError, also for any status but a success."""

    def __init__(
        self, patience: Patience | None = None, cancelled: threading.Event | None = None, *, keep_alive: bool = True
    ) -> None:
        self.patience = patience or Patience()
        self._cancelled = cancelled or threading.Event()
        self._connections = Connections(self.patience.timeout, keep_alive)
        self._last_answer: dict[str, float] = {}
        # Why, and until when, a host is skipped, so that hundreds of files don't each wait for one dead mirror.
        self._skipped: dict[str, tuple[str, float]] = {}

    def close(self) -> None:
        self._connections.close()

    def page(self, url: str, route: Route = USUAL_ROUTE, accept: str = "*/*") -> Page:
        return self.ask(url, {"Accept": accept}, route)

    def ask(
        self, url: str, headers: Mapping[str, str], route: Route = USUAL_ROUTE, on_failure: Failure | None = None
    ) -> Page:
        """An Authorization header stays with the server of `url`, wherever redirects lead."""

        def attempt() -> Page:
            with self.once("GET", url, route, headers, on_failure=on_failure) as response:
                body = bytearray()
                for chunk in self.watched(response.iter_bytes()):
                    body += chunk
                    if len(body) > MAX_PAGE_BYTES:
                        raise TransferError(f"the page is larger than {MAX_PAGE_BYTES >> 20} MiB")
                return Page(str(response.url), bytes(body), response.links.get("next", {}).get("url"))

        return self.retrying(url, attempt)

    def send(self, method: str, url: str, content: IO[bytes] | None = None) -> Mapping[str, str]:
        """A request whose answer has nothing to read. Returns its headers."""

        def attempt() -> Mapping[str, str]:
            if content:
                content.seek(0)
            with self.once(method, url, USUAL_ROUTE, AS_STORED, content) as response:
                return response.headers

        return self.retrying(url, attempt)

    def stream(self, url: str) -> Iterator[bytes]:
        """For a reader who checks the whole, since after a break the rest comes from another request."""
        attempts, given = Attempts(self.patience, self._cancelled), 0
        while True:
            headers = AS_STORED | ({"Range": f"bytes={given}-"} if given else {})
            try:
                with self.once("GET", url, USUAL_ROUTE, headers) as response:
                    position = content_range(response).start
                    if position > given:
                        raise TransferError("the server sent only a part of the file")
                    for chunk in self.watched(response.iter_bytes()):
                        position += len(chunk)
                        if position > given:
                            yield chunk[given - position :]
                            given = position
                    if position >= (content_range(response).total or 0):
                        return
                    raise TransientError("the server sent only a part of the file")
            except TransientError as error:
                attempts.pause_after(error, given)

    @contextmanager
    def once(
        self,
        method: str,
        url: str,
        route: Route,
        headers: Mapping[str, str],
        content: IO[bytes] | None = None,
        on_failure: Failure | None = None,
    ) -> Iterator[httpx.Response]:
        """One attempt, for use within `retrying`."""
        with self._connections.open(method, url, route, headers, content) as response:
            self._last_answer[_host(url)] = time.monotonic()
            if on_failure and not response.is_success:
                on_failure(response)
            status = response.status_code
            cause = f"HTTP {status} {response.reason_phrase}".strip()
            if status in _BUSY or (status >= 500 and status not in _LASTING):
                raise TransientError(
                    cause, status=status, wait=seconds_to_wait(response.headers.get("Retry-After", ""))
                )
            if status == 401:
                cause += f" (put the right login for {response.url.host} in ~/.netrc)"
            if not response.is_success or (method == "GET" and status not in (200, 203, 206)):
                raise TransferError(cause, status=status)
            yield response

    def retrying(self, url: str, attempt: Callable[[], Result], reached: Callable[[], int] = lambda: 0) -> Result:
        """`reached` tells how many bytes are safe after a failure."""
        host, started = _host(url), time.monotonic()
        cause, until = self._skipped.get(host, ("", 0.0))
        if self._cancelled.is_set():
            raise CancelledError
        if started < until:
            raise TransferError(cause)
        try:
            return Attempts(self.patience, self._cancelled).run(attempt, reached)
        except UnreachableError as error:
            if self._last_answer.get(host, 0.0) < started:
                self._skipped[host] = str(error), time.monotonic() + _SECONDS_SKIPPED
            raise

    def watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        return watched(chunks, self.patience, self._cancelled)


def content_range(response: httpx.Response) -> ContentRange:
    span = re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", response.headers.get("Content-Range", ""))
    if response.status_code != 206:
        return ContentRange()
    if span is None:
        raise TransferError("the server sent a part of the file, and does not say which")
    return ContentRange(int(span[1]), int(span[2]) if span[2] else None)


def _host(url: str) -> str:
    return url.partition("://")[2].partition("/")[0]
