"""Where a checkout stands among the commits, for the history of its tests."""

import os
from collections.abc import Iterator
from pathlib import Path

from stoker.ci.inputs import git
from stoker.ci.inputs.base import commit_before_the_push
from stoker.results.lineage import DIGITS, Ancestry
from stoker.results.model import CommitOrigin
from stoker.system.secrets import Secrets

KEPT_ANCESTORS = 30  # with each run, so that a history can be ordered without the repository
MOST_COMMITS = 50_000
SUBJECT_WIDTH = 200


def origin_of(root: Path, commit: str = "HEAD") -> CommitOrigin | None:
    """None where there is no commit."""
    options = ("--first-parent", f"--max-count={KEPT_ANCESTORS + 1}", "--format=%ct %s", "--encoding=UTF-8")
    lines = (git.ask(root, "rev-list", *options, commit, "--") or "").split("\n")[:-1]
    if not lines:
        return None
    line = [each.removeprefix("commit ") for each in lines[::2]]
    if len(line) <= KEPT_ANCESTORS and (hidden := git.parents(root, line[-1])[:1]):  # a shallow clone ends here
        line += [*hidden, *([before] if commit == "HEAD" and (before := commit_before_the_push()) else [])]
    committed, _, subject = lines[1].partition(" ")
    subject = Secrets().hide(os.fsencode(subject).decode(errors="replace"))[:SUBJECT_WIDTH]
    ancestors = tuple(dict.fromkeys(each[:DIGITS] for each in line))[1:]
    return CommitOrigin(ancestors, _branch(root) if commit == "HEAD" else "", int(committed or 0), subject)


def _branch(root: Path) -> str:
    """CI services check out a commit, and name its branch in a variable."""
    named = git.ask(root, "symbolic-ref", "--quiet", "--short", "HEAD")
    named = named or os.environ.get("GITHUB_REF_NAME") or os.environ.get("CI_COMMIT_REF_NAME", "")
    return os.fsencode(named.strip()).decode(errors="replace")


def ancestry_of(root: Path) -> Ancestry | None:
    """None where there is no commit."""
    if not (head := git.head(root)):
        return None
    listing = git.ask(root, "rev-list", "--parents", f"--max-count={MOST_COMMITS}", head, "--") or ""
    rows = ([each[:DIGITS] for each in line.split()] for line in listing.splitlines())
    parents = {commit: rest for commit, *rest in rows}
    mainline = [head[:DIGITS]]
    while first := parents.get(mainline[-1], [])[:1]:
        mainline += first
    seen = set(mainline)
    merged = {commit: list(_brought_in(commit, parents, seen)) for commit in reversed(mainline)}
    is_whole = len(parents) < MOST_COMMITS and not git.is_shallow(root)
    if not is_whole:
        mainline += [each[:DIGITS] for each in git.parents(root, mainline[-1])[:1]]
    merges = {commit: commits for commit, commits in merged.items() if commits}
    return Ancestry(mainline, merges, _branch(root), bool(git.differing(root, head)), is_whole)


def _brought_in(merge: str, parents: dict[str, list[str]], seen: set[str]) -> Iterator[str]:
    """Parents before their children."""
    stack = [(commit, False) for commit in parents.get(merge, [])[1:]]
    while stack:
        commit, is_done = stack.pop()
        if is_done:
            yield commit
        elif commit not in seen:
            seen.add(commit)
            stack += [(commit, True), *((parent, False) for parent in reversed(parents.get(commit, [])))]
