"""What one repository on GitHub says of its pull requests, commits and files."""

import time
from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct

from stoker.errors import InputError, StokerError
from stoker.sources.github.rest import JSON, NotOnGitHubError, RestApi

Sha = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]

MAX_CHANGED_FILES = 3000  # GitHub lists no more
_PAUSES = (1.0, 2.0, 4.0, 8.0)  # while GitHub works out whether a pull request can be merged


class ChangedFile(Struct):
    filename: str
    status: str


class CommitPage(Struct):
    files: list[ChangedFile]


class GitObject(Struct):
    sha: Sha


class GitReference(Struct):
    object: GitObject


class TargetRepository(Struct):
    default_branch: str


class TargetBranch(Struct):
    ref: str
    repo: TargetRepository


class PullRequest(Struct):
    state: str
    merged: bool
    head: GitObject
    base: TargetBranch
    mergeable_state: str = ""
    mergeable: bool | None = None
    merge_commit_sha: Sha | None = None

    @property
    def trial_merge(self) -> str | None:
        """GitHub's merge of an open one into its target, if that has no conflict and the checks pass."""
        return self.merge_commit_sha if self.state == "open" and self.mergeable_state == "clean" else None


class GitHubRepository:
    def __init__(self, api: RestApi, name: str) -> None:
        self._api = api
        self._path = f"/repos/{name}"

    def pull_request(self, number: int) -> PullRequest:
        for pause in (0.0, *_PAUSES):
            time.sleep(pause)
            pull = self._api.one(f"{self._path}/pulls/{number}", PullRequest)
            if pull.state != "open" or pull.mergeable is not None:
                return pull
        raise StokerError(f"GitHub has not yet worked out whether #{number} can be merged", hint="try again")

    def files_of_pull_request(self, number: int) -> list[str]:
        pages = self._api.pages(f"{self._path}/pulls/{number}/files?per_page=100", list[ChangedFile])
        return _remaining([file for page in pages for file in page])

    def files_of_commit(self, commit: str) -> list[str]:
        """A merge is held against its first parent."""
        pages = self._api.pages(f"{self._path}/commits/{commit}", CommitPage)
        return _remaining([file for page in pages for file in page.files])

    def tip(self, branch: str, if_deleted: str) -> str:
        try:
            return self._api.one(f"{self._path}/git/ref/heads/{quote(branch)}", GitReference).object.sha
        except NotOnGitHubError:
            if branch == if_deleted:
                raise
            return self.tip(if_deleted, if_deleted)

    def file(self, commit: str, path: str) -> bytes:
        return self._api.data(f"{self._path}/contents/{quote(path)}?ref={commit}", "application/vnd.github.raw+json")

    def tarball(self, commit: str) -> bytes:
        return self._api.data(f"{self._path}/tarball/{commit}", JSON)


def _remaining(files: list[ChangedFile]) -> list[str]:
    if len(files) >= MAX_CHANGED_FILES:
        raise InputError(f"GitHub lists only {MAX_CHANGED_FILES:,} of the files that it changes, so some would be lost")
    return sorted({file.filename for file in files if file.status != "removed"})
