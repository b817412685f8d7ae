"""Try every place that may have a source, in order, until one gives the right bytes."""

import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, pypi, verify
from stoker.sources.pip_config import read_pip_config
from stoker.sources.retry import DownloadError, Patience
from stoker.sources.route import IndexLink, Received, Route
from stoker.sources.slot import discard

if TYPE_CHECKING:
    from stoker.sources.download import Downloader


class Remote:
    def __init__(self, settings: Settings, patience: Patience, cancelled: threading.Event) -> None:
        self._settings = settings
        self._patience = patience
        self._cancelled = cancelled
        self._downloader: Downloader | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._downloader:
            self._downloader.close()

    def obtain(self, source: Source, partial: Path, failures: list[str]) -> bool:
        """Fill `partial` with the verified file, and add to `failures` what did not work."""
        for link in self._links(source, failures):
            if self._settings.offline and layout.local_folder(link.url) is None:
                continue
            try:
                self._transfer(source, link, partial)
                return True
            except DownloadError as error:
                failures.append(f"{link.url}: {error}")
        return self._clone(source, partial, failures)

    def _links(self, source: Source, failures: list[str]) -> Iterator[IndexLink]:
        for mirror in self._settings.mirrors:
            if folder := layout.local_folder(mirror):
                found = [folder / place for place in layout.places(source) if os.path.isfile(folder / place)]
                yield from (IndexLink(path.as_uri()) for path in found)
                failures += [] if found else [f"{mirror}: the mirror does not have it"]
            else:
                yield from (IndexLink(f"{mirror.rstrip('/')}/{quote(place)}") for place in layout.mirror_places(source))
        urls = list(dict.fromkeys(source.download_urls() if source.git is None else ()))
        if any(source.checksums):  # then any copy is as good, and a site's index is the nearest
            urls.sort(key=lambda url: not pypi.is_on_pypi(url))
        for url in urls:
            yield from self._recipe_links(url, failures)

    def _recipe_links(self, url: str, failures: list[str]) -> Iterator[IndexLink]:
        def read(page: str, route: Route) -> tuple[str, bytes]:
            answer = self._network().page(page, route, pypi.ACCEPT)
            return answer.url, answer.body

        if pypi.is_on_pypi(url) and not self._settings.offline:
            config = read_pip_config(os.environ)
            yield from pypi.find(url, config, read, failures)
            if config.names_an_index:
                return
        yield IndexLink(url)

    def _transfer(self, source: Source, link: IndexLink, partial: Path, *, first: bool = True) -> None:
        received = Received()
        if path := layout.local_folder(link.url):
            if not os.path.isfile(path) or not os.access(path, os.R_OK):
                raise DownloadError("there is no such file, or it can't be read")
            discard(partial)
            shutil.copyfile(path, partial)
        else:
            checked = any(source.checksums) or bool(link.sha256)
            received = self._network().download(link.url, partial, link.route, checked=checked)
        if received.encoded and (not source.filename.endswith(("gz", ".crate")) or verify.fault(partial, source)):
            _decode(partial, source)
        if fault := _fault(partial, source, link):
            discard(partial)
            if not (received.joined and first):
                raise DownloadError(fault)
            self._transfer(source, link, partial, first=False)  # an earlier piece may be to blame

    def _clone(self, source: Source, partial: Path, failures: list[str]) -> bool:
        if source.git is None or (self._settings.offline and not source.git.url.startswith(("/", "file:"))):
            return False
        from stoker.sources.git import archive_repository, repository_url

        try:
            discard(partial)
            archive_repository(source.git, source.filename, partial, self._cancelled)
            if fault := verify.fault(partial, source):
                raise DownloadError(fault)
        except DownloadError as error:
            discard(partial)
            failures.append(f"{repository_url(source.git)}: {error}")
            return False
        return True

    def _network(self) -> "Downloader":
        with self._lock:
            if self._downloader is None:
                from stoker.sources.download import Downloader

                self._downloader = Downloader(self._patience, self._cancelled)
            return self._downloader


def _fault(partial: Path, source: Source, link: IndexLink) -> str | None:
    if any(source.checksums):
        return verify.fault(partial, source)
    if link.sha256 and (actual := verify.digest(partial, "sha256")) != link.sha256.lower():
        return f"wrong sha256 checksum: the index says {link.sha256}, got {actual}"
    return verify.damage(partial, source.filename)


def _decode(partial: Path, source: Source) -> None:
    """Take off a layer of gzip that the server added for transport, unless the file is right as it is."""
    from stoker.sources.compression import CHUNK, DamagedArchiveError, decompressed
    from stoker.sources.tree import TooLargeError, UnpackBudget

    if any(source.checksums) and not verify.fault(partial, source):
        return
    budget = UnpackBudget(partial.stat().st_size)
    plain = partial.with_name(partial.name + ".plain")
    try:
        with decompressed(partial) as stream, plain.open("wb") as file:
            while data := stream.read(CHUNK):
                budget.spend(len(data), 0)
                file.write(data)
        if not verify.fault(plain, source):
            plain.replace(partial)
    except (DamagedArchiveError, TooLargeError) as error:
        discard(partial)
        raise DownloadError(f"can't decode it: {error}") from None
    finally:
        plain.unlink(missing_ok=True)
