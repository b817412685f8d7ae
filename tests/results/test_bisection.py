import random

import pytest

from stoker.results.bisection import Bisection


def search(rng, good_rate, bad_rate, *, merges=False, count=40):
    """The answer, the truth, and the number of runs."""
    parents, ancestors = {}, {"good": set()}
    for number in range(count):
        parents[str(number)] = [list(ancestors)[-1], *rng.sample(list(ancestors), merges)][
            -1 if merges and number % 3 == 1 else 0 :
        ]
        if number == count - 1:
            parents[str(number)] = list(ancestors)
        ancestors[str(number)] = {str(number)}.union(*map(ancestors.__getitem__, parents[str(number)]))
    truth, bisection, commit = rng.choice(list(parents)), Bisection("good", parents), None
    while (commit := bisection.next(commit)) and bisection.runs.total() < 1000:
        bisection.note(commit, has_failed=rng.random() < (bad_rate if truth in ancestors[commit] else good_rate))
    return bisection.named(bisection.likeliest), [truth], bisection.runs.total()


@pytest.mark.parametrize("merges", [False, True])
def test_a_steady_test_takes_few_runs(merges):
    for seed in range(10):
        found, truth, runs = search(random.Random(seed), 0, 1, merges=merges)
        assert (found, runs <= 25) == (truth, True)


@pytest.mark.parametrize(("good_rate", "bad_rate"), [(0.3, 1), (0, 0.3), (0.1, 0.6)])
def test_a_flaky_test_is_repeated_until_the_answer_is_right(good_rate, bad_rate):
    for seed in range(4):
        found, truth, _ = search(random.Random(seed), good_rate, bad_rate, count=12)
        assert found == truth
