"""The commit that `changed` compares with."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from stoker.ci.inputs import git
from stoker.errors import InputError

USUAL_DEFAULTS = ("main", "master")
SIGNS_OF_A_SERVICE = ("CI", "GITHUB_EVENT_NAME", "GITLAB_CI", "JENKINS_URL", "TF_BUILD")


class _Repository(Struct):
    default_branch: str = ""


class _Event(Struct):
    """What a CI service says about the cause of this run."""

    before: str = ""  # the branch's commit before a push; zeros if the branch is new
    ref: str = ""
    repository: _Repository = msgspec.field(default_factory=_Repository)


def named_base(by_the_user: str | None) -> str | None:
    return by_the_user or os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")


def base_commit(root: Path, named: str | None) -> str | None:
    """None if every file is to count as changed."""
    named = named_base(named)
    head, event = git.head(root), _event()
    if named and not head and (refusal := git.refusal(root)):
        raise InputError(f"git can't say what changed since {named!r}: {refusal}")
    if not head or (named and not named.strip("0")):
        return None
    defaults = [default] if (default := event.repository.default_branch) else USUAL_DEFAULTS
    branches = [f"origin/{branch}" for branch in (default, "HEAD", *USUAL_DEFAULTS) if branch]
    fork = next(filter(None, (git.fork_point(root, each) for each in _spellings(named) or branches)), None)
    if named and not fork and named != event.before:
        hint = "fetch it; a shallow clone needs `git fetch --unshallow`"
        raise InputError(f"git finds no common ancestor of HEAD and the base {named!r}", hint=hint)
    is_on_default = not named and event.ref in (f"refs/heads/{branch}" for branch in defaults)
    if is_on_default or (fork == head and _is_service() and (event.before or not named)):
        # The branch already holds the commits that are to be checked.
        fork = git.fork_point(root, event.before) if event.before else None
        return None if fork == head else fork
    return fork


def commit_before_the_push() -> str:
    """Empty unless a CI service tells of one."""
    return before if re.fullmatch(r"[0-9a-f]{40,64}", before := _event().before) and before.strip("0") else ""


def _spellings(revision: str | None) -> list[str]:
    return [revision, f"origin/{revision}"] if revision else []


def _is_service() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in SIGNS_OF_A_SERVICE)


def _event() -> _Event:
    if file := os.environ.get("GITHUB_EVENT_PATH"):
        with suppress(OSError, msgspec.DecodeError):
            event = msgspec.json.decode(Path(file).read_bytes(), type=_Event)
            return event if os.environ.get("GITHUB_EVENT_NAME") == "push" else _Event(repository=event.repository)
    gitlab = _Repository(os.environ.get("CI_DEFAULT_BRANCH", ""))
    return _Event(
        os.environ.get("CI_COMMIT_BEFORE_SHA", ""), f"refs/heads/{os.environ.get('CI_COMMIT_BRANCH')}", gitlab
    )
