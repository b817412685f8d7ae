"""Each builder has a small recipe in snapshots/, and beside it what it does for that recipe."""

import os
from pathlib import Path

import pytest

from stoker import builders
from stoker.plan.model import HostProgram
from stoker.testing import assert_snapshot, transcript

SNAPSHOTS = Path(__file__).parent / "snapshots"
RECIPES = sorted(SNAPSHOTS.glob("*/*.eb"))
HOST = {
    "cuda": HostProgram("/host/bin/nvcc", "12.4"),
    "perl": HostProgram("/host/bin/perl", "5.36.0"),
    "python": HostProgram("/host/bin/python3", "3.11.2"),
    "stand_in": HostProgram("/host/bin/ld", "2.40"),
}


def transcript_of(recipe):
    return transcript(recipe, host=HOST[recipe.stem] if recipe.parent.name == "host" else None)


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_transcript(recipe):
    assert_snapshot(transcript_of(recipe), recipe.with_suffix(".txt"))


@pytest.mark.parametrize("folder", ["generic", "packages"])
def test_every_builder_has_a_snapshot(folder):
    files = Path(builders.__path__[0], folder).glob("[!_]*.py")
    assert {file.stem for file in files} <= {recipe.stem for recipe in RECIPES if recipe.parent.name == folder}


@pytest.mark.thorough
def test_transcripts_are_the_same_on_another_machine(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "other", "6", "1", "aarch64")))
    monkeypatch.setattr(os, "environ", {"CFLAGS": "-O0", "HOME": "/elsewhere", "PATH": ""})
    for recipe in RECIPES:
        assert transcript_of(recipe) == recipe.with_suffix(".txt").read_text(), recipe


def test_a_snapshot_is_only_written_when_asked(tmp_path, monkeypatch):
    monkeypatch.delenv("UPDATE_SNAPSHOTS", raising=False)
    file = tmp_path / "kept.txt"
    with pytest.raises(AssertionError, match="UPDATE_SNAPSHOTS=1"):
        assert_snapshot("$ make\n", file)
    assert not file.exists()
    with monkeypatch.context() as asking:
        asking.setenv("UPDATE_SNAPSHOTS", "1")
        assert_snapshot("$ make\n", file)
    assert_snapshot("$ make\n", file)
    with pytest.raises(AssertionError, match=r"-\$ make\n\+\$ make all"):
        assert_snapshot("$ make all\n", file)
