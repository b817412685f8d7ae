"""Find a file from PyPI in the indexes and link pages that pip is configured with."""

import html
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from stoker.sources.layout import local_folder
from stoker.sources.pip_config import PipConfig
from stoker.sources.retry import DownloadError
from stoker.sources.route import IndexLink, Route

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

_PYPI = re.compile(r"https?://(pypi\.python\.org|pypi\.org|pypi\.io|files\.pythonhosted\.org)/+packages/")
_HREF = re.compile(r"""<(a|base)\s(?:[^<>]*?\s)?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)

PageReader = Callable[[str, Route], tuple[str, bytes]]
"""Gives the final URL and the body of a page."""


class _File(msgspec.Struct):
    url: str
    filename: str = ""
    hashes: dict[str, str] = {}


class _Project(msgspec.Struct):
    files: list[_File]


def is_on_pypi(url: str) -> bool:
    return bool(_PYPI.match(url))


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find(url: str, config: PipConfig, read: PageReader, failures: list[str]) -> Iterator[IndexLink]:
    """Links to the file that `url` names on PyPI, from local places first. Adds to `failures` where it is not."""
    filename = _filename(url)
    pages = list(config.find_links)
    pages += [f"{index.rstrip('/')}/{project}/" for project in _projects(url) for index in config.indexes]
    for page in sorted(dict.fromkeys(pages), key=lambda page: local_folder(page) is None):
        try:
            files = _listing(page, config, read, is_index=page not in config.find_links)
        except (DownloadError, ValueError) as error:
            failures.append(f"{page}: {error}")
            continue
        # Old uploads spell their names freely, and a mirror or a recipe may have tidied them.
        matches = [file for file in files if normalised(file.filename) == normalised(filename)]
        if not matches:
            failures.append(f"{page}: does not list it")
        for file in sorted(matches, key=lambda file: file.filename != filename):
            yield IndexLink(with_login(file.url, page), config.route(file.url), file.hashes.get("sha256"))


def _filename(url: str) -> str:
    return unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2])


def _projects(url: str) -> list[str]:
    in_url = re.search(r"/packages/source/[^/]+/([^/]+)/", url)
    in_name = re.match(r"(.+?)[-_]v?\d+[.-]", _filename(url))
    return list(dict.fromkeys(normalised(match[1]) for match in (in_url, in_name) if match))


def _listing(page: str, config: PipConfig, read: PageReader, *, is_index: bool) -> list[_File]:
    path = local_folder(page)
    if path is None:
        base, body = read(page, config.route(page))
        return [file for file in _parse(base, body) if file.url.startswith(("http://", "https://"))]
    try:
        return _local_listing(path, is_index)
    except OSError as error:
        raise DownloadError(error.strerror) from None


def _local_listing(path: Path, is_index: bool) -> list[_File]:
    if is_index and (path / "index.html").exists():
        path /= "index.html"
    if path.is_dir():
        return [_File(file.as_uri(), file.name) for file in path.iterdir()]
    if path.suffix in (".html", ".htm"):
        return _parse(path.as_uri(), path.read_bytes())
    return [_File(path.resolve(strict=True).as_uri(), path.name)]


def _parse(base: str, body: bytes) -> list[_File]:
    if body.lstrip().startswith(b"{"):
        try:
            files = msgspec.json.decode(body, type=_Project).files
        except (msgspec.DecodeError, RecursionError) as error:
            raise DownloadError(f"not a page of a package index: {error}") from None
        return [_File(urljoin(base, file.url), file.filename or _filename(file.url), file.hashes) for file in files]
    files = []
    for tag, *spellings in _HREF.findall(body.decode(errors="replace")):
        url, _, fragment = urljoin(base, html.unescape("".join(spellings))).partition("#")
        if tag.lower() == "base":
            base = url
        else:
            algorithm, _, value = fragment.partition("=")
            files.append(_File(url, _filename(url), {algorithm: value}))
    return files


def with_login(url: str, page: str) -> str:
    """An index's credentials also open its files, but go to no other server."""
    file, index = urlsplit(url), urlsplit(page)
    if index.username and (file.scheme, file.netloc) == (index.scheme, index.netloc.rpartition("@")[2]):
        return file._replace(netloc=index.netloc).geturl()
    return url
