"""Which files count as changed, for each cause of a run."""

import json
import subprocess

import pytest

from stoker.errors import InputError
from tests.ci.inputs.test_inputs import project

EVERY = ["a.c", "b.c", "old.c"]


@pytest.fixture
def pushed(checkout, monkeypatch):
    """A clone of main after a push of two commits. The value is the commit before it."""
    for name in ("CI", "GITHUB_BASE_REF", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH"):
        monkeypatch.delenv(name, raising=False)
    checkout.write('[jobs.a]\nrun = "x"\nchanged = "*.c"')
    for name in ("old.c", "a.c", "b.c"):
        checkout.write(files={name: ""})
        checkout.commit()
    checkout.clone()
    return subprocess.check_output(["git", "rev-parse", "HEAD~2"], cwd=checkout.root, text=True).strip()


def changed(checkout, base=None):
    found = project(checkout.root, base)
    return found.changed_files(found.pipeline.jobs["a"])


@pytest.fixture
def event(checkout, monkeypatch):
    def happen(name, **fields):
        (checkout.folder / "event").write_text(json.dumps({"repository": {"default_branch": "main"}, **fields}))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(checkout.folder / "event"))

    return happen


def test_a_push_to_the_default_branch_checks_all_its_commits(checkout, pushed, event):
    assert changed(checkout) == []  # at a desk, nothing is new
    event("push", before=pushed, ref="refs/heads/main")
    assert changed(checkout) == changed(checkout, "origin/main") == changed(checkout, pushed) == ["a.c", "b.c"]
    checkout.git("remote", "remove", "origin")
    event("push", before=pushed, ref="refs/heads/main", repository={})
    assert changed(checkout) == ["a.c", "b.c"]


@pytest.mark.parametrize("before", ["0" * 40, "1234" * 10])
def test_all_counts_after_a_first_or_forced_push(checkout, pushed, event, before):
    event("push", before=before, ref="refs/heads/main")
    assert changed(checkout) == changed(checkout, before) == EVERY


def test_all_counts_in_a_scheduled_run(checkout, pushed, event):
    event("schedule")
    assert changed(checkout) == EVERY


def test_a_push_to_a_branch_checks_the_whole_branch(checkout, pushed, event):
    checkout.git("switch", "-c", "work")
    for name in ("c.c", "d.c"):
        checkout.write(files={name: ""})
        checkout.commit()
    event("push", before="HEAD~1", ref="refs/heads/work")
    assert changed(checkout) == ["c.c", "d.c"]


def test_a_checkout_that_git_refuses_has_no_base(checkout, pushed, monkeypatch):
    (checkout.root / ".git/config").write_text("[damaged")
    assert changed(checkout) == EVERY
    with pytest.raises(InputError, match=r"git can't say what changed.*bad config"):
        changed(checkout, "main")
