"""Run git, and ask a repository what a name stands for."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from stoker.errors import InputError
from stoker.recipe.model import GitSource
from stoker.system.http.retry import CancelledError, TransferError
from stoker.system.text import decode

_SECONDS_TO_ANSWER = 30.0
_SETTINGS = (
    # A commit has the same files whatever the user has set.
    *("core.autocrlf=false", "core.eol=lf", "core.symlinks=true", f"core.attributesFile={os.devnull}"),
    *("clone.defaultRemoteName=origin", "advice.detachedHead=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=300"),
)
_OFFLINE = tuple(f"protocol.{name}.allow=never" for name in ("http", "https", "ssh", "git"))  # for submodules
# Those of a surrounding repository, as in a hook, would send the checkout there.
_NOT_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Answer(Struct, frozen=True):
    is_reachable: bool = False
    commit: str | None = None


def repository_url(repository: GitSource) -> str:
    return f"{repository.url.rstrip('/')}/{repository.repo_name}.git"


def is_local(repository: GitSource) -> bool:
    return repository.url.startswith(("/", "file:"))


class Git:
    """The program, with the environment to run it in."""

    def __init__(
        self, env: Mapping[str, str] | None = None, cancelled: threading.Event | None = None, *, offline: bool
    ) -> None:
        self._env = env or os.environ
        self.cancelled = cancelled or threading.Event()
        self.offline = offline

    def ask(self, repository: GitSource, revision: str) -> Answer:
        """Which commit a tag or a branch stands for now."""
        branch = revision.removeprefix("origin/")  # as a clone calls it
        names = [revision, f"refs/tags/{revision}", f"refs/heads/{branch}"]  # in git's own order
        names = [spelling for name in names for spelling in (f"{name}^{{}}", name)]  # an annotated tag is no commit
        try:
            words = ["ls-remote", "--", repository_url(repository), *names]
            listing = self.run(repository, Path("/"), *words, limit=_SECONDS_TO_ANSWER)
        except TransferError:
            return Answer()
        commits = {name: commit for commit, _, name in (line.partition("\t") for line in listing.splitlines())}
        return Answer(True, next((commits[name] for name in names if name in commits), None))

    def run(self, repository: GitSource, folder: Path, *words: str, limit: float = float("inf")) -> str:
        """Returns what it printed. Raises TransferError."""
        settings = [*_SETTINGS, *map(_unquoted, repository.extra_config_params), *_OFFLINE * self.offline]
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *words]
        env = {name: value for name, value in self._env.items() if name not in _NOT_INHERITED}
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=env | {"GIT_TERMINAL_PROMPT": "0"},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                )
            except FileNotFoundError:
                raise TransferError("git is not installed") from None
            self._wait(process, time.monotonic() + limit)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise TransferError(" ".join(decode(errors.read()).split()[-80:]) or "git failed")
            return os.fsdecode(output.read())

    def _wait(self, process: "subprocess.Popen[bytes]", deadline: float) -> None:
        while process.poll() is None:
            if self.cancelled.wait(0.005) or time.monotonic() > deadline:
                process.terminate()
                process.wait()
                raise CancelledError() if self.cancelled.is_set() else TransferError("git got no answer")


def _unquoted(setting: str) -> str:
    """EasyBuild hands it to a shell, so recipes quote for one."""
    try:
        return " ".join(shlex.split(setting))
    except ValueError as error:
        raise InputError(f"extra_config_params has {setting!r}: {str(error).lower()}") from None
