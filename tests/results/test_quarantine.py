from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.cli.quarantine import last_day
from stoker.errors import InputError
from stoker.results.history import RunFacts
from stoker.results.policy import Acceptance, read_policy
from stoker.results.quarantine import quarantine, release, standing_in_quarantine
from stoker.results.timeline import PastResult

DAY = date(2030, 6, 30)
BY_HAND = """\
version = 1  # ours

[[accept]]
test = [
  "a",  # the first
  'b]',
]
reason = "old"
expires = 2030-01-01

# About c.
[[accept]]
test = "c"
reason = "older"
expires = 2030-01-01
"""
TEXT = st.text(min_size=1).filter(lambda text: text.strip() and not text.endswith("*"))


def held(file):
    return [(entry.test, entry.reason) for entry in read_policy(file).entries]


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_entries_and_comments_by_hand_stay(tmp_path, start, newline):
    file = tmp_path / "policy.toml"
    file.write_bytes((start + BY_HAND.replace("\n", newline)).encode())
    quarantine(file, [Acceptance("a", "new", DAY, owner="solvers")])
    assert held(file) == [("b]", "old"), ("c", "older"), ("a", "new")]
    release(file, ["b]"], None)
    assert held(file) == [("c", "older"), ("a", "new")]
    assert f"# About c.{newline}[[accept]]".encode() in file.read_bytes()


@settings(max_examples=50)
@given(TEXT, TEXT, TEXT)
def test_any_text_comes_back(tmp_path_factory, test, owner, reason):
    file = tmp_path_factory.mktemp("policy") / "policy.toml"
    quarantine(file, [Acceptance(test, reason, DAY, {owner: reason}, owner=owner)])
    (entry,) = read_policy(file).entries
    assert (entry.test, entry.owner, entry.reason, entry.machine) == (test, owner, reason, {owner: reason})
    release(file, [test], None)
    assert file.read_text() == "version = 1\n"


def test_a_file_that_cannot_be_edited_is_left_alone(tmp_path):
    text = 'version = 1\naccept = [{ test = "a", reason = "r", expires = 2030-01-01 }]\n'
    (tmp_path / "p").write_text(text)
    with pytest.raises(InputError, match="cannot change"):
        release(tmp_path / "p", ["a"], None)
    assert (tmp_path / "p").read_text() == text


@pytest.mark.parametrize(
    ("runs", "state"),
    [
        (["FFF" + "." * 9], "held"),
        (["FFF" + "." * 10], "stable"),
        (["." * 19 + "F" + "." * 20], "held"),  # at one failure in twenty, twenty passes are no news
        (["." * 19 + "F" + "." * 62], "stable"),
        (["." * 10, "." * 10 + "F"], "held"),
        ([], "held"),
    ],
)
def test_a_rare_failure_needs_more_passes(runs, state):
    facts = RunFacts("", "", "", {}, 0)
    past = [[PastResult(facts, "passed" if mark == "." else "flaky", None, None) for mark in each] for each in runs]
    assert standing_in_quarantine(Acceptance("a", "r", DAY), past, DAY).state == state


@pytest.mark.parametrize("text", ["14", "14d"])
def test_a_number_of_days(text):
    before, day, after = date.today(), last_day(text), date.today()
    assert day - timedelta(days=14) in (before, after)
