"""The files of one revision, with its submodules and with what it keeps in LFS."""

import os
import re
import shutil
from pathlib import Path

from stoker.recipe.model import GitSource
from stoker.sources.git.repository import Git, repository_url
from stoker.system.http.retry import TransferError
from stoker.system.secrets import public_url

_LFS_FILTER = {"process": "git-lfs filter-process", "smudge": "git-lfs smudge -- %f", "clean": "git-lfs clean -- %f"}
# Whatever the user's own configuration says, a checkout has pointers until `pull_lfs_files`.
_WITHOUT_LFS = [f"filter.lfs.{name}=" for name in _LFS_FILTER] + ["filter.lfs.required=false"]
_WITH_LFS = [f"filter.lfs.{name}={command}" for name, command in _LFS_FILTER.items()] + ["filter.lfs.required=true"]
_POINTER = b"version https://git-lfs.github.com/spec/"


class Checkout:
    """Its methods raise TransferError."""

    def __init__(self, repository: GitSource, git: Git, folder: Path) -> None:
        self.folder = folder
        self._repository = repository
        self._git = git
        self._has_submodules = repository.recursive or bool(repository.recurse_submodules)

    def make(self, revision: str) -> str:
        """Returns the commit."""
        repository = self._repository
        self.folder.mkdir(parents=True)
        if repository.keep_git_dir or not self._fetched_alone(revision):
            self._run("clone", "--quiet", "--no-checkout", "--", repository_url(repository), ".")
            self._run("checkout", "--quiet", revision, "--")
        if self._has_submodules:
            # With the colon, a name that starts with ! leaves that submodule out.
            chosen = [name if name.startswith(":") else f":{name}" for name in repository.recurse_submodules]
            self._run(
                "submodule", "--quiet", "update", "--init", *["--recursive"] * repository.recursive, "--", *chosen
            )
        return self._run("rev-parse", "HEAD").strip()

    def folders_with_lfs_pointers(self) -> list[Path]:
        listing = self._run("submodule", "--quiet", "foreach", "--recursive", "pwd") if self._has_submodules else ""
        return list(filter(self._has_pointers, [self.folder, *map(Path, listing.splitlines())]))

    def pull_lfs_files(self, folder: Path) -> None:
        try:
            self._run("lfs", "version")
        except TransferError:
            needs = "install git-lfs, or name it in the recipe's source_deps and build that first"
            raise TransferError(f"it keeps files in Git LFS: {needs}") from None
        self._run("lfs", "pull", folder=folder, settings=_WITH_LFS)

    def forget_logins(self) -> None:
        """A `.git` that is kept has the URLs that it was cloned from."""
        for config in filter(Path.is_file, (self.folder / ".git").rglob("config")):
            config.write_bytes(os.fsencode(public_url(os.fsdecode(config.read_bytes()))))

    def _has_pointers(self, folder: Path) -> bool:
        names = self._run("ls-files", "-z", "--", ":(attr:filter=lfs)", folder=folder).split("\0")
        return any(_is_pointer(folder / name) for name in names)

    def _fetched_alone(self, revision: str) -> bool:
        """Get one revision without its history, where the server allows that."""
        if not re.fullmatch(r"[0-9a-f]{40}|refs/tags/[^:*]+", revision):
            return False
        try:
            self._run("init", "--quiet")
            self._run("remote", "add", "--", "origin", repository_url(self._repository))
            self._run("fetch", "--quiet", "--depth=1", "origin", revision)
            self._run("checkout", "--quiet", "FETCH_HEAD")
        except TransferError:
            shutil.rmtree(self.folder)
            self.folder.mkdir()
            return False
        return True

    def _run(self, *words: str, folder: Path | None = None, settings: list[str] = _WITHOUT_LFS) -> str:
        options = [word for setting in settings for word in ("-c", setting)]
        return self._git.run(self._repository, folder or self.folder, *options, *words)


def _is_pointer(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_POINTER)) == _POINTER
