"""A task's log: what its commands print, framed by lines that say what ran."""

import os
import stat
from pathlib import Path

from stoker.system.atomic import replacing
from stoker.system.secrets import SecretFilter, Secrets

TAIL_BYTES = 8192


class Log:
    """Unbuffered and appending, so that forks can share it and a kill loses nothing. It takes no secret."""

    def __init__(self, path: Path, *, keep: int = 0, secrets: Secrets | None = None) -> None:
        """`keep` is how many bytes of an earlier log stay."""
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        if keep and path.exists():
            os.truncate(path, min(keep, path.stat().st_size))
        else:
            path.unlink(missing_ok=True)
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._mid_line = False
        self.secrets = secrets or Secrets()
        self._filter = SecretFilter(self.secrets, self._append)

    def write(self, data: bytes) -> None:
        """What may be the start of a secret waits for the next call, or for `flush`."""
        self._filter.write(data)

    def flush(self) -> None:
        self._filter.flush()

    def close(self) -> None:
        self.flush()
        self._file.close()

    def _append(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        if data:
            self._mid_line = not data.endswith(b"\n")

    def line(self, text: str) -> None:
        self.flush()
        is_mid_line = self._mid_line or self.tail()[-1:] not in (b"", b"\n")  # a fork may have written last
        self._append(b"\n" * is_mid_line + self.secrets.hide(text).encode(errors="backslashreplace") + b"\n")

    def tail(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(max(self.size - TAIL_BYTES, 0))
                return file.read()
        except OSError:
            return b""

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size


def scrub(file: Path, secrets: Secrets) -> None:
    """Take the secrets out of a log that another tool wrote."""
    with file.open("rb") as old, replacing(file, stat.S_IMODE(file.stat().st_mode), locked=True) as new:
        stream = SecretFilter(secrets, new.write)
        while piece := old.read(2**20):
            stream.write(piece)
        stream.flush()


def compress(log: Path, target: Path) -> None:
    import zstandard

    target.unlink(missing_ok=True)
    with log.open("rb") as plain, target.open("wb") as packed:
        zstandard.ZstdCompressor().copy_stream(plain, packed)
