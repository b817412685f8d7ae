"""Unpack a source into the build folder."""

import errno
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from stoker.errors import InputError, StokerError
from stoker.sources.archives.compression import CHUNK, DamagedArchiveError, compression_of, decompressed, output_of
from stoker.sources.archives.kinds import kind_of
from stoker.sources.archives.tar import unpack_tar
from stoker.sources.archives.tree import TooLargeError, Tree, UnpackBudget, UnsafeError, outward_links_parked
from stoker.sources.verify import head_of, plain_fault

Runner = Callable[[str, Path], None]

_STRIP = re.compile(r"--strip(?:-components)?[= ]\s*(\d+)")
_COMMANDS = {
    "tar": "tar -xf %s",
    "zip": "unzip -qq -o %s",
    "7z": "7z x -y %s",
    "deb": "dpkg-deb -x %s .",
    "rpm": "rpm2cpio %s | cpio -idm --no-absolute-filenames",
}
_CONFLICTS = (errno.EEXIST, errno.ENOTDIR, errno.ENOTEMPTY, errno.ENAMETOOLONG, errno.ELOOP, errno.ENOENT)


def unpack(archive: Path, into: Path, *, extract_cmd: str | None = None, options: str = "", run: Runner) -> Path:
    """Returns the folder that the contents lie in. `extract_cmd` has its templates resolved, except for `%s`."""
    into.mkdir(parents=True, exist_ok=True)
    if extract_cmd or not _unpack_safely(archive, into, options.strip()):
        with outward_links_parked(into):
            run(command_for(archive.absolute(), extract_cmd, options), into)
    return start_folder(into)


def command_for(archive: Path, extract_cmd: str | None, options: str = "") -> str:
    """The shell command that unpacks it, or that does the same as stoker's own code."""
    kind = kind_of(archive.name)
    plain = {"single": f"{_reader(archive)} %s > {shlex.quote(archive.stem).replace('%', '%%')}"}
    template = extract_cmd or (_COMMANDS | plain).get(kind or "", "cp %s .")
    command = re.sub("%[s%]", lambda match: shlex.quote(str(archive)) if match[0] == "%s" else "%", template)
    return f"{command} {options}".strip()


def start_folder(folder: Path) -> Path:
    """Go down for as long as a folder holds just one more, as EasyBuild does. Hidden entries don't count."""
    while True:
        names = [name for name in os.listdir(folder) if not name.startswith(".") and name != "easybuild"]
        if len(names) != 1 or (folder / names[0]).is_symlink() or not (folder / names[0]).is_dir():
            return folder
        folder /= names[0]


def _reader(archive: Path) -> str:
    return {".bz2": "bzcat", ".xz": "xzcat", ".lzma": "xzcat", ".zst": "zstdcat"}.get(archive.suffix, "zcat")


def _unpack_safely(archive: Path, into: Path, options: str) -> bool:
    """False if this is a job for a host's program."""
    kind = kind_of(archive.name)
    if kind is None:
        hint = "give the source an 'extract_cmd', such as 'cp %s .'"
        raise InputError("can't tell from its name how to unpack this file", file=archive, hint=hint)
    strip = _STRIP.fullmatch(options) if kind == "tar" else None
    if options and not strip and kind not in ("single", "copy"):
        return False
    budget = UnpackBudget(archive.stat().st_size)
    tree = Tree(into, budget, int(strip[1]) if strip else 0)
    try:
        done = _write_entries(archive, kind, into, tree, budget)
        tree.finish()
    except UnsafeError as error:
        raise InputError(f"refusing to unpack it: {error}", file=archive) from None
    except TooLargeError as error:
        hint = "if it really is that large, give the source an 'extract_cmd', which has no limits"
        raise InputError(f"refusing to unpack it: {error}, the limit for its size", file=archive, hint=hint) from None
    except DamagedArchiveError as error:
        cause = plain_fault(head_of(archive), archive.name) or error
        hint = "fetch it again; with a checksum in the recipe, stoker does so by itself"
        raise InputError(f"can't unpack it: {cause}", file=archive, hint=hint) from None
    except OSError as error:
        place = f"{os.fsdecode(error.filename2 or error.filename)}: " if error.filename else ""
        failure = InputError if error.errno in _CONFLICTS else StokerError
        raise failure(f"can't unpack it: {place}{error.strerror or error}", file=archive) from None
    return done


def _write_entries(archive: Path, kind: str, into: Path, tree: Tree, budget: UnpackBudget) -> bool:
    if not archive.stat().st_size and kind != "copy":
        raise DamagedArchiveError("it is empty")
    if kind == "copy":
        (into / archive.name).unlink(missing_ok=True)
        shutil.copy(archive, into / archive.name)
        return True
    if kind == "single":
        if compression_of(archive) is None:
            raise DamagedArchiveError("it is not compressed")
        (into / archive.stem).unlink(missing_ok=True)
        with decompressed(archive) as stream, (into / archive.stem).open("xb") as file:
            while data := stream.read(CHUNK):
                budget.spend(len(data), 0)
                file.write(data)
        return True
    if kind == "zip":
        from stoker.sources.archives.zip import unpack_zip

        return unpack_zip(archive, tree)
    if (reading := _as_tar(archive, kind)) is None:
        return False
    with reading as stream:
        return unpack_tar(stream, tree)


def _as_tar(archive: Path, kind: str) -> AbstractContextManager[IO[bytes]] | None:
    """Where a host's program can turn a format into tar, the same guards hold for it."""
    if kind == "tar":
        return decompressed(archive)
    if kind == "deb" and shutil.which("dpkg-deb"):
        return output_of(["dpkg-deb", "--fsys-tarfile", str(archive.absolute())])
    if kind != "deb" and shutil.which("bsdtar"):
        return output_of(["bsdtar", "-cf", "-", "--format=gnutar", f"@{archive.absolute()}"])
    return None
