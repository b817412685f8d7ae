"""The releases of a project, in the indexes and link pages that pip is configured with."""

import re
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from stoker.errors import StokerError
from stoker.sources import verify
from stoker.sources.download import download
from stoker.sources.layout import local_folder
from stoker.sources.pypi.config import PipConfig
from stoker.sources.pypi.simple import IndexFile, SimpleIndex
from stoker.system.http.client import HttpClient
from stoker.system.http.retry import TransferError
from stoker.system.secrets import hide_logins

SDIST_ENDINGS = (".tar.gz", ".zip", ".tar.bz2", ".tgz", ".tar.xz")
_PLAIN_NAME = re.compile(r"[\w.+!-]+", re.ASCII)


def tags_of(file: IndexFile) -> frozenset[Tag]:
    """A source archive has none."""
    return parse_wheel_filename(file.filename)[3] if file.filename.endswith(".whl") else frozenset()


def is_plain_wheel(file: IndexFile) -> bool:
    return file.filename.endswith("-none-any.whl")


class PackageIndex:
    def __init__(self, config: PipConfig, downloads: Path, *, offline: bool) -> None:
        self._config = config
        self._downloads = downloads
        self._offline = offline
        self._client = HttpClient()
        self._index = SimpleIndex(config, self._client.page)
        self._releases: dict[str, dict[Version, list[IndexFile]]] = {}
        self._pages: dict[str, list[IndexFile]] = {}

    def close(self) -> None:
        self._client.close()

    def describe(self) -> str:
        places = filter(self._may_use, (*self._config.find_links, *self._config.indexes))
        return ", ".join(map(hide_logins, places)) or "no index (pip has none that can be used)"

    def releases(self, project: str) -> dict[Version, list[IndexFile]]:
        if project not in self._releases:
            found: dict[Version, list[IndexFile]] = {}
            for page in filter(self._may_use, self._index.pages(project)):
                if page not in self._pages:
                    self._pages[page] = self._read(page)
                for file in self._pages[page]:
                    if self._may_use(file.url) and (version := _version_of(file.filename, project)):
                        found.setdefault(version, []).append(file)
            self._releases[project] = found
        return self._releases[project]

    def _may_use(self, place: str) -> bool:
        return not self._offline or local_folder(place) is not None

    def _read(self, page: str) -> list[IndexFile]:
        """An index that is down is an error: going on without it would give other versions."""
        try:
            return self._index.files(page)
        except TransferError as error:
            if error.status in (404, 410):
                return []
            raise StokerError(hide_logins(f"can't read {page}: {error}"), hint="see `pip config list`") from None

    def metadata(self, file: IndexFile) -> bytes | None:
        """A wheel's, if the index serves it apart."""
        if not file.has_metadata or local_folder(file.url):
            return None
        try:
            return self._client.page(f"{file.url}.metadata", self._config.route(file.url)).body
        except TransferError:
            return None

    def fetch(self, file: IndexFile) -> Path:
        path = local_folder(file.url) or self._downloads / file.filename
        expected = file.hashes.get("sha256", "").lower()
        try:
            if not (local_folder(file.url) or path.exists()):
                download(self._client, file.url, path, self._config.route(file.url), checked=bool(expected))
            actual = verify.digest(path, "sha256")
        except (TransferError, OSError) as error:
            raise StokerError(hide_logins(f"can't get {file.url}: {error}")) from None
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
