"""Which files a pull request or a commit stands for, kept by commit so that they serve offline too."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from stoker.errors import InputError, StokerError, in_words
from stoker.settings import Settings
from stoker.sources.github.repository import GitHubRepository, Sha
from stoker.sources.github.rest import NotOnGitHubError, RestApi
from stoker.sources.github.trees import TreeFile, is_inside, unpacked, write_tree
from stoker.system.atomic import replace_file
from stoker.system.files import read_if_there, remove_tree
from stoker.system.http.client import HttpClient

FEW = 8  # files that are asked for one by one; more come in one archive, which counts as one request
DAYS_KEPT = 14  # of files that a pull request has left behind, which a queued job may still need


class ChangeRecord(msgspec.Struct, frozen=True):
    commit: Sha  # that the files are taken from
    files: list[str]  # added or modified
    is_whole: bool = False  # the commit's other files count too
    head: str = ""  # of the pull request, when its files were listed
    merged_into: tuple[str, str] | None = None  # the branch, and the one that counts once that is deleted

    @property
    def folder_name(self) -> str:
        return self.commit + ("" if self.is_whole else "-" + sha256(ascii(self.files).encode()).hexdigest()[:8])


class PulledChange(NamedTuple):
    title: str
    top: Path
    files: list[Path]  # one that a later commit has removed is listed, but absent


class Changes:
    """Of one repository. Each is asked for once, so that all entries of an easystack get the same commit."""

    def __init__(self, settings: Settings, repository: str, say: Callable[[str], None]) -> None:
        self._address, self._offline = settings.github_api, settings.offline
        self._name = f"{settings.pr_target_account}/{repository}"
        server = re.sub(r"[^\w.-]", "_", self._address.partition("://")[2])
        self._folder = settings.index_dir / "github" / server / self._name
        self._say = say
        self._client = HttpClient(keep_alive=False)
        self._tip = cache(lambda branch, if_deleted: self._remote.tip(branch, if_deleted))
        self.of_pull_request = cache(self._of_pull_request)

    def of_commit(self, commit: str) -> PulledChange:
        title, note = f"commit {commit} of {self._name}", self._folder / f"commit-{commit}.json"
        with _about(title):
            record = _read(note) or ChangeRecord(commit, self._remote.files_of_commit(commit))
            return self._fetched(title, record, note)

    def _of_pull_request(self, number: int) -> PulledChange:
        title, note = f"pull request #{number} of {self._name}", self._folder / f"pull-{number}.json"
        with _about(title):
            known = _read(note)
            record = known if known and self._offline else self._as_it_is_now(number, known)
            change = self._fetched(title, record, note)
        self._say(f"Using {title} as of commit {record.commit}")
        return change

    @cached_property
    def _remote(self) -> GitHubRepository:
        if self._offline:
            raise InputError("it has not been fetched", hint="run this once without --offline")
        return GitHubRepository(RestApi(self._address, self._client, self._say), self._name)

    def _as_it_is_now(self, number: int, known: ChangeRecord | None) -> ChangeRecord:
        if known and known.merged_into:  # it stays merged, and only its branch moves on
            return msgspec.structs.replace(known, commit=self._tip(*known.merged_into))
        pull = self._remote.pull_request(number)
        commit = pull.trial_merge or pull.head.sha
        if known and not pull.merged and (known.head, known.commit) == (pull.head.sha, commit):
            return known
        files = self._remote.files_of_pull_request(number)
        if pull.merged:
            branches = pull.base.ref, pull.base.repo.default_branch
            return ChangeRecord(self._tip(*branches), files, True, pull.head.sha, branches)
        if pull.state == "open" and self._remote.pull_request(number).head != pull.head:
            raise StokerError("it was pushed to while its files were listed", hint="try again")
        return ChangeRecord(commit, files, pull.trial_merge is not None, pull.head.sha)

    def _fetched(self, title: str, record: ChangeRecord, note: Path) -> PulledChange:
        if odd := [file for file in record.files if not is_inside(file)]:
            raise StokerError(f"the file {odd[0]!r:.200} lies outside the repository")
        top = self._folder / record.folder_name
        if not top.is_dir():
            write_tree(top, self._contents(self._remote, record))
        if record != (earlier := _read(note)):
            replace_file(note, msgspec.json.encode(record))
            if earlier:
                self._clear_up(earlier)
        return PulledChange(title, top, [top / file for file in record.files])

    def _clear_up(self, left: ChangeRecord) -> None:
        with suppress(OSError):
            os.utime(self._folder / left.folder_name)  # its days count from now
        used = {record.folder_name for record in map(_read, self._folder.glob("*.json")) if record}
        for folder in list(self._folder.iterdir()):
            with suppress(OSError):
                is_old = folder.stat().st_mtime < time.time() - DAYS_KEPT * 86400
                if is_old and folder.is_dir() and folder.name not in used:
                    remove_tree(folder.rename(folder.with_name(f".{folder.name}")))  # no half of it is taken for whole

    def _contents(self, remote: GitHubRepository, record: ChangeRecord) -> Iterator[TreeFile]:
        if record.is_whole:
            yield from unpacked(remote.tarball(record.commit))
            return
        wanted = set(record.files)
        if len(wanted) > FEW:
            for path, content in unpacked(remote.tarball(record.commit)):
                if path in wanted and isinstance(content, bytes):  # asked for by itself, a link gives its target
                    wanted.remove(path)
                    yield path, content
        yield from ((path, remote.file(record.commit, path)) for path in sorted(wanted))


def _read(note: Path) -> ChangeRecord | None:
    with suppress(msgspec.DecodeError, UnicodeError):  # a damaged one is made again
        return msgspec.json.decode(read_if_there(note) or b"", type=ChangeRecord)
    return None


@contextmanager
def _about(title: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StokerError(f"{title} can't be kept: {in_words(error)}") from None
    except NotOnGitHubError as error:
        raise InputError(f"{title} was not found: {error.cause}", hint=error.hint) from None
    except StokerError as error:
        error.cause = f"{title}: {error.cause}"
        raise
