"""`gc`, `mark`, `default` and the patterns of `remove`, on installs made through the store."""

import json
import os
import random
import time
from functools import partial

import pytest

from stoker.store.commit.usage import planned, submitted, using
from stoker.store.layout import MANIFEST
from tests.store.commit.faults import in_child
from tests.store.fixtures import call, install, install_as_easybuild, need, store_at, write_files


@pytest.fixture
def run(capsys, store):
    return lambda *words: call(capsys, *words, "--prefix", store.settings.prefix)


@pytest.fixture
def gc(run):
    def collect(*words):
        status, out, err = run("gc", "--json", *words)
        assert status == 0, err
        answer = json.loads(out)
        return answer["removed"], {each["module"]: each["why"] for each in answer["kept"]}

    return collect


def dependency(store, module, **options):
    install(store, module, requested=False, **options)


def test_it_takes_what_nothing_needs_with_dependents_first(store, run, gc):
    dependency(store, "low/1")
    dependency(store, "mid/.1", needs=["low/1"])
    install(store, "app/1", needs=["mid/.1"])
    assert gc() == ([], {})
    assert run("remove", "app/1")[0] == 0
    assert gc("--dry-run") == (["mid/.1", "low/1"], {})
    assert store.modules() == ["low/1", "mid/.1"]
    assert gc() == (["mid/.1", "low/1"], {})
    assert store_at(store.settings.prefix).modules() == []


def test_it_leaves_just_what_the_asked_for_reach(store, gc):
    chance, needs, asked = random.Random(7), {}, set()
    for name in (f"p{number}/1" for number in range(25)):
        needs[name] = chance.sample(sorted(needs), min(len(needs), chance.randrange(3)))
        asked |= {name} if chance.random() < 0.2 else set()
        install(store, name, needs=needs[name], requested=name in asked)
    for name in reversed(needs):
        asked.update(needs[name] if name in asked else ())
    removed = gc()[0]
    assert set(removed) == needs.keys() - asked != set()
    assert all(removed.index(used) > at for at, name in enumerate(removed) for used in needs[name] if used in removed)


@pytest.mark.parametrize("command", [["build"], ["eb", "--allow-use-as-root-and-accept-consequences"]])
def test_naming_what_is_installed_keeps_it_and_can_make_it_the_default(site, capsys, command):
    site.build(site.script("top", needs=[site.script("low").removesuffix("-1.0.eb")]))
    words = [*command, site.recipes / "low-1.0.eb", f"--prefix={site.prefix}"]
    assert call(capsys, *words)[0] == call(capsys, "remove", "top/1.0", words[-1])[0] == 0
    assert call(capsys, "gc", words[-1])[1] == "nothing to remove\n"
    assert "low/1.0 is now the default version" in call(capsys, *words, "--set-default-module")[1]


def test_what_eb_made_or_a_site_module_uses_stays(store, gc, tmp_path, monkeypatch):
    for name in ("a/1", "b/1", "c/1", "d/1"):
        dependency(store, name)
    install_as_easybuild(store, "lonely/1")
    install_as_easybuild(store, "theirs/1", loads=["a/1"])
    write_files(store.tree.root, {"site/1.lua": 'load("b")'})
    write_files(tmp_path, {"group/env.lua": f'prepend_path("PATH", "{store.install_dir("c/1")}/bin")'})
    monkeypatch.setenv("MODULEPATH", str(tmp_path))
    assert gc()[0] == ["d/1"]


def test_an_install_whose_reason_was_never_recorded_stays_with_what_it_needs(store, run, gc):
    dependency(store, "low/1")
    dependency(store, "old/1", needs=["low/1"])
    manifest = json.loads((file := store.install_dir("old/1") / MANIFEST).read_text())
    del manifest["reason"]
    file.write_text(json.dumps(manifest))
    assert gc() == ([], {"old/1": "it is not known whether it was asked for"})
    assert run("mark", "--dependency", "o*")[1] == "marked old/1 as a dependency\n"
    assert run("mark", "--asked", "low")[0] == 0
    assert gc()[0] == ["old/1"]


def test_signs_of_care_keep_an_install_and_added_files_are_saved(store, run, gc):
    for name in ("chosen/1", "edited/1", "licensed/1"):
        dependency(store, name)
    run("default", "chosen/1")
    store.module_file("edited/1").write_text(store.module_file("edited/1").read_text() + 'setenv("A", "b")\n')
    write_files(store.install_dir("licensed/1"), {"licence": "ours"})
    removed, kept = gc()
    assert (removed, sorted(kept)) == (["licensed/1"], ["chosen/1", "edited/1"])
    assert [file.read_text() for file in store.settings.software_dir.glob("licensed/.*/licence")] == ["ours"]


def test_an_install_that_is_not_whole_still_holds_its_dependencies(store, gc):
    for name in ("a", "b"):
        dependency(store, f"{name}/1")
        install(store, f"on-{name}/1", needs=[f"{name}/1"])
    store.module_file("on-a/1").unlink()
    (store.install_dir("on-b/1") / MANIFEST).write_text("{")
    assert gc() == ([], {})


def test_build_tools_go_only_on_request_and_only_if_nothing_leads_into_them(store, gc):
    dependency(store, "make/1")
    dependency(store, "shell/1")
    script = {"bin/tool": f"#!{store.install_dir('shell/1')}/bin/tool\n"}
    tools = [need("make/1", build_only=True), need("shell/1", build_only=True)]
    install(store, "app/1", needs=tools, fill=partial(write_files, files=script))
    assert gc()[0] == []
    assert gc("--build-dependencies")[0] == ["make/1"]


@pytest.mark.parametrize(
    "claim", [lambda store: using(store, ["mid/1"], print), lambda store: planned(store, ["mid/1"])]
)
def test_a_running_build_keeps_what_it_is_going_to_use(store, gc, claim):
    dependency(store, "low/1")
    dependency(store, "mid/1", needs=["low/1"])
    with claim(store):
        assert in_child(lambda: int(gc()[0] != [])) == 0
    assert gc()[0] == ["mid/1", "low/1"]


def test_submitted_jobs_keep_theirs_until_they_have_installed_or_are_a_month_old(store, gc):
    dependency(store, "low/1")
    with submitted(store, ["app/1"], ["low/1", "app/1"]):
        pass
    assert gc() == ([], {"low/1": "a running build uses it"})
    [note] = store.settings.software_dir.glob(".stoker/*.submitted")
    os.utime(note, (0, time.time() - 31 * 86400))
    assert (gc()[0], note.exists()) == (["low/1"], False)


def test_remove_takes_patterns_but_what_eb_made_only_on_request(store, run):
    for name in ("a/1-old", "a/2-new", "b/.1-old"):
        install(store, name)
    install_as_easybuild(store, "c/1-old")
    status, _, err = run("remove", "*-old")
    assert (status, "c/1-old" in err, len(store.modules())) == (1, True, 4)
    assert run("remove", "[ab]/*-old")[1] == "removed a/1-old\nremoved b/.1-old\n"
    assert run("remove", "*-old", "--any-maker")[1] == "removed c/1-old\n"
    assert run("remove", "z*")[0] == 2


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_the_default_is_set_moved_and_unset(store, run, syntax):
    for version in "12":
        install(store_at(store.settings.prefix, module_syntax=syntax), f"a/{version}")
    (store.tree.root / "a/default").symlink_to(store.module_file("a/2").name)
    assert run("default", "a")[0] == 2
    assert run("default", "a/1", "--dry-run")[1] == "the default would be a/1, in place of a/2\n"
    assert store.tree.marked_default("a/1") == "a/2"
    assert json.loads(run("default", "a/1", "--json")[1])["default"] == store.tree.marked_default("a/1") == "a/1"
    assert (store.tree.root / "a" / (".modulerc.lua" if syntax == "Lua" else ".modulerc")).exists()
    assert run("default", "a", "--unset")[0] == 0
    assert store.tree.marked_default("a/1") is None
