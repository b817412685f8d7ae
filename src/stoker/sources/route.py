"""One way to get a file."""

from msgspec import Struct


class Route(Struct, frozen=True):
    """How to connect. Only a package index has settings of its own."""

    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    trusted: bool = False  # pip's trusted-host: the certificate is not checked


class IndexLink(Struct, frozen=True):
    url: str
    route: Route = Route()
    sha256: str | None = None  # what the index says of the file


class Received(Struct, frozen=True):
    encoded: bool = False  # the server called it gzip-encoded; it is stored as sent, as many say so of any .tar.gz
    joined: bool = False  # from the answers to several requests
