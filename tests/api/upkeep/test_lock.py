"""`lock`, `build --lock`, `diff`, and `--easystack` for the commands that only look."""

import difflib
import json
import random
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.api.upkeep.lock_file import LockedRun, StackLock, lock_text, locked_package, parse_lock
from stoker.errors import InputError
from tests.store.fixtures import call

PATCH = "--- a/text\n+++ b/text\n@@ -1 +1 @@\n-plain\n+{}\n"


@pytest.fixture
def lock(site, ask):
    (site.recipes / "fix.patch").write_text(PATCH.format("patched"))
    site.recipe(
        "low",
        files={"text": "plain\n"},
        easyblock="Tarball",
        patches=["fix.patch"],
        checksums=[],
        sanity_check_paths={"files": ["text"], "dirs": []},
    )
    site.script("top", "cp $EBROOTLOW/text .", needs=["low", "absent"])
    ask("lock", "top-1.0.eb", "--filter-deps", "absent", "--no-rpath", "--output", site.root / "stack.lock")
    return site.root / "stack.lock"


def test_the_stack_is_repeated_without_its_recipes(site, lock, ask, run):
    shutil.rmtree(site.recipes)
    site.recipes.mkdir()
    site.script("low", "false")  # no folder has a say
    assert site.states("--lock", lock) == {"low/1.0": "passed", "top/1.0": "passed"}
    assert (site.installed("top") / "text").read_text() == "patched\n"
    assert ask("diff", lock, site.prefix) == {"same": True, "differences": []}
    assert [ask("why", name)["modules"][0]["reason"] for name in ("low", "top")] == ["dependency", "asked"]
    assert "Nothing to build" in run("build", "--lock", lock, "--dry-run")[1]
    assert "has another --rpath" in run("build", "--lock", lock, "--rpath")[2]


def test_a_source_without_a_checksum_must_be_the_one_that_was_locked(site, lock, run):
    site.tarball("low", {"text": "plain\n", "more": ""})
    status, _, err = run("build", "--lock", lock)
    assert (status, "not the source that was locked" in err, site.installed("low").exists()) == (1, True, False)


def test_the_same_input_gives_the_same_bytes_and_a_change_a_small_diff(site, lock, ask, run):
    before = lock.read_text()
    site.recipes = shutil.copytree(site.recipes, site.root / "elsewhere")
    words = ["lock", "top-1.0.eb", "--no-rpath", "--filter-deps", "absent,absent", "--output"]
    assert ask(*words, lock)["changed"] is False
    (site.recipes / "fix.patch").write_text(PATCH.format("again"))
    assert (ask(*words, lock, "--dry-run")["changed"], lock.read_text()) == (True, before)
    ask(*words, second := site.root / "second.lock")
    lines = [line for line in difflib.ndiff(before.splitlines(), second.read_text().splitlines()) if line[0] == "+"]
    assert (len(lines), lines[0].split()) == (2, ["+", '"+again",'])
    assert run("diff", lock, second, "--exit-code")[:2] == (1, "~ low/1.0\n    patch fix.patch changed\n")
    assert "not overwritten" in run(*words, site.recipes / "top-1.0.eb")[2]


@pytest.mark.slow
def test_a_dependency_that_is_installed_is_brought_up_to_the_lock(site, lock, ask):
    (site.recipes / "fix.patch").write_text(PATCH.format("other"))
    site.build("top-1.0.eb", "--filter-deps", "absent", "--no-rpath")
    site.build("--lock", lock)
    assert ((site.installed("top") / "text").read_text(), ask("diff", site.prefix, lock)["same"]) == ("patched\n", True)


def test_an_easystack_is_planned_checked_fetched_locked_and_compared(site, lock, ask, run):
    site.script("low", version="2.0")
    site.script("extra")
    (stack := site.root / "site.yml").write_text(
        "easyconfigs:\n- extra-1.0\n- top-1.0.eb:\n    options:\n      filter-deps: absent\n      rpath: false\n"
    )
    steps = ask("plan", "--easystack", stack)["steps"]
    assert [(step["module"], step["requested"]) for step in steps] == [
        ("extra/1.0", True),
        ("low/1.0", False),
        ("top/1.0", True),
    ]
    assert run("check", "--easystack", stack)[1] == "Checked 2 recipes: 0 errors, 0 warnings.\n"
    assert sorted(each["file"] for each in ask("fetch", "--easystack", stack)["files"]) == [
        "fix.patch",
        "low-1.0.tar.gz",
    ]
    ask("lock", "--easystack", stack, "--output", whole := site.root / "whole.lock")
    assert (ask("diff", stack, whole)["same"], run("diff", lock, stack)[1]) == (True, "+ extra/1.0\n")
    ask("lock", "low-2.0.eb", "--output", whole)
    assert run("diff", lock, whole)[1] == "> low/2.0, in place of low/1.0\n- top/1.0\n"


def test_a_recipe_that_reads_a_variable_must_find_the_same(site, ask, run, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "one")
    recipe = site.recipe("a", "import os\nmodextravars = {'A': os.getenv('FLAVOUR')}")
    ask("lock", recipe, "--output", lock := site.root / "a.lock")
    monkeypatch.setenv("FLAVOUR", "two")
    assert "reads FLAVOUR" in run("build", "--lock", lock)[2]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text.replace("+patched", "+edited"), "edited or damaged"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade stoker"),
        (lambda text: text.replace(' "runs"', '<<<<<<< HEAD\n "runs"'), "conflict from a merge"),
        (lambda text: text.replace(' "runs"', ' "runs": [], "runs"'), "twice"),
        (lambda text: "easyconfigs: []", "no lock file"),
        (lambda text: "", "no lock file"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_faulty_lock_file_is_refused_by_its_cause(site, lock, run, edit, words):
    lock.write_text(edit(lock.read_text()))
    status, _, err = run("build", "--lock", lock)
    assert (status, words in err, str(lock) in err, site.prefix.exists()) == (2, True, True, False)


def test_a_lock_file_that_went_through_windows_is_the_same(site, lock, capsys):
    (saved := site.root / "saved.lock").write_bytes(lock.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert call(capsys, "diff", lock, saved) == (0, "no differences\n", "")


def sample(contents):
    package = locked_package("a-1.eb", {"a-1.eb": b"name = 'a'\n", **contents}, {"a.tgz": "sha256:0"}, "")
    return StackLock([LockedRun(["a/1"], {"rpath": False}, {}, {"a/1": []})], {"a/1": package})


@given(st.binary(max_size=200) | st.text().map(str.encode))
def test_any_file_comes_back_byte_for_byte(content):
    text = lock_text(sample({"sub/x.patch": content})).decode()
    assert parse_lock(text, Path("x")).packages["a/1"].contents()["sub/x.patch"] == content


@pytest.mark.parametrize("name", ["/etc/x", "../" * 9 + "x", "..", "", "a-1.eb/x", "x\0"])
def test_no_file_can_lie_outside_the_folder_of_its_package(name):
    with pytest.raises(InputError, match="name of a file"):
        parse_lock(lock_text(sample({name: b""})).decode(), Path("x"))


def test_no_change_of_the_text_passes_or_crashes():
    chance, whole = random.Random(17), sample({"x.bin": b"\0\1", "x.patch": b"\xe9\r\n"})
    text = lock_text(whole).decode()
    for _ in range(1500):
        at = chance.randrange(len(text))
        new = chance.choice(["", '"', "[", "}", "\\", "1e999", "null", "\\ud800", "9" * 5000, " ", text[at : at + 30]])
        with suppress(InputError):
            assert parse_lock(text[:at] + new + text[at + chance.randrange(4) :], Path("x")) == whole


def test_no_shape_crashes_even_with_a_fitting_digest(site, lock, run):
    chance, original = random.Random(17), lock.read_text()
    for _ in range(60):
        body = {key: value for key, value in json.loads(original).items() if key in ("runs", "packages")}
        holder, key = body, chance.choice(list(body))
        while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.85:
            holder = holder[key]
            key = chance.choice(list(holder)) if isinstance(holder, dict) else chance.randrange(len(holder))
        holder[key] = chance.choice([None, 1, True, "", "x/1", "\ud800", [], ["../x"], {}, {"jobs": "1"}, {"x": ["y"]}])
        digest = sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        lock.write_text(json.dumps({"kind": "stoker lock", "format": 1, **body, "sha256": digest}))
        assert run("plan", "--lock", lock)[0] in (0, 2)
