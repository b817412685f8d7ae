"""Small archives and sources."""

import gzip
import hashlib
import io
import random
import shutil
import subprocess
import tarfile

import pytest

from stoker.errors import StokerError
from stoker.recipe.model import Checksum, Source


def entry(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"size": len(content), "mtime": 1_000_000_000, **fields}.items():
        setattr(info, field, value)
    return info, content


def symlink(name, to):
    return entry(name, type=tarfile.SYMTYPE, linkname=str(to))


def hard_link(name, to):
    return entry(name, type=tarfile.LNKTYPE, linkname=str(to))


def tar(*entries, format=tarfile.GNU_FORMAT):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=format) as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


BODY = gzip.compress(tar(entry("foo-1/data", random.Random(0).randbytes(50_000))), mtime=0)
PAGE = b"<!DOCTYPE html>\n<html>Please log in</html>"
NAME = "foo-1.tar.gz"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def source(*urls, body=BODY, filename=NAME, owner="Foo", **fields):
    checksums = ((Checksum("sha256", sha256(body)),),) if body else ()
    return Source(filename, owner, tuple(map(str, urls)), **{"checksums": checksums, **fields})


def put(path, data=BODY):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def files_in(folder):
    """Less the notes on where they came from."""
    files = (path for path in folder.rglob("*") if not path.is_dir() and path.suffix != ".origin")
    return sorted(str(path.relative_to(folder)) for path in files)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def run(command, cwd):
    done = subprocess.run(["bash", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise StokerError(f"`{command}` failed: {done.stdout + done.stderr}")
