import json
import os
import shutil

import pytest

from stoker.cli.main import main
from stoker.recipe.collection import cache, catalog, layout
from tests.recipe.samples import write


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SHELF_PACKAGES", 0)

    def add(name, version, body="", **header):
        write(tmp_path / f"{name[0].lower()}/{name}/{name}-{version}.eb", body, name=name, version=version, **header)

    files = "sanity_check_paths = {'files': ['include/zip.h', 'lib/libzip.' + SHLIB_EXT, 'bin/zipcmp'], 'dirs': []}"
    add("Zipper", "1.9", files, about="Packs sparse matrices")
    add("Zipper", "1.10", files, about="Packs sparse matrices")
    add("Zipper-tools", "2", "dependencies = [('Zipper', '1.10')]\nsources = [SOURCE_TGZ]", about="\x1b[2JTools")
    add("Aardvark", "1", about="Like zipper, but slower")
    add("OpenSSL", "3")
    add("Stack", "1", "exts_list = [('PyYAML', '6', {'modulename': 'yaml'})]", easyblock="PythonBundle")
    return tmp_path


@pytest.fixture
def ask(site, capsys):
    def run(*words):
        status = main([*words, "--recipes", str(site)])
        return status, *capsys.readouterr()

    return run


def found(ask, *words):
    return [match["file"] for match in json.loads(ask("search", *words, "--json")[1])["matches"]]


def test_show_as_json(ask):
    facts = json.loads(ask("show", "Zipper-tools-2.eb", "--json")[1])
    assert facts["module"] == "Zipper-tools/2"
    assert (facts["dependencies"], facts["sources"]) == (["Zipper/1.10"], ["Zipper-tools-2.tgz"])


def test_show_as_text(ask):
    lines = ask("show", "Zipper-tools/2", "--parameters")[1].splitlines()
    assert lines[:2] == ["Zipper-tools/2", "  description    ?[2JTools"]
    assert lines[-1].strip() == "sources = ['Zipper-tools-2.tgz']"


def test_show_all_goes_on_past_a_broken_recipe(stoker, tmp_path):
    for number in range(140):  # enough for several workers
        write(tmp_path / f"{number:03}.eb", "configopt = 1" * (number == 5), version=str(number))
    done = stoker("show", "--all", "--json", "--recipes", tmp_path)
    assert [json.loads(line)["version"] for line in done.stdout.splitlines()] == [str(n) for n in range(140) if n != 5]
    assert done.returncode == 2
    assert done.stderr.startswith(f"stoker: error: {tmp_path}/005.eb:7: unknown parameter 'configopt'")


def test_show_needs_a_recipe(ask):
    assert ask("show")[0] == 2


def test_names_come_before_descriptions_and_the_newest_first(ask):
    assert found(ask, "ZIPPER") == ["Zipper-1.10.eb", "Zipper-1.9.eb", "Zipper-tools-2.eb", "Aardvark-1.eb"]


@pytest.mark.parametrize("words", [["zipper", "1.9"], ["Zipper/1.9"], ["Zipper-1.9.eb"], ["sparse matri", "1.9"]])
def test_every_word_must_occur(ask, words):
    assert found(ask, *words) == ["Zipper-1.9.eb"]


def test_an_extension_is_found(ask):
    assert "  Stack-1.eb  (has PyYAML 6)" in ask("search", "pyyaml")[1].splitlines()


def test_a_typo_is_forgiven_and_said(ask):
    _, output, errors = ask("search", "aardvrak")
    assert "Aardvark-1.eb" in output
    assert "these match 'aardvark'" in errors


def test_nothing_found(ask):
    assert ask("search", "(*qqq") == (0, "", "No recipe matches '(*qqq'.\n")


@pytest.fixture
def units_read(monkeypatch):
    """With this, files count as settled at once, so that what was read is kept."""
    read, pack = [], catalog._pack
    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(catalog, "_pack", lambda how, unit: read.append(os.path.basename(unit)) or pack(how, unit))
    return read


def test_a_later_search_reads_only_the_folders_that_changed(ask, site, units_read):
    assert found(ask, "pyyaml-6") == ["Stack-1.eb"]
    assert len(units_read) == 5
    units_read.clear()
    assert (found(ask, "sparse"), units_read) == (["Zipper-1.10.eb", "Zipper-1.9.eb"], [])
    write(site / "a/Aardvark/Aardvark-2.eb", name="Aardvark", version="2", about="Eats sparse ants")
    os.utime(site / "a/Aardvark", (1, 1))
    write(site / os.fsdecode(b"caf\xe9.eb"), name="Cafe", about="Sparse seating")
    shutil.rmtree(site / "z/Zipper")
    assert found(ask, "sparse") == ["Aardvark-2.eb", "caf\ufffd.eb"]
    assert sorted(units_read) == ["Aardvark", os.fsdecode(b"caf\xe9.eb")]
    assert (len(found(ask, "sparse")), len(units_read)) == (2, 2)


def test_search_notices_new_and_removed_recipes(ask, site):
    assert found(ask, "aardvark") == ["Aardvark-1.eb"]
    write(site / "a/Aardvark/Aardvark-2.eb", name="Aardvark", version="2")
    (site / "a/Aardvark/Aardvark-1.eb").unlink()
    assert found(ask, "aardvark") == ["Aardvark-2.eb"]


@pytest.mark.parametrize(
    ("kind", "wanted", "modules"),
    [
        ("header", "zip.h", ["Zipper/1.10", "Zipper/1.9"]),
        ("library", "libzip.so.5", ["Zipper/1.10", "Zipper/1.9"]),
        ("program", "zipcmp", ["Zipper/1.10", "Zipper/1.9"]),
        ("header", "openssl/ssl.h", ["OpenSSL/3"]),
        ("library", "crypto", ["OpenSSL/3"]),
        ("python", "yaml.loader", ["Stack/1"]),
        ("library", "libzi.so", []),
    ],
)
def test_who_provides(ask, kind, wanted, modules):
    providers = json.loads(ask("search", "--provides", kind, wanted, "--json")[1])["providers"]
    assert [module for provider in providers for module in provider["modules"]] == modules
