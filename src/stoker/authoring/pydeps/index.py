"""The releases of a project, in the indexes and link pages that pip is configured with."""

import re
import threading
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from stoker.errors import StokerError
from stoker.sources import pypi, verify
from stoker.sources.download import Downloader
from stoker.sources.layout import local_folder
from stoker.sources.pip_config import PipConfig
from stoker.sources.retry import DownloadError, Patience, redacted

SDIST_ENDINGS = (".tar.gz", ".zip", ".tar.bz2", ".tgz", ".tar.xz")
_PLAIN_NAME = re.compile(r"[\w.+!-]+", re.ASCII)


class File(Struct, frozen=True):
    """As the simple API describes it."""

    filename: str
    url: str
    hashes: dict[str, str] = {}
    requires_python: str | None = field(default=None, name="requires-python")
    yanked: bool | str = False
    has_metadata: bool | dict[str, str] = field(default=False, name="core-metadata")

    @property
    def tags(self) -> frozenset[Tag]:
        """A source archive has none."""
        return parse_wheel_filename(self.filename)[3] if self.filename.endswith(".whl") else frozenset()

    @property
    def is_plain_wheel(self) -> bool:
        return self.filename.endswith("-none-any.whl")


class _Project(Struct):
    files: list[File]


class PackageIndex:
    def __init__(self, config: PipConfig, downloads: Path, *, offline: bool) -> None:
        self._config = config
        self._downloads = downloads
        self._downloader = Downloader(Patience(), threading.Event())
        self._places = [place for place in (*config.find_links, *config.indexes) if not offline or local_folder(place)]
        self._releases: dict[str, dict[Version, list[File]]] = {}
        self._pages: dict[str, list[File]] = {}

    def close(self) -> None:
        self._downloader.close()

    def describe(self) -> str:
        return ", ".join(map(redacted, self._places)) or "no index (pip has none that can be used)"

    def releases(self, project: str) -> dict[Version, list[File]]:
        if project not in self._releases:
            found: dict[Version, list[File]] = {}
            for place in self._places:
                page = place if place in self._config.find_links else f"{place.rstrip('/')}/{project}/"
                if page not in self._pages:
                    self._pages[page] = self._read(page)
                for file in self._pages[page]:
                    if version := _version_of(file.filename, project):
                        found.setdefault(version, []).append(file)
            self._releases[project] = found
        return self._releases[project]

    def _read(self, page: str) -> list[File]:
        """An index that is down is an error: going on without it would give other versions."""
        try:
            if path := local_folder(page):
                return _local_files(path)
            answer = self._downloader.page(page, self._config.route(page), pypi.ACCEPT)
            files = [file for file in _parse(answer.url, answer.body) if file.url.startswith(("http://", "https://"))]
            return [replace(file, url=pypi.with_login(file.url, page)) for file in files]
        except (DownloadError, OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
            if isinstance(error, FileNotFoundError) or re.search(r"HTTP 4(04|10)\b", str(error)):
                return []
            raise StokerError(redacted(f"can't read {page}: {error}"), hint="see `pip config list`") from None

    def metadata(self, file: File) -> bytes | None:
        """A wheel's, if the index serves it apart."""
        if not file.has_metadata or local_folder(file.url):
            return None
        try:
            return self._downloader.page(f"{file.url}.metadata", self._config.route(file.url), "*/*").body
        except DownloadError:
            return None

    def fetch(self, file: File) -> Path:
        path = local_folder(file.url) or self._downloads / file.filename
        expected = file.hashes.get("sha256", "").lower()
        try:
            if not (local_folder(file.url) or path.exists()):
                self._downloader.download(file.url, path, self._config.route(file.url), checked=bool(expected))
            actual = verify.digest(path, "sha256")
        except (DownloadError, OSError) as error:
            raise StokerError(redacted(f"can't get {file.url}: {error}")) from None
        if expected and actual != expected:
            raise StokerError(f"{file.filename} has the checksum {actual}, but the index says {expected}")
        return path


def _version_of(filename: str, project: str) -> Version | None:
    """None for another project's file, or one that pip would not install."""
    if not _PLAIN_NAME.fullmatch(filename):
        return None
    try:
        if filename.endswith(".whl"):
            name, version, *_ = parse_wheel_filename(filename)
            return version if name == project else None
        ending = next((ending for ending in SDIST_ENDINGS if filename.endswith(ending)), None)
        if ending and canonicalize_name(filename[: len(project) + 1] + "x") == f"{project}-x":
            return Version(filename[len(project) + 1 : -len(ending)])
    except (InvalidVersion, InvalidWheelFilename):
        pass
    return None


def _local_files(path: Path) -> list[File]:
    page = path / "index.html" if path.is_dir() else path
    if page.suffix in (".html", ".htm") and page.exists():
        return _parse(page.as_uri(), page.read_bytes())
    return [File(file.name, file.as_uri()) for file in ([path] if path.is_file() else sorted(path.iterdir()))]


def _parse(base: str, body: bytes) -> list[File]:
    if body.lstrip().startswith(b"{"):
        files = msgspec.json.decode(body, type=_Project).files
        return [replace(file, url=urljoin(base, file.url).partition("#")[0]) for file in files]
    links = _Links(base)
    links.feed(body.decode(errors="replace"))
    return list(links.files())


class _Links(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.anchors: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "base":
            self.base = urljoin(self.base, values.get("href", ""))
        elif tag == "a" and "href" in values:
            self.anchors.append(values)

    def files(self) -> Iterator[File]:
        for anchor in self.anchors:
            url, _, fragment = urljoin(self.base, anchor["href"]).partition("#")
            algorithm, _, digest = fragment.partition("=")
            yield File(
                unquote(urlsplit(url).path.rpartition("/")[2]),
                url,
                {algorithm: digest},
                anchor.get("data-requires-python"),
                "data-yanked" in anchor,
                "data-core-metadata" in anchor or "data-dist-info-metadata" in anchor,
            )
