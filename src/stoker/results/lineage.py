"""Which recorded revisions lead up to the present one, and in which order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

if TYPE_CHECKING:
    from stoker.results.history import RunFacts

DIGITS = 12  # of a commit, as the history names it
_COMMIT = re.compile(r"([0-9a-f]{7,64})(\+.*)?")


class Ancestry(msgspec.Struct, frozen=True):
    """What git says of a checkout."""

    mainline: list[str]  # HEAD, its first parent, and so on
    merged: dict[str, list[str]] = {}  # what each of those brought in as a merge, the oldest first
    branch: str = ""
    is_edited: bool = False
    is_whole: bool = True  # or else there are more ancestors, as behind a shallow clone


class Lineage(NamedTuple):
    """Revisions, the oldest first."""

    revisions: list[str]
    aside: frozenset[int] = frozenset()  # the positions of merged branches, and of edits that are no longer there


def commit_of(revision: str) -> str:
    """Empty for a revision that is no commit, such as a version."""
    return found[1][:DIGITS] if (found := _COMMIT.fullmatch(revision)) else ""


def lineage(runs: Sequence["RunFacts"], ancestry: Ancestry | None) -> Lineage:
    """`runs` are in the order of recording, which stands where git is not known to have a say.

    Without an `ancestry` that holds any of them, the view is that from the commit of the latest run.
    """
    revisions = list(dict.fromkeys(run.revision for run in runs))
    placed = [run for run in runs if run.origin and not run.is_experiment]
    if not (placed or all(map(commit_of, revisions))):
        return Lineage(revisions)
    if ancestry and (found := _seen_from(ancestry, runs, revisions)).revisions:
        return found
    if not placed:
        return Lineage(revisions)
    last = placed[-1]
    branch = last.origin.branch if last.origin else ""
    return _seen_from(Ancestry([commit_of(last.revision)], {}, branch, "+" in last.revision, False), runs, revisions)


def _seen_from(ancestry: Ancestry, runs: Sequence["RunFacts"], revisions: list[str]) -> Lineage:
    mainline = ancestry.mainline if ancestry.is_whole else _continued(ancestry, runs)
    by_commit: defaultdict[str, list[str]] = defaultdict(list)
    for revision in sorted(revisions, key=lambda revision: "+" in revision):
        by_commit[commit_of(revision)].append(revision)
    lengths = {len(commit) for commit in by_commit} - {0}
    ordered: list[str] = []
    aside = set()
    for commit, is_merged in _oldest_first(mainline, ancestry.merged):
        for revision in (each for length in sorted(lengths) for each in by_commit.pop(commit[:length], ())):
            if is_merged or ("+" in revision and not (ancestry.is_edited and commit == mainline[0])):
                aside.add(len(ordered))
            ordered.append(revision)
    return Lineage(ordered, frozenset(aside))


def _oldest_first(mainline: list[str], merged: dict[str, list[str]]) -> Iterator[tuple[str, bool]]:
    for commit in reversed(mainline):
        yield from ((each, True) for each in merged.get(commit, ()))
        yield commit, False


def _continued(ancestry: Ancestry, runs: Sequence["RunFacts"]) -> list[str]:
    """The mainline, with what the runs know of older commits. Across a gap, only the branch's name can lead."""
    origins = {commit_of(run.revision): run.origin for run in runs if run.origin}
    line = dict.fromkeys(ancestry.mainline)
    known = {commit for commits in ancestry.merged.values() for commit in commits}
    newest = min((origins[commit].committed for commit in line if commit in origins), default=2**62)
    of_branch = [
        commit
        for commit, origin in origins.items()
        if ancestry.branch and origin.branch == ancestry.branch and origin.committed <= newest
    ]
    of_branch.sort(key=lambda commit: origins[commit].committed)
    waiting = list(reversed(line))
    while waiting or of_branch:
        if not waiting and (commit := of_branch.pop()) not in line and commit not in known:
            later = origins[commit].ancestors
            if not any(each in line for each in later):  # or else it grew from the line, and is no part of it
                line[commit] = None
                waiting.append(commit)
        elif waiting and (origin := origins.get(waiting.pop())):
            older = [commit for commit in origin.ancestors if commit not in line and commit not in known]
            line.update(dict.fromkeys(older))
            waiting[:0] = reversed(older)
    # Runs of a release that kept no ancestors came before all these.
    line.update(dict.fromkeys(commit_of(run.revision) for run in reversed(runs) if not (run.origin or run.job)))
    return [commit for commit in line if commit]
