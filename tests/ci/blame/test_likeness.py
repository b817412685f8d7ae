import pytest

from stoker.ci.blame.likeness import are_alike


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("t.cc:6\nFailed", "/src/t.cc:8: Failure\nFailed"),
        ("failed on setup with \"KeyError: 'k'\"", "KeyError: 'k'"),
        ("assert [1] == [2]\n  \n  Use -v to get more diff", "AssertionError: assert [1] == [2]\n\nFull diff:\n["),
        ("assert [0, 1, ...] == [1, 2, ...]", "assert [0, 1, 2] == [1, 2, 3]"),
    ],
)
def test_one_failure_in_other_words(one, other):
    assert are_alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("assert 1 == 2", "assert 1 == 3"), ("", "no tool"), ("...a", "...b"), ("assert [0, ...]", "FileNotFoundError")],
)
def test_two_failures(one, other):
    assert not are_alike(one, other)
