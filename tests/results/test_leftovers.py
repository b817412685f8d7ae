import os

import pytest

from stoker.results.leftovers import BuildLeftovers, Leftovers, NoFreshStartError
from tests.results.suites import write


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_new_files_are_away_for_the_rerun_and_nothing_is_lost(tmp_path):
    folder = tmp_path / "work"
    write(folder, {"source": "old", "renamed": "mine"})
    leftovers = Leftovers(folder, tmp_path)
    write(folder, {"out/deep/core": "first", "log": "first", "shared/foreign": "theirs"})
    (folder / "renamed").rename(folder / "moved")
    before = contents(folder)
    with pytest.raises(KeyboardInterrupt), leftovers.set_aside(lambda path, _: path != "shared/foreign"):
        assert sorted(contents(folder)) == ["moved", "shared", "shared/foreign", "source"]
        write(folder, {"log": "second"})
        raise KeyboardInterrupt
    assert contents(folder) == before | {"log": "second"}


def test_a_build_cannot_start_afresh_once_a_source_is_rewritten(tmp_path):
    folder = tmp_path / "build"
    write(folder, {"expected": "1"})
    os.utime(folder / "expected", (1e9, 1e9))
    write(folder, {".ninja_log": "built"})
    leftovers = BuildLeftovers(folder, tmp_path)
    write(folder, {".ninja_log": "built again"})
    with leftovers.afresh():
        write(folder, {"expected": "2"})
    with pytest.raises(NoFreshStartError, match="changed expected"):
        leftovers.afresh()
