"""Find the commit at which a test began to fail, when a single run may lie.

Each candidate is a hypothesis: the test fails at one rate on it and its descendants, and at a lower one elsewhere. The
rates are not known, but most tests are steady. The next run is the one that is expected to tell the most, so a steady
test is halved for as usual, and a flaky one is repeated as often as its rates need.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

SURE = 0.999
NO_DIFFERENCE = 0.02  # the prior belief that no commit is to blame
WORTH_STAYING = 0.5  # of the best run's gain, as another commit costs a build
_RATES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_GOOD = {0.0: 0.8} | dict.fromkeys(_RATES, 0.2 / len(_RATES))
_BAD = {1.0: 0.7} | dict.fromkeys(_RATES, 0.3 / len(_RATES))
_APART = [(good, bad, p * q) for good, p in _GOOD.items() for bad, q in _BAD.items() if bad > 1.3 * good]
_ALIKE = [(rate, rate, 1 / (len(_RATES) + 2)) for rate in (0.0, *_RATES, 1.0)]


class Hypothesis(NamedTuple):
    """That the first bad commit is among some which no run so far has told apart."""

    commits: int  # a bit for each; none: no commit is to blame
    weight: float
    good_rate: float  # to be expected, if it holds
    bad_rate: float


class Bisection:
    def __init__(self, good: str, parents: Mapping[str, Sequence[str]]) -> None:
        """`parents` has the commits after `good`, each after its parents; the last is the bad one."""
        self.commits = list(parents)
        self.good, self.bad = good, self.commits[-1]
        self._reach = {good: 0}  # of each: itself and its ancestors among the candidates
        for position, (commit, its_parents) in enumerate(parents.items()):
            self._reach[commit] = 1 << position
            for parent in its_parents:
                self._reach[commit] |= self._reach.get(parent, 0)
        self.runs: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.skipped: set[str] = set()
        self._hypotheses = self._weigh()

    def note(self, commit: str, *, has_failed: bool) -> None:
        self.runs[commit] += 1
        self.failures[commit] += has_failed
        self._hypotheses = self._weigh()

    @property
    def likeliest(self) -> Hypothesis:
        return max(self._hypotheses, key=lambda each: each.weight)

    def named(self, hypothesis: Hypothesis) -> list[str]:
        return [commit for position, commit in enumerate(self.commits) if hypothesis.commits >> position & 1]

    def is_bad(self, commit: str, hypothesis: Hypothesis) -> bool:
        return bool(self._reach[commit] & hypothesis.commits)

    def next(self, present: str | None = None) -> str | None:
        """The commit to run on; None when the answer is sure. `present` is the one that is built."""
        best = self.likeliest
        choices = [commit for commit in self._reach if commit not in self.skipped]
        if best.weight >= SURE and all(self._reach[each] & best.commits in (0, best.commits) for each in choices):
            return None
        gains = {commit: self._gain(commit) for commit in choices}
        chosen = max(gains, key=gains.__getitem__, default=None)
        return present if chosen and present in gains and gains[present] >= WORTH_STAYING * gains[chosen] else chosen

    def _gain(self, commit: str) -> float:
        """The information that a run there is expected to give."""
        chance = noise = 0.0
        for each in self._hypotheses:
            share = (self._reach[commit] & each.commits).bit_count() / (each.commits.bit_count() or 1)
            for weight, rate in ((each.weight * share, each.bad_rate), (each.weight * (1 - share), each.good_rate)):
                chance += weight * rate
                noise += weight * _entropy(rate)
        return _entropy(chance) - noise

    def _weigh(self) -> list[Hypothesis]:
        groups = [(1 << len(self.commits)) - 1]
        for commit in self.runs:
            reach = self._reach[commit]
            groups = [part for group in groups for part in (group & reach, group & ~reach) if part]
        found = [self._hypothesis(group) for group in (*groups, 0)]
        most = max(each.weight for each in found)
        total = sum(math.exp(each.weight - most) for each in found)
        return [each._replace(weight=math.exp(each.weight - most) / total) for each in found]

    def _hypothesis(self, group: int) -> Hypothesis:
        """With the logarithm of its weight."""
        bad = [commit for commit in self.runs if self._reach[commit] & group]
        bad_runs, bad_failures = sum(self.runs[each] for each in bad), sum(self.failures[each] for each in bad)
        good_runs, good_failures = self.runs.total() - bad_runs, self.failures.total() - bad_failures
        rates = _APART if group else _ALIKE
        logs = [
            math.log(prior) + _log_chance(good_failures, good_runs, good) + _log_chance(bad_failures, bad_runs, bad)
            for good, bad, prior in rates
        ]
        most = max(logs)
        weights = [math.exp(each - most) for each in logs]
        total = sum(weights)
        means = (sum(weight * row[side] for weight, row in zip(weights, rates, strict=True)) / total for side in (0, 1))
        prior = group.bit_count() / len(self.commits) if group else NO_DIFFERENCE
        return Hypothesis(group, most + math.log(total * prior), *means)


def _log_chance(failures: int, runs: int, rate: float) -> float:
    return failures * math.log(rate or 1e-12) + (runs - failures) * math.log(1 - rate or 1e-12)


def _entropy(chance: float) -> float:
    return -sum(each * math.log(each) for each in (chance, 1 - chance) if each > 0)
