"""Which proxy the environment names for a URL. httpx's own reading fails on IPv6 addresses and ignores networks."""

import re
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any

_HOST_AND_PORT = re.compile(r"(?:\[(.*)\]|([^:]*))(?::(\d+))?(/\d+)?")


def proxy_for(scheme: str, host: str, port: int, env: Mapping[str, str]) -> str | None:
    proxy = _variable(env, f"{scheme}_proxy") or _variable(env, "all_proxy")
    exceptions = re.findall(r"[^\s,]+", _variable(env, "no_proxy").lower())
    if not proxy or any(_covers(exception, host.lower().rstrip("."), port) for exception in exceptions):
        return None
    return as_proxy_url(proxy)


def as_proxy_url(proxy: str) -> str:
    """Desktops write socks://, and people leave the scheme out."""
    return re.sub("(?i)^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"


class SocksDeadline:
    """A hook for httpcore's `trace`, to hang up on a silent SOCKS proxy, for which it would wait forever."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer: threading.Timer | None = None

    def __call__(self, event: str, facts: Mapping[str, Any]) -> None:
        if event.endswith("setup_socks5_connection.started"):
            self._timer = threading.Timer(self._seconds, _hang_up, [facts["stream"].get_extra_info("socket")])
            self._timer.daemon = True
            self._timer.start()
        elif self._timer:
            self._timer.cancel()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name, env.get(name.upper(), "")).strip()


def _covers(exception: str, host: str, port: int) -> bool:
    """An exception is `*`, a domain, an address or a network. It may have a port."""
    name = exception.rpartition("://")[2].rstrip("/")
    if parts := _HOST_AND_PORT.fullmatch(name):  # a bare IPv6 address does not match
        if parts[3] and parts[3] != str(port):
            return False
        name = (parts[1] or parts[2] or "") + (parts[4] or "")
    with suppress(ValueError):
        return ip_address(host) in ip_network(name, strict=False)
    domain = name.removeprefix("*").strip(".")
    return name == "*" or (bool(domain) and f".{host}".endswith(f".{domain}"))
