import os
import pickle
import sqlite3
import subprocess
import sys
import zlib

import pytest

from stoker.errors import InputError
from stoker.recipe.collection import cache, layout, listing
from stoker.recipe.collection.index import RecipeIndex, default_collection
from stoker.recipe.reading.reader import read_recipe
from tests.recipe.samples import A, text_of, write


@pytest.fixture(params=["loose", "shelf"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "shelf":
        monkeypatch.setattr(layout, "SHELF_PACKAGES", 0)
    write(tmp_path / "recipes/t/Tool/Tool-1.2.3.eb", "sources = ['a']\nsanity_check_paths = {'files': [('a', 'b')]}")
    return tmp_path / "recipes"


def find(folder, module="Tool/1.2.3"):
    index = RecipeIndex([folder], folder.parent / "index")
    recipe = index.find(module)
    index.save()
    return recipe


def test_a_warm_index_reads_no_recipe(folder, monkeypatch):
    cold = find(folder)
    monkeypatch.setattr("stoker.recipe.reading.reader.read_recipe", lambda path: pytest.fail(f"read {path}"))
    assert find(folder) == cold
    assert find(folder).package.parameters["sanity_check_paths"] == {"files": [("a", "b")]}


def test_an_edit_that_keeps_size_and_time_is_noticed(folder):
    path = folder / "t/Tool/Tool-1.2.3.eb"
    find(folder)
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(path.read_text().replace("A tool", "B tool"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert find(folder).description == "B tool"


def test_new_and_removed_files_are_noticed(folder):
    assert find(folder, "New/1") is None
    path = write(folder / "n/New/New-1.eb", name="New", version="1")
    assert find(folder, "New/1").path == str(path)
    path.unlink()
    assert find(folder, "New/1") is None


def test_new_checksums_beside_a_recipe_are_noticed(folder):
    assert not find(folder).package.sources[0].checksums
    (folder / "t/Tool/checksums.json").write_text(f'{{"a": "{A}"}}')
    assert find(folder).package.sources[0].checksums


def test_a_file_may_have_another_name_than_its_module(folder):
    write(folder / "t/Tool/mine.eb", version="2")
    write(folder / "extra/deep/Tool-9.eb", version="3")
    index = RecipeIndex([folder], None)
    assert sorted(index.modules_named("Tool")) == ["Tool/1.2.3", "Tool/2", "Tool/3"]
    assert not index.has("Tool/9")
    assert index.load("mine.eb").version == "2"


def test_a_misnamed_file_on_a_shelf_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SHELF_PACKAGES", 0)
    write(tmp_path / "recipes/t/Tool/Tool-9.eb")
    with pytest.raises(InputError, match=r"named for Tool/9, but describes Tool/1\.2\.3"):
        find(tmp_path / "recipes", "Tool/9")


def test_a_broken_recipe_troubles_only_those_who_need_it(folder):
    write(folder / "b/Bad/Bad-1.eb", "import sys")
    for _ in ("cold", "warm"):
        assert find(folder)
        with pytest.raises(InputError, match=r"Bad-1\.eb:7"):
            find(folder, "Bad/1")


def test_the_first_folder_wins(folder, tmp_path):
    site = write(tmp_path / "site/Tool-1.2.3.eb", about="ours")
    index = RecipeIndex([site.parent, folder], None)
    assert index.paths() == [site]
    for name in ("Tool-1.2.3.eb", "Tool-1.2.3", "Tool/1.2.3", "Tool/.1.2.3", site):
        assert index.load(name).description == "ours"


def test_archives_hidden_folders_and_link_loops_are_passed_over(folder):
    write(folder / "__archive__/Old-1.eb")
    write(folder / ".git/Old-2.eb")
    (folder / "loop").symlink_to(folder)
    assert [path.name for path in RecipeIndex([folder], None).paths()] == ["Tool-1.2.3.eb"]


@pytest.mark.parametrize("name", ["Tool-1.2.4.eb", "tool.eb", "Tool/1.2.4"])
def test_a_wrong_name_gets_the_nearest(folder, name):
    with pytest.raises(InputError) as caught:
        RecipeIndex([folder], None).load(name)
    assert "Tool-1.2.3.eb" in caught.value.hint


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: b""])
def test_a_damaged_index_is_made_anew(folder, damage, monkeypatch):
    expected = find(folder)
    (file,) = (folder.parent / "index").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert find(folder) == expected
    monkeypatch.setattr("stoker.recipe.reading.reader.read_recipe", lambda path: pytest.fail(f"read {path}"))
    assert find(folder) == expected


def test_the_index_makes_nothing_but_recipes(folder, tmp_path):
    class Other:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    expected = find(folder)
    data = pickle.dumps(Other())
    with sqlite3.connect(next((tmp_path / "index").iterdir())) as connection:
        connection.execute("UPDATE entries SET data = ?, checksum = ?", (data, zlib.crc32(data)))
    assert find(folder) == expected
    assert not (tmp_path / "made").exists()


def test_an_index_that_cannot_be_written_is_done_without(folder):
    (folder.parent / "index").write_text("a file, not a folder")
    assert find(folder).name == "Tool"


def test_several_processes_share_one_index(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for number in range(20):
        write(tmp_path / f"site/{number}.eb", version=str(number))
    command = [sys.executable, "-m", "stoker", "show", "--recipes", tmp_path / "site", "Tool/7"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert [process.communicate()[0].split()[0] for process in processes] == ["Tool/7"] * 4


def test_a_file_written_just_now_is_read_each_time(folder):
    for about in ("one", "two"):
        (folder / "t/Tool/Tool-1.2.3.eb").write_text(text_of(about=about))
        assert find(folder).description == about


@pytest.mark.parametrize("stride", [40, pytest.param(1, marks=pytest.mark.slow)])
def test_public_recipes_read_and_match_their_file_names(stride):
    paths = RecipeIndex([default_collection()], None).paths()
    assert len(paths) > 10_000
    for path in paths[::stride]:
        assert read_recipe(path).module.replace("/", "-") + ".eb" == path.name


def test_a_listing_is_kept_until_a_folder_changes(tmp_path, monkeypatch):
    def files():
        found = listing.files_below(str(top), tmp_path / "index")
        return sorted(os.path.relpath(f"{folder}/{name}", top) for folder, names in found for name in names)

    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)
    top, odd = tmp_path / "recipes", os.fsdecode(b"t/caf\xe9\n.patch")
    assert files() == []
    for name in ("t/Tool/Tool-1.eb", "__archive__/Old-1.eb", odd):
        write(top / name)
    assert files() == ["t/Tool/Tool-1.eb", odd]
    with monkeypatch.context() as patch:
        patch.delattr(os, "walk")
        assert files() == ["t/Tool/Tool-1.eb", odd]
    write(top / "t/Tool/new/Tool-2.eb")
    os.utime(top / "t/Tool", (1, 1))
    assert files() == ["t/Tool/Tool-1.eb", "t/Tool/new/Tool-2.eb", odd]
