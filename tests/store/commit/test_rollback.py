"""`rollback` brings back a tree with its module file, and breaks nothing in doing so."""

import json
from functools import partial

import pytest

from stoker.store.commit.locks import recover_abandoned
from tests.store.commit.test_faults import edition_in_use
from tests.store.fixtures import call, compile_c, install, install_as_easybuild, output_of, store_at, write_files


@pytest.fixture
def run(capsys, store):
    return lambda *words: call(capsys, *words, "--prefix", store.settings.prefix)


@pytest.mark.parametrize("staged", [True, False])
def test_it_goes_back_step_by_step_to_what_eb_made_and_forward_by_id(store, run, staged):
    install_as_easybuild(store, "pkg/1")
    text = store.module_file("pkg/1").read_text()
    install(store, "pkg/1", "two", staged=staged)
    install(store_at(store.settings.prefix, module_syntax="Tcl"), "pkg/1", "three", staged=staged)
    assert (run("rollback", "pkg", "--dry-run")[0], edition_in_use(store)) == (0, "three")
    assert (run("rollback", "pkg")[0], edition_in_use(store)) == (0, "two")
    assert (run("rollback", "pkg")[0], store.module_file("pkg/1").read_text()) == (0, text)
    assert (run("rollback", "pkg")[0], edition_in_use(store)) == (1, "eb")
    kept = {old["key"]: old["id"] for old in json.loads(run("rollback", "--list", "--json")[1])["kept"]}
    assert (run("rollback", "pkg", "--to", kept["three"])[0], edition_in_use(store)) == (0, "three")
    assert (run("verify")[0], recover_abandoned(store)) == (0, [])


def test_after_prune_there_is_nothing_to_bring_back(store, run):
    install_as_easybuild(store, "pkg/1")
    install(store, "pkg/1", "two")
    run("prune", "--older-than", "0")
    status, _, err = run("rollback", "pkg/1")
    assert (status, "prune" in err) == (1, True)
    assert [path.name for path in store.install_dir("pkg/1").parent.iterdir()] == ["1"]


def test_edits_come_back_with_their_install_and_later_ones_are_saved(store, run):
    install(store, "pkg/1", "old", requested=False)
    (file := store.module_file("pkg/1")).write_text(edited := file.read_text() + 'setenv("THEN", "1")\n')
    install(store, "pkg/1", "new")
    file.write_text(file.read_text() + 'setenv("NOW", "1")\n')
    write_files(store.install_dir("pkg/1"), {"licence": "ours"})
    assert (run("rollback", "pkg/1")[0], file.read_text()) == (0, edited)
    run("prune", "--older-than", "0")
    [saved] = store.settings.software_dir.glob("pkg/.1.stoker-saved-*")
    assert ((saved / "licence").read_text(), "NOW" in (saved / "earlier-module-file").read_text()) == ("ours", True)
    assert json.loads(run("why", "pkg", "--json")[1])["modules"][0]["reason"] == "asked"


def test_it_refuses_an_install_whose_dependency_is_gone(store, run):
    install(store, "low/1")
    install(store, "pkg/1", "old", needs=["low/1"])
    install(store, "pkg/1", "new")
    run("remove", "low/1")
    status, _, err = run("rollback", "pkg/1")
    assert (status, "needs low/1" in err, edition_in_use(store)) == (1, True, "new")


def test_it_breaks_neither_a_dependent_nor_the_install_that_comes_back(store, run):
    lib = store.install_dir("lib/1") / "lib"

    def library(folder, number):
        compile_c(folder / f"lib/libx.so.{number}", f"int x(void) {{ return {number}; }}")

    def program(folder, number):
        source = '#include <stdio.h>\nint x(void); int main(void) { printf("%d", x()); }'
        compile_c(folder / "bin/app", source, lib / f"libx.so.{number}", f"-Wl,-rpath,{lib}")

    for number in (1, 2):
        install(store, "lib/1", str(number), fill=partial(library, number=number))
        install(store, "app/1", str(number), needs=["lib/1"], fill=partial(program, number=number))
    for module, missed in (("lib/1", "libx.so.2"), ("app/1", "libx.so.1")):
        status, _, err = run("rollback", module)
        assert (status, missed in err, output_of(store.install_dir("app/1") / "bin/app")) == (1, True, "2")
    steps = json.loads(run("rollback", "lib/1", "--dependents", "--json")[1])["rolled_back"]
    assert [step["module"] for step in steps] == ["app/1", "lib/1"]
    assert (output_of(store.install_dir("app/1") / "bin/app"), run("verify")[0]) == ("1", 0)


def test_list_shows_what_a_forced_rollback_broke(store, run):
    install(store, "lib/1", "old", fill=partial(write_files, files={"share/x": ""}))
    install(store, "lib/1", "new")
    script = {"bin/tool": f"#!{store.install_dir('lib/1')}/bin/tool\n"}
    install(store, "app/1", needs=["lib/1"], fill=partial(write_files, files=script))
    assert run("rollback", "lib/1", "--force")[0] == 0
    assert "broken" in run("list", "app")[1]
