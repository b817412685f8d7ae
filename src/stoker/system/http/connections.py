"""Send one request, through the proxy, with the certificates and with the login that each redirect calls for."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import IO

import httpx
from msgspec.structs import replace
from socksio import SOCKSError

from stoker import __version__
from stoker.system.http.proxies import SocksDeadline, proxy_for
from stoker.system.http.retry import StalledError, TransferError, TransientError, UnreachableError
from stoker.system.http.route import Route
from stoker.system.http.trust import login_for, tls_context
from stoker.system.secrets import public_url

_TIME_TO_STORE = 300.0  # a server may answer an upload only once it has passed all of it on
_BROKEN = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.DecodingError)


class Connections:
    """Shared by all threads."""

    def __init__(self, timeout: float, keep_alive: bool) -> None:
        self._timeout = timeout
        self._client = httpx.Client(
            transport=_Router(keep_alive), headers={"User-Agent": f"stoker/{__version__}"}, trust_env=False
        )

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def open(
        self, method: str, url: str, route: Route, headers: Mapping[str, str], content: IO[bytes] | None
    ) -> Iterator[httpx.Response]:
        """Whatever goes wrong on the network, also while the body is read, raises a TransferError."""
        try:
            first = httpx.URL(url)
            with self._client.stream(
                method,
                first.copy_with(userinfo=b""),
                headers=headers,
                content=content,
                # Followed, a redirect to a sign-in page would make an upload look like a success.
                follow_redirects=method in ("GET", "HEAD"),
                timeout=httpx.Timeout(self._timeout, read=_TIME_TO_STORE if content else self._timeout, pool=None),
                extensions={"trace": SocksDeadline(self._timeout), "route": route, "first": first},
            ) as response:
                yield response
        except httpx.TimeoutException:
            raise StalledError(f"the server has stalled: nothing came for {self._timeout:g} s") from None
        except _BROKEN as error:
            raise TransientError(str(error) or type(error).__name__) from None
        except (httpx.ProxyError, SOCKSError) as error:
            raise (TransientError if str(error).startswith("5") else TransferError)(f"proxy: {error}") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise TransferError(str(error)) from None


class _Router(httpx.BaseTransport):
    """httpx follows the redirects. Here each gets its own proxy, certificates and login."""

    def __init__(self, keep_alive: bool) -> None:
        self._limits = httpx.Limits(max_keepalive_connections=20 if keep_alive else 0)
        self._tls_context = cache(tls_context)
        self._transports: dict[tuple[Route, bool], httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for transport in list(self._transports.values()):
            transport.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url, first, route = request.url, request.extensions["first"], request.extensions["route"]
        route = _with_proxy(route if url.host == first.host else replace(route, trusted=False), url)
        # httpx lets a login or a token follow an upgrade to https, and no other redirect to another server.
        has_token = request.headers.get("Authorization", "").startswith("Bearer ")
        if not has_token and (login := login_for(url, first)):
            next(httpx.BasicAuth(*login).auth_flow(request))
        if own := {name: value for pattern, name, value in route.headers if re.search(pattern, str(url))}:
            # In a copy, as a redirect takes over the headers of the request.
            request = httpx.Request(
                request.method, url, headers=request.headers, stream=request.stream, extensions=request.extensions
            )
            request.headers.update(own)
        try:
            return self._transport(route, url.scheme == "https").handle_request(request)
        except (httpx.ConnectError, httpx.TimeoutException) as error:
            raise _no_answer(error, route, None if url.netloc == first.netloc else url.host) from None

    def _transport(self, route: Route, for_https: bool) -> httpx.HTTPTransport:
        with self._lock:
            if (route, for_https) not in self._transports:
                try:
                    tls = self._tls_context(route) if (route.proxy or "").lower().startswith("https:") else None
                    self._transports[route, for_https] = httpx.HTTPTransport(
                        verify=self._tls_context(route) if for_https else False,  # certificates are slow to load
                        proxy=httpx.Proxy(route.proxy, ssl_context=tls) if route.proxy else None,
                        limits=self._limits,
                    )
                except (OSError, ValueError, httpx.InvalidURL) as error:
                    raise TransferError(f"can't use the proxy or the certificates that are set: {error}") from None
            return self._transports[route, for_https]


def _with_proxy(route: Route, url: httpx.URL) -> Route:
    port = url.port or (443 if url.scheme == "https" else 80)
    return replace(route, proxy=route.proxy or proxy_for(url.scheme, url.host, port, os.environ))


def _no_answer(error: httpx.TransportError, route: Route, redirected_to: str | None) -> TransferError:
    cause = f"can't connect: {error}" if isinstance(error, httpx.ConnectError) else "no answer: timed out"
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return TransferError(f"{error}; name your site's certificates in $SSL_CERT_FILE")
    if route.proxy:
        cause += f", through the proxy {public_url(route.proxy)}"
    if redirected_to:
        return StalledError(f"{cause}, after a redirect to {redirected_to}")
    return (TransientError if "reset" in cause or "EOF" in cause else UnreachableError)(cause)
