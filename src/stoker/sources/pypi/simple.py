"""The client for package indexes and link pages: the simple API, as JSON or HTML, on the web or in a folder."""

import re
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from stoker.sources.layout import local_folder
from stoker.sources.pypi.config import PipConfig
from stoker.system.http.retry import TransferError
from stoker.system.http.route import Route
from stoker.system.text import decode

if TYPE_CHECKING:
    from stoker.system.http.client import Page

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

PageReader = Callable[[str, Route, str], "Page"]
"""Takes what `HttpClient.page` does."""


class IndexFile(Struct, frozen=True):
    url: str
    filename: str = ""
    hashes: dict[str, str] = {}
    requires_python: str | None = field(default=None, name="requires-python")
    yanked: bool | str = False
    has_metadata: bool | dict[str, str] = field(default=False, name="core-metadata")


class _ProjectPage(Struct):
    files: list[IndexFile]


class SimpleIndex:
    """All the places that pip would look in."""

    def __init__(self, config: PipConfig, read: PageReader) -> None:
        self._config = config
        self._read = read

    def pages(self, project: str) -> list[str]:
        """Those that may list the files of a project."""
        own = (f"{index.rstrip('/')}/{normalised(project)}/" for index in self._config.indexes)
        return list(dict.fromkeys([*self._config.find_links, *own]))

    def files(self, page: str) -> list[IndexFile]:
        """Raises TransferError, with the status 404 also for a folder that is not there."""
        try:
            if path := local_folder(page):
                return _local_files(path, is_index=page not in self._config.find_links)
            answer = self._read(page, self._config.route(page), _ACCEPT)
            on_the_web = (file for file in _parse(answer.url, answer.body) if re.match("https?://", file.url))
            return [replace(file, url=_with_login(file.url, page)) for file in on_the_web]
        except OSError as error:
            raise TransferError(
                str(error.strerror), status=404 if isinstance(error, FileNotFoundError) else None
            ) from None
        except (ValueError, AssertionError, msgspec.DecodeError, RecursionError) as error:  # HTMLParser asserts
            raise TransferError(f"not a page of a package index: {error}") from None


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def filename_in(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def _local_files(path: Path, is_index: bool) -> list[IndexFile]:
    if is_index and (path / "index.html").exists():
        path /= "index.html"
    if path.is_dir():
        return [IndexFile(file.as_uri(), file.name) for file in sorted(path.iterdir())]
    if path.suffix in (".html", ".htm"):
        return _parse(path.as_uri(), path.read_bytes())
    return [IndexFile(path.resolve(strict=True).as_uri(), path.name)]


def _parse(base: str, body: bytes) -> list[IndexFile]:
    text = decode(body)
    if text.lstrip().startswith("{"):
        files = msgspec.json.decode(text, type=_ProjectPage).files
    else:
        anchors = _Anchors(base)
        anchors.feed(text)
        base, files = anchors.base, anchors.files
    return [
        replace(file, url=urljoin(base, file.url).partition("#")[0], filename=file.filename or filename_in(file.url))
        for file in files
    ]


class _Anchors(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.files: list[IndexFile] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "base":
            self.base = urljoin(self.base, values.get("href", ""))
        elif tag == "a" and "href" in values:
            algorithm, _, digest = values["href"].partition("#")[2].partition("=")
            file = IndexFile(
                values["href"],
                hashes={algorithm: digest},
                requires_python=values.get("data-requires-python"),
                yanked="data-yanked" in values,
                has_metadata="data-core-metadata" in values or "data-dist-info-metadata" in values,
            )
            self.files.append(file)


def _with_login(url: str, page: str) -> str:
    """An index's credentials also open its files, but go to no other server."""
    file, index = urlsplit(url), urlsplit(page)
    if index.username and (file.scheme, file.netloc) == (index.scheme, index.netloc.rpartition("@")[2]):
        return file._replace(netloc=index.netloc).geturl()
    return url
