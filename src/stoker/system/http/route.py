"""Choices for a connection, besides those of the environment."""

from msgspec import Struct


class Route(Struct, frozen=True):
    """Only a package index has settings of its own, which are pip's."""

    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    trusted: bool = False  # the certificate is not checked


USUAL_ROUTE = Route()
