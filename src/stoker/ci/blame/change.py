"""The change that a failed test is held against."""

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
        if not (named and named.startswith(tuple(each[: len(named)] for each in git.parents(root, head)))):
            raise NoAnswerError(f"{error.cause}; {error.hint}") from None
        base = next(each for each in git.parents(root, head) if each.startswith(named))
    if not base:
        forks = (git.fork_point(root, f"refs/heads/{branch}") for branch in USUAL_DEFAULTS)
        base = next(filter(None, forks), None) or head
        named = None
    if base == head and not (named or is_edited):
        if not (parents := git.parents(root, head)):
            raise NoAnswerError("there is no earlier commit to compare with")
        before = commit_before_the_push()
        base = before if before != head and before and git.is_shallow(root) else parents[0]
    return ChangeUnderTest(base, head, is_edited, git.differing(root, base) or [])
