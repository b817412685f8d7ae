"""Every URL that may have a source, in the order in which to try them."""

import os
import re
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from stoker.recipe.model import Source
from stoker.settings import Settings
from stoker.sources import layout, verify
from stoker.sources.git.repository import is_local
from stoker.sources.pypi.config import read_pip_config
from stoker.sources.pypi.search import find_on_index, is_on_pypi
from stoker.sources.pypi.simple import PageReader, SimpleIndex
from stoker.system.http.route import USUAL_ROUTE, Route

_OTHER_GNU_HOST = {
    r"https?://ftpmirror\.gnu\.org/(gnu/)?": "https://ftp.gnu.org/gnu/",
    r"(https?|ftp)://ftp\.gnu\.org/(pub/)?gnu/": "https://ftpmirror.gnu.org/gnu/",
}


class DownloadSite(Struct, frozen=True):
    url: str
    route: Route = USUAL_ROUTE
    sha256: str | None = None  # what a package index says of the file
    mirror_place: str | None = None  # in a mirror, the file is found by its name alone, and may be a namesake

    def fault(self, sha256: str) -> str | None:
        is_wrong = self.sha256 and sha256 != self.sha256.lower()
        return f"wrong sha256 checksum: the index says {self.sha256}, got {sha256}" if is_wrong else None


def mirror_candidates(source: Source, settings: Settings, failures: list[str]) -> Iterator[DownloadSite]:
    for mirror in settings.mirrors:
        if folder := layout.local_folder(mirror):
            places = [place for place in layout.all_places(source) if os.path.isfile(folder / place)]
            yield from (DownloadSite((folder / place).as_uri(), mirror_place=place) for place in places)
            failures += [] if places else [f"{mirror}: the mirror does not have it"]
        else:
            yield from (DownloadSite(_below(mirror, place), mirror_place=place) for place in layout.web_places(source))


def recipe_candidates(
    source: Source, settings: Settings, read: PageReader, failures: list[str]
) -> Iterator[DownloadSite]:
    urls = list(dict.fromkeys(source.download_urls() if source.git is None else ()))
    if any(source.checksums):  # then any copy is as good, and a site's index is the nearest
        urls.sort(key=lambda url: not is_on_pypi(url))
    for url in urls:
        if is_on_pypi(url) and not settings.offline:
            config = read_pip_config(os.environ)
            for file in find_on_index(url, SimpleIndex(config, read), failures):
                yield DownloadSite(file.url, config.route(file.url), file.hashes.get("sha256"))
        if not _is_left_to_the_index(url):
            yield DownloadSite(url)


def fallback_candidates(source: Source, settings: Settings) -> Iterator[DownloadSite]:
    """Where EasyBuild turns when a site on the internet fails. Strangers serve these, so it takes a good checksum."""
    urls = [url for url in source.download_urls() if not (layout.local_folder(url) or _is_left_to_the_index(url))]
    if not verify.is_pinned(source) or (is_local(source.git) if source.git else not urls):
        return
    for url in urls:
        for start, other in _OTHER_GNU_HOST.items():
            if (match := re.match(start, url)) and (twin := other + url[match.end() :]) not in urls:
                yield DownloadSite(twin)
    folder = layout.package_folder(source)
    names = [f"{folder}/{name}" for name in (source.download_filename, source.filename) if name]
    for mirror in settings.fallback_mirrors:
        yield from (DownloadSite(_below(mirror, place)) for place in dict.fromkeys([*names, layout.places(source)[0]]))


def _is_left_to_the_index(url: str) -> bool:
    """A site that names an index has chosen where its Python packages come from."""
    return is_on_pypi(url) and read_pip_config(os.environ).names_an_index


def _below(mirror: str, place: str) -> str:
    return f"{mirror.rstrip('/')}/{quote(place)}" if "://" in mirror else os.path.join(mirror, place)
