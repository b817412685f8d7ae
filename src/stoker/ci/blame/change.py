"""The change that a failed test is held against."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from stoker.ci.inputs import git
from stoker.ci.inputs.base import USUAL_DEFAULTS, base_commit, commit_before_the_push, named_base
from stoker.errors import InputError, StokerError


class NoAnswerError(StokerError):
    """An experiment could not be made. The cause is a clause that can follow "since"."""


class ChangeUnderTest(NamedTuple):
    base: str  # a shallow clone may lack it
    head: str
    is_edited: bool
    files: list[str]  # that differ from the base, as far as git can tell
    renamed: Mapping[str, str] = {}  # the path that each had on the base

    @property
    def is_empty(self) -> bool:
        return self.base == self.head and not self.is_edited


def change_under_test(root: Path, named: str | None, *, is_edited: bool) -> ChangeUnderTest:
    """The base is that of `changed`. Where that gives no change, it is the last commit or the edits since."""
    if not (head := git.head(root)):
        raise NoAnswerError(git.refusal(root) or "the project has no commit to compare with")
    named = named_base(named)
    try:
        base = base_commit(root, named)
    except InputError as error:
        if not (base := named and _parent_that_is(root, head, named)):
            raise NoAnswerError(f"{error.cause}; {error.hint}") from None
    if not base:
        forks = (git.fork_point(root, f"refs/heads/{branch}") for branch in USUAL_DEFAULTS)
        base = next(filter(None, forks), None) or head
        named = None
    # A file that git does not track may be anything, such as this command's redirected output.
    if base == head and not named and not (is_edited and git.has_tracked_edits(root)):
        if parents := git.parents(root, head):
            before = commit_before_the_push()
            base = before if before != head and before and git.is_shallow(root) else parents[0]
        elif not is_edited:
            raise NoAnswerError("there is no earlier commit to compare with")
    return ChangeUnderTest(base, head, is_edited, git.differing(root, base) or [], git.renamed(root, base))


def _parent_that_is(root: Path, head: str, named: str) -> str | None:
    """For a clone that lacks the base's branch. GitHub checks out a pull request as a merge into that branch."""
    parents = git.parents(root, head)
    is_a_trial_merge = re.fullmatch(r"refs/pull/\d+/merge", os.environ.get("GITHUB_REF", "")) and len(parents) == 2
    if is_a_trial_merge and (named, head) == (os.environ.get("GITHUB_BASE_REF"), os.environ.get("GITHUB_SHA")):
        return parents[0]
    return next((each for each in parents if each.startswith(named)), None)
