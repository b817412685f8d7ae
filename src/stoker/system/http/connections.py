"""Send one request, through the proxy, with the certificates and with the login that each redirect calls for."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from http.cookiejar import CookieJar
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

MAX_REDIRECTS = 20
_TIME_TO_STORE = 300.0  # a server may answer an upload only once it has passed all of it on
_BROKEN = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.DecodingError)


class Connections:
    """Shared by all threads."""

    def __init__(self, timeout: float, keep_alive: bool) -> None:
        self._timeout = timeout
        self._limits = httpx.Limits(max_keepalive_connections=20 if keep_alive else 0)
        self._cookies = CookieJar()  # some download pages set one, and redirect
        self._tls_context = cache(tls_context)
        self._clients: dict[tuple[Route, bool], httpx.Client] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()

    @contextmanager
    def open(
        self, method: str, url: str, route: Route, headers: Mapping[str, str], content: IO[bytes] | None
    ) -> Iterator[httpx.Response]:
        """Whatever goes wrong on the network, also while the body is read, raises a TransferError."""
        try:
            with closing(self._follow(method, httpx.URL(url), route, headers, content)) as response:
                yield response
        except httpx.TimeoutException:
            raise StalledError(f"the server has stalled: nothing came for {self._timeout:g} s") from None
        except _BROKEN as error:
            raise TransientError(str(error) or type(error).__name__) from None
        except (httpx.ProxyError, SOCKSError) as error:
            raise (TransientError if str(error).startswith("5") else TransferError)(f"proxy: {error}") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise TransferError(str(error)) from None

    def _follow(
        self, method: str, first: httpx.URL, route: Route, headers: Mapping[str, str], content: IO[bytes] | None
    ) -> httpx.Response:
        url = first
        for _ in range(MAX_REDIRECTS):
            way = _with_proxy(route if url.host == first.host else replace(route, trusted=False), url)
            client = self._client(way, url.scheme == "https")
            timeout = httpx.Timeout(self._timeout, read=_TIME_TO_STORE if content else self._timeout, pool=None)
            request = client.build_request(
                method,
                url.copy_with(userinfo=b""),
                headers=headers,
                content=content,
                timeout=timeout,
                extensions={"trace": SocksDeadline(self._timeout)},
            )
            try:
                response = client.send(request, stream=True, auth=login_for(url, first))
            except (httpx.ConnectError, httpx.TimeoutException) as error:
                raise _no_answer(error, way, None if url.netloc == first.netloc else url.host) from None
            # Followed, a redirect to a sign-in page would make an upload look like a success.
            if response.next_request is None or method not in ("GET", "HEAD"):
                return response
            response.close()
            url = response.next_request.url
        raise TransferError(f"more than {MAX_REDIRECTS} redirects")

    def _client(self, route: Route, for_https: bool) -> httpx.Client:
        key = (route, for_https)
        with self._lock:
            if key not in self._clients:
                try:
                    self._clients[key] = self._new_client(*key)
                except (OSError, ValueError, httpx.InvalidURL) as error:
                    raise TransferError(f"can't use the proxy or the certificates that are set: {error}") from None
            return self._clients[key]

    def _new_client(self, route: Route, for_https: bool) -> httpx.Client:
        proxy = None
        if route.proxy:
            tls = self._tls_context(route) if route.proxy.lower().startswith("https:") else None
            proxy = httpx.Proxy(route.proxy, ssl_context=tls)
        # Loading certificates is slow, and a client for plain HTTP is never given another scheme.
        verify = self._tls_context(route) if for_https else False
        return httpx.Client(
            transport=httpx.HTTPTransport(verify=verify, proxy=proxy, limits=self._limits),
            headers={"User-Agent": f"stoker/{__version__}"},
            cookies=self._cookies,
            trust_env=False,
        )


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
