import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from stoker.results.history import open_history, record_report, stored_run
from stoker.results.lineage import Ancestry
from stoker.results.model import CommitOrigin, Report, Result
from stoker.results.timeline import commits_by_jobs, durations, past_results, recent_failures
from stoker.results.verdicts import history_verdicts

RESULTS = {
    "P": Result("t", "passed", 2.0),
    "F": Result("t", "failed", 4.0, 1, 1),
    "R": Result("t", "failed", 4.0, 3, 3),
}


def commit(number):
    return f"{number:012x}"


def line(*numbers, **more):
    return Ancestry([commit(number) for number in reversed(numbers)], **more)


@pytest.fixture
def history(tmp_path):
    with open_history(tmp_path / "h.db", create=True) as opened:
        yield opened


def add(history, number, result, *, job="test", edits="", parent=None, branch="main"):
    tests = (RESULTS.get(result) or Result(result, "passed"),)
    run = stored_run(Report("junit", True, tests), f"p: {job}", commit(number) + edits, {}, None)
    origin = CommitOrigin((commit(number - 1 if parent is None else parent),), branch, number)
    history.add([replace(run, facts=replace(run.facts, job=job, origin=origin))])


def verdict(history, ancestry=None):
    (found,) = (each for each in history_verdicts(history, None, ancestry) if each.id == "t")
    return found.verdict, found.revision


def test_order_comes_from_ancestry_with_git_or_without(history):
    for number in (1, 2, 9, 5, 7, 3, 6, 4, 8, 9):
        add(history, number, "PF"[number >= 6])
    assert verdict(history, line(*range(1, 10))) == verdict(history) == ("regression", commit(6))
    assert verdict(history, line(1, 2, 3)) == ("stable", None)


def test_a_merged_branch_s_failures_count_only_if_they_came_along(history):
    for number, result in enumerate("PPPFFFPP", 1):
        add(history, number, result)
    assert verdict(history, line(1, 2, 3, 8, merged={commit(8): [commit(n) for n in (4, 5, 6, 7)]})) == ("stable", None)
    merged = {commit(6): [commit(4), commit(5)]}
    assert verdict(history, line(1, 2, 3, 6, merged=merged)) == ("regression", commit(4))


def test_edits_count_only_while_they_are_there(history):
    for number in (1, 2, 3):
        add(history, number, "P")
    for edits in "abc":
        add(history, 3, "F", edits=f"+{edits}")
    assert verdict(history, line(1, 2, 3, is_edited=True)) == ("regression", f"{commit(3)}+a")
    assert verdict(history, line(1, 2, 3)) == ("stable", None)


def test_a_shallow_clone_follows_its_branch_across_gaps(history):
    for number, result in zip(range(10, 70, 10), "PPPFFF", strict=True):
        add(history, number, result)
        add(history, number + 1, "P", branch="topic")
    assert verdict(history, line(60, branch="main", is_whole=False)) == ("regression", commit(40))


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("PFPPFPPPFPFP", "flaky"),
        ("PPRPPRPPRPPRPP", "undecided"),  # four faults, each mended by the next commit
        ("PFFPFPFFFPFPFPFFF", "flaky"),  # no longer than its bursts have been
        ("PFPPFPPPFPFP" + "P" * 20 + "F" * 8, "regression"),
    ],
)
def test_flipping(history, story, expected):
    for number, result in enumerate(story, 1):
        add(history, number, result)
    assert verdict(history)[0] == expected


def test_shards_share_a_history_and_versions_do_not(history):
    for number in range(1, 7):
        for version in ("old", "new"):
            add(
                history,
                number,
                "F" if number > 3 and version == "new" else "P",
                job=f"test ({version}, {1 + (number > 3)})",
            )
            add(history, number, "other", job=f"test ({version}, {2 - (number > 3)})")
    found = {(each.project, each.verdict) for each in history_verdicts(history) if each.id == "t"}
    assert found == {("p: test (new, 2)", "regression"), ("p: test (old, 2)", "stable")}
    assert (durations(history, "p: test (new, 1)"), recent_failures(history, "p: test (new, 1)")) == ({"t": 4.0}, ["t"])
    past = past_results(history, "p: test (new, 1)", ["t"])["t"]
    assert [each.standing[0] for each in past] == list("pppfff")
    rows = commits_by_jobs(history, history.projects(), limit=3)
    assert [(row.revision, row.jobs["test (new, 2)"].failed) for row in rows] == [(commit(n), ["t"]) for n in (4, 5, 6)]


def test_a_history_of_version_1_is_read_as_it_is_and_migrated_by_a_write(tmp_path):
    file = tmp_path / "old.db"
    with tarfile.open(Path(__file__).parents[1] / "released/0.1.0.tar.gz") as archive, file.open("wb") as copy:
        shutil.copyfileobj(archive.extractfile("site/history.db"), copy)
    content = file.read_bytes()
    with open_history(file) as history:
        projects = history.projects()
        runs = [list(history.stored_runs(project)) for project in projects]
    assert (file.read_bytes(), bool(runs[0])) == (content, True)
    record_report(file, Report("junit", True, (RESULTS["P"],)), project="later", revision="1", machine={})
    with open_history(file) as history:
        assert [list(history.stored_runs(project)) for project in projects] == runs
        assert durations(history, "later") == {"t": 2.0}
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
