"""Choices for a connection, besides those of the environment."""

from msgspec import Struct


class Route(Struct, frozen=True):
    """Only a package index has certificates and a proxy of its own, which are pip's."""

    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    trusted: bool = False  # the certificate is not checked
    headers: tuple[tuple[str, str, str], ...] = ()  # a pattern for the URLs that get it, a name and a value


USUAL_ROUTE = Route()
