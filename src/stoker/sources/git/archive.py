"""Make a source archive from a git repository, byte for byte as EasyBuild 5 does, so that recipes' checksums hold."""

import os
import tarfile
import tempfile
import threading
from pathlib import Path

from stoker.errors import InputError
from stoker.recipe.model import Source
from stoker.sources import verify
from stoker.sources.git.checkout import Checkout
from stoker.sources.git.repository import Git
from stoker.sources.origin import revision_of
from stoker.system.http.retry import CancelledError

_MODES = {".tar.xz": "w:xz", ".txz": "w:xz", ".tar.gz": "w:gz", ".tgz": "w:gz", ".tar.bz2": "w:bz2", ".tar": "w"}


def archive_repository(source: Source, git: Git, partial: Path) -> str:
    """Returns the commit. Raises TransferError."""
    repository, filename, revision = source.git, source.filename, revision_of(source)
    assert repository and revision
    mode = next((mode for ending, mode in _MODES.items() if filename.endswith(ending)), None)
    if mode is None:
        raise InputError(f"{filename}: a source from git must be named as a tar archive", hint="end it in .tar.xz")
    name = repository.clone_into or repository.repo_name
    if name.startswith("/") or ".." in name.split("/"):
        raise InputError(f"{filename}: can't clone into {name!r}, which leads out of the folder")
    if not (repository.commit or repository.tag) or revision.startswith("-"):
        raise InputError(f"{filename}: git_config needs a 'tag' or a 'commit'")
    with tempfile.TemporaryDirectory(prefix="stoker-git-") as scratch:
        checkout = Checkout(repository, git, Path(scratch, name))
        commit = checkout.make(revision)
        with_pointers = checkout.folders_with_lfs_pointers()
        # Whoever made the checksum may have had no git-lfs.
        if with_pointers and any(source.checksums) and not repository.keep_git_dir:
            _pack(checkout.folder, partial, mode, repository.keep_git_dir, git.cancelled)
            if not verify.fault(partial, source):
                return commit
        for folder in with_pointers:
            checkout.pull_lfs_files(folder)
        checkout.forget_logins()
        _pack(checkout.folder, partial, mode, repository.keep_git_dir, git.cancelled)
    return commit


def _pack(checkout: Path, partial: Path, mode: str, keep_git_dir: bool, cancelled: threading.Event) -> None:
    paths = [str(checkout)]
    for folder, folders, files in os.walk(checkout):
        if not keep_git_dir:
            folders[:] = [name for name in folders if name != ".git"]
        paths += [os.path.join(folder, name) for name in folders + files if keep_git_dir or name != ".git"]
    with tarfile.open(partial, mode, format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:  # type: ignore[call-overload]
        for path in sorted(paths):
            if cancelled.is_set():
                raise CancelledError
            archive.add(path, os.path.relpath(path, checkout.parent), recursive=False, filter=_anonymous)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.mtime = entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry
