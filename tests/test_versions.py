from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from stoker.versions import starts_like, version_key

numbers = st.lists(st.integers(0, 10**9), min_size=1, max_size=5)


def dotted(parts):
    return ".".join(map(str, parts))


def test_the_order_of_a_release_cycle():
    ordered = ["1.9", "1.10", "2.0dev", "2.0alpha1", "2.0-beta", "2.0rc1", "2.0RC2", "2.0", "2.0a", "2.0b", "2.0.1"]
    assert all(version_key(one) < version_key(other) for one, other in pairwise(ordered))


@given(numbers, numbers)
def test_numbers_compare_as_numbers(one, other):
    assert (version_key(dotted(one)) < version_key(dotted(other))) == (one < other)


@given(numbers, st.sampled_from(["rc", "-rc", ".dev", "beta", "-alpha"]), st.integers(0, 99))
def test_a_pre_release_lies_between_the_release_before_and_its_own(parts, word, count):
    release = dotted([*parts[:-1], parts[-1] + 1])
    assert version_key(dotted([*parts, 999])) < version_key(f"{release}{word}{count}") < version_key(release)


@given(st.text())
def test_any_text_has_a_place_and_starts_like_itself(text):
    assert version_key(text) < version_key(f"{text}.1")
    assert starts_like(f"{text}.1", text)


def test_a_start_is_a_whole_number():
    assert [starts_like("3.11.2", start) for start in ("3", "3.11", "3.1", "3.11.2.1")] == [True, True, False, False]
