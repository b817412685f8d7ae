"""Read a tar stream with `tarfile`, for sources and for caches. What is written, and where, is the caller's to say."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

NAMES = ("utf-8", "surrogateescape")  # gives back the bytes of any name
LONGEST_READ = 1 << 20
NO_HEADER = "it has no valid tar header"


class DamagedTarError(Exception):
    """Its text says what is wrong."""


@contextmanager
def tar_members(stream: IO[bytes]) -> Iterator[Iterator[tuple[tarfile.TarInfo, IO[bytes]]]]:
    """Each header, with the stream from which its `size` bytes must be read before the next."""
    reader = _ForwardReader(stream)
    try:
        yield _members(reader)
    except (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError):
        raise reader.damage() from None


def _members(reader: "_ForwardReader") -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    content = cast(IO[bytes], reader)
    with tarfile.TarFile(fileobj=content, encoding=NAMES[0], errors=NAMES[1]) as archive:
        while header := archive.next():
            if header.size < 0:
                raise reader.damage()
            reader.allow(header.size)
            yield header, content
            reader.allow(LONGEST_READ)
            archive.members.clear()  # type: ignore[attr-defined]  # or else it keeps millions of them
    if reader.last_read.strip(b"\0"):  # tarfile takes a damaged header for the end
        raise reader.damage()


class _ForwardReader:
    """A pipe, as the file that `tarfile` wants. Its own mode for streams copies each byte several times."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.last_read = b""
        self._stream = stream
        self._position = 0
        self._limit = LONGEST_READ
        self._is_at_end = False

    def allow(self, size: int) -> None:
        """Only so much may be read from here on, or tarfile would take a name of any announced length into memory."""
        self._limit = self._position + size

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._limit - self._position:
            raise DamagedTarError(NO_HEADER)
        self.last_read = data = self._stream.read(size)
        self._position += len(data)
        self._is_at_end = len(data) < size
        return data

    def seek(self, position: int) -> None:
        """Only past the padding of a member."""
        self.read(position - self._position)

    def tell(self) -> int:
        return self._position

    def damage(self) -> DamagedTarError:
        return DamagedTarError("it is cut short" if self._is_at_end else NO_HEADER)
