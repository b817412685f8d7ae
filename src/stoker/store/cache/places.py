"""Where a cache lives: a folder, a web server, or S3 and whatever else fsspec reaches."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from stoker.errors import InputError
from stoker.store.cache.entry import CacheError
from stoker.store.cache.sharing import write_shared
from stoker.system.files import remove_if_empty, walk
from stoker.system.http.retry import Patience, TransferError
from stoker.system.secrets import hide_logins, public_url

if TYPE_CHECKING:
    from stoker.system.http.client import HttpClient

_CHUNK = 1 << 20
WEB_PATIENCE = Patience(longest_delay=60.0, timeout=15.0)  # a build can do without its cache
_SAFE_IN_URLS = "/+@,=:"
# S3 and its likes answer 403 for a missing file to whoever may not list them.
_MISSING = {"GET": (403, 404, 410), "HEAD": (403, 404, 410), "DELETE": (404, 410)}


class CacheUnreachableError(CacheError):
    """The cache as a whole does not answer, or refuses us."""


class Stored(NamedTuple):
    path: str
    size: int
    modified: float


class CachePlace(ABC):
    """Paths are relative to the top of the cache. Reading a missing file raises FileNotFoundError."""

    is_remote = True

    def __init__(self, location: str) -> None:
        self._location = location.rstrip("/") or "/"
        self.shown = public_url(self._location)

    @abstractmethod
    def read(self, path: str) -> Iterator[bytes]: ...

    @abstractmethod
    def size(self, path: str) -> int | None: ...

    @abstractmethod
    def write(self, path: str, content: IO[bytes], group: int | None = None) -> None:
        """Readers see all of it or nothing. Only a folder can keep it from those outside `group`."""

    @abstractmethod
    def delete(self, path: str) -> None: ...

    @abstractmethod
    def listing(self, folder: str) -> list[Stored]: ...

    def mark_used(self, path: str) -> None:  # noqa: B027
        """Only a folder can tell pruning what was restored lately."""


def place_for(location: str, umask: int | None = None) -> CachePlace:
    scheme, separator, rest = location.partition("://")
    if not separator or scheme == "file":
        return Folder(os.path.abspath(rest or location), umask)
    return WebServer(location) if scheme in ("http", "https") else ObjectStore(location)


class Folder(CachePlace):
    is_remote = False

    def __init__(self, location: str, umask: int | None = None) -> None:
        super().__init__(location)
        self._umask = umask
        self._top = Path(location)
        self.shown = location
        if self._top.exists() and not self._top.is_dir():
            raise InputError("a cache must be a folder or a URL, and this is a file", file=location)

    def read(self, path: str) -> Iterator[bytes]:
        with open(self._top / path, "rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")

    def size(self, path: str) -> int | None:
        return (self._top / path).stat().st_size if (self._top / path).is_file() else None

    def write(self, path: str, content: IO[bytes], group: int | None = None) -> None:
        write_shared(self._top, path, content, self._umask, group)

    def delete(self, path: str) -> None:
        (self._top / path).unlink(missing_ok=True)
        for folder in Path(path).parents[:-2]:
            remove_if_empty(self._top / folder)

    def listing(self, folder: str) -> list[Stored]:
        if not self._top.is_dir():
            raise InputError("this cache does not exist", file=self._top)
        found = []
        for path, entry in walk(self._top / folder) if (self._top / folder).is_dir() else ():
            with suppress(FileNotFoundError):  # a push has just renamed it
                if entry.is_file(follow_symlinks=False):
                    found.append(Stored(f"{folder}/{path}", entry.stat().st_size, entry.stat().st_mtime))
        return found

    def mark_used(self, path: str) -> None:
        with suppress(OSError):
            os.utime(self._top / path)


class WebServer(CachePlace):
    """Any static server will do for reading. Pushing needs one that takes PUT and makes missing folders."""

    def read(self, path: str) -> Iterator[bytes]:
        with self._asking("GET", path) as url:
            yield from self._client.stream(url)

    def size(self, path: str) -> int | None:
        with suppress(FileNotFoundError, ValueError), self._asking("HEAD", path) as url:
            return int(self._client.send("HEAD", url).get("Content-Length", ""))
        return None

    def write(self, path: str, content: IO[bytes], group: int | None = None) -> None:
        with self._asking("PUT", path) as url:
            self._client.send("PUT", url, content)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._asking("DELETE", path) as url:
            self._client.send("DELETE", url)

    def listing(self, folder: str) -> list[Stored]:
        cause = f"a cache on a web server can't be listed: {self.shown}"
        raise InputError(cause, hint="run this on the server, and name the folder that it serves")

    @cached_property
    def _client(self) -> "HttpClient":
        from stoker.system.http.client import HttpClient

        # Idle connections are not kept: a build forks its workers between our requests.
        return HttpClient(WEB_PATIENCE, keep_alive=False)

    @contextmanager
    def _asking(self, method: str, path: str) -> Iterator[str]:
        """Gives the URL of a path, and turns the client's errors into a cache's."""
        try:
            yield f"{self._location}/{quote(path, safe=_SAFE_IN_URLS)}"
        except TransferError as error:
            if error.status in _MISSING.get(method, ()):
                raise FileNotFoundError(path) from None
            what = (
                f"answers {str(error).removeprefix('HTTP ')} to {method}"
                if error.status
                else f"can't be reached: {error}"
            )
            raise CacheUnreachableError(hide_logins(f"the cache {self.shown} {what}")) from None


class ObjectStore(CachePlace):
    """Credentials and the endpoint come from the usual places, such as AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL."""

    def __init__(self, location: str) -> None:
        import fsspec

        super().__init__(location)
        scheme = location.partition("://")[0]
        try:
            fsspec.get_filesystem_class(scheme)
        except ValueError:
            raise InputError(f"{self.shown} is not a folder, nor an http, https or s3 URL") from None
        except ImportError as error:
            hint = "pip install 'stoker[s3]'" if scheme == "s3" else str(error)
            raise InputError(f"the library for {scheme}:// is not installed", hint=hint) from None

    def read(self, path: str) -> Iterator[bytes]:
        with self._access(path) as (system, full), _opened(system, full) as file:
            yield from iter(lambda: file.read(_CHUNK), b"")

    def size(self, path: str) -> int | None:
        with self._access(path) as (system, full):
            return int(system.size(full)) if system.isfile(full) else None

    def write(self, path: str, content: IO[bytes], group: int | None = None) -> None:
        with self._access(path, must_exist=True) as (system, full):
            file = system.open(full, "wb", autocommit=False)
            try:
                with file:
                    shutil.copyfileobj(content, file, _CHUNK)
            except BaseException:
                file.discard()
                raise
            file.commit()

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._access(path) as (system, full):
            system.rm_file(full)

    def listing(self, folder: str) -> list[Stored]:
        with self._access(folder, must_exist=True) as (system, full):
            return [
                Stored(folder + name.removeprefix(full), facts["size"], _modified(system, name, facts))
                for name, facts in system.find(full, detail=True).items()
            ]

    @contextmanager
    def _access(self, path: str, must_exist: bool = False) -> Iterator[tuple[Any, str]]:
        import fsspec

        try:
            system, top = fsspec.url_to_fs(self._location, use_listings_cache=False)
            yield system, f"{top}/{path}"
        except Exception as error:  # each back end has its own kinds
            if isinstance(error, FileNotFoundError) and not must_exist:
                raise
            raise CacheUnreachableError(hide_logins(f"the cache {self.shown} can't be used: {error}")) from None


def _opened(system: Any, name: str) -> Any:
    """Opening asks with HEAD, whose 403 has no body. Only a GET tells a missing file from a login that is refused."""
    try:
        return system.open(name, "rb", block_size=16 * _CHUNK)
    except PermissionError:
        try:
            system.cat_file(name, start=0, end=1)
        except PermissionError as error:
            answer = getattr(error.__cause__, "response", {})
            if answer.get("Error", {}).get("Code") in ("AccessDenied", "403"):
                raise FileNotFoundError(name) from None
            raise
        raise


def _modified(system: Any, name: str, facts: dict[str, Any]) -> float:
    return float((facts.get("LastModified") or system.modified(name)).timestamp())
