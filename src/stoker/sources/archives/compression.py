"""Read a file whatever it is compressed with. Its first bytes decide, since names often lie."""

import bz2
import gzip
import lzma
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from stoker.system.text import decode

CHUNK = 1 << 20

_MAGIC = {
    b"\x1f\x8b\x08": "gz",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zst",
    b"\x1f\x9d": "Z",
    b"LZIP\x01": "lz",
    b"\x5d\0\0": "lzma",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
_PROGRAMS = {
    "gz": ("pigz", "gzip"),
    "bz2": ("lbzip2", "bzip2"),
    "xz": ("xz",),
    "zst": ("zstd",),
    "Z": ("gzip", "uncompress"),
    "lz": ("plzip", "lzip", "xz"),
    "lzma": ("xz",),
}
_WORTH_A_PROCESS = 1 << 20


class DamagedArchiveError(Exception):
    """The bytes are not what their format demands."""


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(10)
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)


@contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Raises DamagedArchiveError. A large file goes through the host's program, which then works beside the reader."""
    kind = compression_of(path)
    program = None
    if kind in ("Z", "lz", "zst") or (kind and path.stat().st_size > _WORTH_A_PROCESS):
        program = next(filter(None, map(shutil.which, _PROGRAMS[kind or ""])), None)
    if program:
        threads = ["-T0"] if program.endswith("/xz") else []
        with path.open("rb") as file, output_of([program, "-dc", *threads], file) as stream:
            yield stream
    else:
        with _in_process(path, kind) as stream:
            yield stream


@contextmanager
def output_of(command: Sequence[str], stdin: IO[bytes] | int = subprocess.DEVNULL) -> Iterator[IO[bytes]]:
    import fcntl

    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, bufsize=CHUNK) as process,
    ):
        assert process.stdout
        with suppress(OSError):
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, CHUNK)
        try:
            yield process.stdout
            process.stdout.close()
        except BaseException:
            process.kill()
            raise
        status = process.wait()
        errors.seek(0)
        complaint = decode(errors.read(2000)).strip()
        # A status below zero is SIGPIPE: the reader had all that it wanted.
        if status > 0 and "trailing" not in complaint and "Broken pipe" not in complaint:
            raise DamagedArchiveError(complaint or f"{command[0]} failed")


@contextmanager
def _in_process(path: Path, kind: str | None) -> Iterator[IO[bytes]]:
    damage: tuple[type[Exception], ...] = (EOFError, zlib.error, lzma.LZMAError, OSError)
    if kind == "zst":
        import zstandard

        stream = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        damage = (zstandard.ZstdError,)
    elif kind in ("Z", "lz"):
        raise DamagedArchiveError(f"reading it needs the program {_PROGRAMS[kind][0]}")
    else:
        stream = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open, "lzma": lzma.open}.get(kind or "", open)(  # type: ignore[operator]
            path, "rb"
        )
    try:
        with stream:
            yield cast(IO[bytes], stream)
    except damage as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise DamagedArchiveError(str(error)) from None


def drain(stream: IO[bytes], limit: int) -> None:
    """Read on, since only at the end does a decompressor compare its checksum."""
    try:
        while limit > 0 and (data := stream.read(CHUNK)):
            limit -= len(data)
    except gzip.BadGzipFile as error:
        if not str(error).startswith("Not a gzipped file"):  # padding after the data, which tar also ignores
            raise
