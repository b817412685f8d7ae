"""Run one test on the commits between a good and a bad one, until the first bad one is known."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from msgspec import Struct

from stoker.ci.blame.bench import Bench
from stoker.ci.blame.change import NoAnswerError
from stoker.ci.blame.sighting import Seen
from stoker.ci.inputs import git
from stoker.errors import InputError
from stoker.results.bisection import Bisection
from stoker.results.lineage import DIGITS
from stoker.results.model import Way
from stoker.results.rates import counted, percent

MOST_COMMITS = 20_000
TRIES_AT_AN_END = 60  # a test that fails one time in ten is then missed once in 500
TRIES_IN_COMPANY = (1, 10, 30)  # the tries at the bad commit that run the whole job
FAILURES_AT_GOOD = 8


class TriedCommit(Struct, frozen=True):
    commit: str
    runs: int = 0
    failures: int = 0
    skipped: str = ""  # why


class Bisected(Struct, frozen=True):
    first_bad: str | None
    evidence: str
    job: str
    candidates: list[str] = []  # if there is no one answer
    tried: list[TriedCommit] = []


def commit_named(root: Path, revision: str) -> str:
    for spelling in (revision, f"origin/{revision}"):
        if commit := git.ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{spelling}^{{commit}}"):
            return commit.strip()
    hint = "this clone is shallow; `git fetch --unshallow` brings the rest" if git.is_shallow(root) else None
    raise InputError(git.refusal(root) or f"git knows no commit {revision!r} here", hint=hint)


def commits_between(root: Path, good: str, bad: str) -> dict[str, list[str]]:
    """Each with its parents, the oldest first."""
    if good == bad or git.ask(root, "merge-base", "--is-ancestor", good, bad) is None:
        hint = "a shallow clone needs `git fetch --unshallow`" if git.is_shallow(root) else "name an earlier commit"
        raise InputError(f"the good commit {good[:DIGITS]} does not come before the bad one, {bad[:DIGITS]}", hint=hint)
    lines = (
        git.ask(root, "rev-list", "--parents", "--topo-order", "--reverse", f"{good}..{bad}", "--") or ""
    ).splitlines()
    if len(lines) > MOST_COMMITS:
        raise InputError(f"there are {len(lines):,} commits to search, and the limit is {MOST_COMMITS:,}")
    return {commit: parents for commit, *parents in map(str.split, lines)}


class Bisector:
    def __init__(self, bench: Bench, test: str, search: Bisection, max_runs: int, say: Callable[[str], None]) -> None:
        self.bench, self.test, self.search = bench, test, search
        self.max_runs, self.say = max_runs, say
        self._most_tries = min(TRIES_AT_AN_END, max_runs)
        self.job = ""
        self.is_in_company = False  # it fails only among the other tests
        self.absent: set[str] = set()
        self._present: str | None = None
        self._way: Way | None = None  # how it fails on the bad commit
        self._obstacles: dict[str, str] = {}

    def run(self, jobs: Sequence[str]) -> Bisected:
        """`jobs` may hold the test, the likeliest first."""
        search = self.search
        if not self._reproduce(jobs):
            return self._result(f"It did not fail on {search.bad[:DIGITS]} in {counted(self._most_tries, 'run')}.")
        if not self._passes_on_good():
            return self._result(f"It fails on {search.good[:DIGITS]} too, so name an earlier commit as good.")
        while (commit := search.next(self._present)) and search.runs.total() < self.max_runs:
            self._try(commit)
        return self._conclusion(is_sure=commit is None)

    def _reproduce(self, jobs: Sequence[str]) -> bool:
        """Settles the job, and whether the test can run alone."""
        bad, seen = self.search.bad, self._find_job(jobs)
        passes = {False: 0, True: 0}  # alone, and in company
        for tries in range(1, self._most_tries):
            if seen == "failed":
                break
            passes[self.is_in_company] += 1
            self.is_in_company = tries in TRIES_IN_COMPANY
            seen = self._see(bad)
        if seen == "failed":
            for has_failed in (*[False] * passes[self.is_in_company], True):
                self._note(bad, has_failed)
        return seen == "failed"

    def _find_job(self, jobs: Sequence[str]) -> Seen:
        """A report may name the test otherwise than the runner's command line does, which a whole run shows."""
        obstacle = None
        for is_whole, job in product((False, True), jobs):
            self.job, self._present, self.is_in_company = job, None, is_whole
            self.bench.forget_runner()
            try:
                if (seen := self._see(self.search.bad)) != "absent":
                    self.is_in_company = is_whole and self.test not in self.bench.runner.console_ids
                    return seen
            except NoAnswerError as error:
                obstacle = obstacle or NoAnswerError(f"{self.job} cannot be run on the bad commit: {error.cause}")
        hint = "give its id as `ci run --json` has it under `failures`"
        raise obstacle or InputError(f"no job runs the test {self.test!r} on {self.search.bad[:DIGITS]}", hint=hint)

    def _passes_on_good(self) -> bool:
        """Where it does not build, the user's word stands."""
        good, search = self.search.good, self.search
        while search.failures[good] == search.runs[good] < FAILURES_AT_GOOD and good not in search.skipped:
            self._try(good)
        return search.failures[good] < FAILURES_AT_GOOD

    def _see(self, commit: str) -> Seen:
        if commit in self.absent:
            return "absent"
        if commit != self._present:
            self._present = None
            self.bench.set_up(commit, self.job)
            self._present = commit
        sighting = None if self.is_in_company else self.bench.alone([self.test])
        if sighting is None or sighting.of(self.test, self._way) == "unknown":
            sighting = self.bench.whole([self.test])
        if commit == self.search.bad and (result := sighting.result_of(self.test)):
            self._way = self._way or result.way
        if (seen := sighting.of(self.test, self._way)) == "unknown":
            raise NoAnswerError("the job gives no result of the test")
        return seen

    def _try(self, commit: str) -> None:
        try:
            seen = self._see(commit)
        except NoAnswerError as error:
            self.search.skipped.add(commit)
            self._obstacles[commit] = error.cause
            self.say(f"{commit[:DIGITS]}  skipped: {error.cause}")
            return
        if seen == "absent":  # what is not there does not fail
            self.absent.add(commit)
        self._note(commit, seen == "failed")

    def _note(self, commit: str, has_failed: bool) -> None:
        if not self.search.runs[commit] or self.search.failures[commit] == self.search.runs[commit] * (not has_failed):
            self.say(
                f"{commit[:DIGITS]}  {'failed' if has_failed else 'absent' if commit in self.absent else 'passed'}"
            )
        self.search.note(commit, has_failed=has_failed)

    def _conclusion(self, *, is_sure: bool) -> Bisected:
        search, best = self.search, self.search.likeliest
        commits = search.named(best)
        if not is_sure:
            runs = counted(search.runs.total(), "run")
            text = f"After {runs} (--max-runs), the likeliest answer is only {percent(best.weight)} sure."
            return self._result(text, commits)
        if not commits:
            failed = f"{search.failures.total()} of {counted(search.runs.total(), 'run')}"
            return self._result(f"No commit makes a difference: it is flaky on all, and failed {failed}.")
        if len(commits) > 1:
            return self._result(f"It is one of {len(commits)} commits, which could not all be run.", commits)
        sides = ([each for each in search.runs if search.is_bad(each, best) == side] for side in (True, False))
        after, before = (
            f"{sum(search.failures[c] for c in side)} of {counted(sum(search.runs[c] for c in side), 'run')}"
            for side in sides
        )
        text = f"It failed {after} from this commit on, and {before} without it."
        text += " It had passed alone, so the whole job was run each time." * self.is_in_company
        return self._result(text, first_bad=commits[0])

    def _result(self, evidence: str, candidates: Sequence[str] = (), first_bad: str | None = None) -> Bisected:
        search = self.search
        tried = [
            TriedCommit(commit, search.runs[commit], search.failures[commit], self._obstacles.get(commit, ""))
            for commit in (search.good, *search.commits)
            if search.runs[commit] or commit in search.skipped
        ]
        return Bisected(first_bad, evidence, self.job, list(candidates), tried)
