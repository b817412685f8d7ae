"""A build gets an entry only if it would have made the same install."""

import gzip
import json
import os
import shutil
import subprocess

import pytest
import zstandard
from msgspec.structs import replace

from stoker.plan.ingredients import UNKNOWN, Ingredient, Kind
from stoker.plan.model import SiteModule
from stoker.store import formats, layout
from stoker.store.cache.entry import CacheError
from stoker.store.commit.amending import amended
from stoker.store.manifest import SHORTCUTS
from tests.store.cache.caching import push_all, restore
from tests.store.fixtures import install, need, spec_of, store_at, write_files

TOKEN = "madeup0123456789"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def push(site, cache):
    done = site.stoker("cache", "push", "--cache", cache, "--json")
    assert done.returncode == 0, done.output
    return {row["module"]: f"{row['state']} {row['note']}".strip() for row in json.loads(done.stdout)["modules"]}


def states_in(site, name, *words):
    site.prefix = site.root / name
    return list(site.states(*words).values())


def edit_manifest(store, module, **fields):
    text = formats.encode(replace(store.manifest(module), **fields)).decode()
    write_files(store.install_dir(module), {layout.MANIFEST: text})


def write_log(store, module, text):
    (store.install_dir(module) / layout.BUILD_LOG).write_bytes(zstandard.compress(text.encode()))


def test_a_source_that_is_yet_to_be_downloaded_decides_for_its_package_and_those_above(site, cache):
    (upstream := site.root / "upstream").mkdir()
    site.script("low", easyblock="Binary", sources=["data"], source_urls=[f"file://{upstream}"])
    words = [site.script("top", "cp $EBROOTLOW/data .", needs=["low"], files={"a": ""}), "--cache", cache]

    def build_elsewhere(name, contents):
        (upstream / "data").write_text(contents)
        shutil.rmtree(site.sources / "l", ignore_errors=True)
        return states_in(site, name, *words), (site.installed("top") / "data").read_text()

    assert build_elsewhere("a", "one") == (["passed", "passed"], "one")
    assert "Nothing to build" in site.build(*words).stdout
    push(site, cache)
    assert build_elsewhere("b", "two") == (["passed", "passed"], "two")
    (site.sources / "top-1.0.tar.gz").unlink()
    assert build_elsewhere("c", "one") == (["cached", "cached"], "one")


def test_a_git_tag_counts_by_its_commit(site, cache):
    def tag(contents):
        write_files(site.root / "toy.git", {"data": contents})
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        for words in ("init", "add data", "commit -m change", "tag -f v1"):
            subprocess.run(
                ["git", *identity, *words.split()], cwd=site.root / "toy.git", check=True, capture_output=True
            )

    source = {"filename": "toy.tar.gz", "git_config": {"url": f"file://{site.root}", "repo_name": "toy", "tag": "v1"}}
    words = [site.script("toy", easyblock="Tarball", sources=[source]), "--cache", cache]
    tag("one")
    site.build(*words)
    push(site, cache)
    assert states_in(site, "b", *words) == ["cached"]
    tag("two")
    assert states_in(site, "b", *words) == ["passed"]
    assert (site.installed("toy") / "data").read_text() == "two"


def test_an_install_whose_key_is_silent_on_a_source_is_current_until_that_file_is_newer(site):
    (site.recipes / "data").write_text("one")
    toy, store = site.script("toy", easyblock="Binary", sources=["data"]), store_at(site.prefix)
    site.build(toy)
    ingredients = store.manifest("toy/1.0").ingredients
    del ingredients[f"{Kind.CONTENTS}data"]
    edit_manifest(store, "toy/1.0", key="older", key_version=1, ingredients=ingredients)
    assert site.states(toy) == {"toy/1.0": "installed"}
    (site.recipes / "data").write_text("two")
    assert "data has no checksum, and is newer than the install" in site.build(toy).stdout
    assert (site.installed("toy") / "data").read_text() == "two"


def test_each_value_of_a_kept_variable_has_an_entry_of_its_own(site, cache, monkeypatch):
    words = [site.script("toy", "echo ${CFLAGS:-plain} > flags"), "--cache", cache]
    monkeypatch.setenv("CFLAGS", "-ffast-math")
    site.build(*words, "--keep-env", "CFLAGS")
    push(site, cache)
    assert states_in(site, "same", *words, "--keep-env", "CFLAGS") == ["cached"]
    assert states_in(site, "default", *words) == ["passed"]
    assert (site.installed("toy") / "flags").read_text() == "plain\n"


def test_secrets_and_logins_reach_no_cache(site, cache, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    url = f"https://me:{TOKEN[::-1]}@example.org/files"
    careful = site.script("careful", "set -x; test -n $MY_TOKEN", files={"a": ""}, source_urls=[url])
    careless = [site.script("careless", "echo $MY_TOKEN > kept"), site.script("packed", "env | gzip > kept")]
    site.build(careful, *careless, "--keep-env", "MY_TOKEN")
    monkeypatch.delenv("MY_TOKEN")
    skipped = dict.fromkeys(("careless/1.0", "packed/1.0"), "skipped it holds the value of MY_TOKEN")
    assert push(site, cache) == {"careful/1.0": "pushed", **skipped}
    (archive,), (record,) = cache.rglob("*.zst"), cache.rglob("*.json")
    stored = zstandard.open(archive).read() + record.read_bytes()
    assert (b"https://example.org/files" in stored, TOKEN.encode() in stored, TOKEN[::-1].encode() in stored) == (
        True,
        False,
        False,
    )


def test_an_older_install_whose_log_holds_a_secret_is_not_pushed(store, cache, monkeypatch):
    install(store, "pkg/1")
    edit_manifest(store, "pkg/1", key_version=1)
    write_log(store, "pkg/1", f"+ test -n {TOKEN}")
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    assert [(each.state, each.note) for each in push_all(store, cache)] == [
        ("skipped", "it holds the value of MY_TOKEN")
    ]


def test_an_unknown_ingredient_matches_nothing(store, cache, tmp_path):
    spec = install(store, "pkg/1")
    push_all(store, cache)
    assert restore(replace(spec, ingredients=(Ingredient(Kind.PATCH, "fix", UNKNOWN),)), tmp_path, cache) == []
    assert "may be of another build" in restore(replace(spec, has_loose_key=True), tmp_path, cache)[0]
    edit_manifest(store, "pkg/1", ingredients={f"{Kind.PATCH}fix": UNKNOWN})
    assert push_all(store, tmp_path / "another")[0].state == "skipped"


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_an_unchecked_entry_is_only_for_the_same_shortcut_and_gives_way_to_a_checked_one(cache, tmp_path, shortcut):
    hasty, careful = store_at(tmp_path / "a", **{shortcut: True}), store_at(tmp_path / "b")
    spec = install(hasty, "pkg/1")
    edit_manifest(hasty, "pkg/1", warnings=("the tests failed",))
    push_all(hasty, cache)
    assert f"not taken without --{shortcut.replace('_', '-')}" in restore(spec, tmp_path / "c", cache)[0]
    assert restore(spec, tmp_path / "c", cache, **{shortcut: True}).manifest("pkg/1").options[shortcut]
    install(careful, "pkg/1")
    assert [push_all(store, cache)[0].state for store in (careful, hasty)] == ["pushed", "present"]
    assert restore(spec, tmp_path / "d", cache).installed("pkg/1")


def test_tests_that_passed_need_no_leave_to_fail(cache, tmp_path):
    store = store_at(tmp_path / "a", ignore_test_failure=True)
    spec = install(store, "pkg/1")
    push_all(store, cache)
    assert restore(spec, tmp_path / "b", cache).installed("pkg/1")


@pytest.mark.parametrize(
    ("fields", "command", "reason"),
    [
        ({"options": {"skip_tests": True}}, "", "its tests were skipped"),
        ({"builder": "eb"}, "--hooks=/site/hooks.py", "built with --hooks"),
        ({"builder": "eb"}, "'--include-easyblocks=/site/*.py'", "built with --include-easyblocks"),
        ({"builder": "eb"}, "--skip-sanity-check", "its sanity check was skipped"),
        ({"builder": "eb"}, "--disable-skip-sanity-check", None),
    ],
)
def test_an_older_entry_is_judged_by_its_manifest_and_its_log(store, cache, tmp_path, fields, command, reason):
    spec = install(store, "pkg/1")
    edit_manifest(store, "pkg/1", key_version=1, **fields)
    write_log(store, "pkg/1", f"$ /usr/bin/eb pkg-1.eb --installpath-modules=/m {command}\n== checking gcc --hooks \n")
    push_all(store, cache)
    if reason is None:
        assert restore(spec, tmp_path / "other", cache).installed("pkg/1")
    else:
        with pytest.raises(CacheError, match=reason):
            restore(spec, tmp_path / "other", cache)


def test_an_older_entry_is_searched_for_compressed_paths_when_it_moves(store, cache, tmp_path, monkeypatch):
    packed = gzip.compress(os.fsencode(store.install_dir("pkg/1")) * 9)
    spec = install(store, "pkg/1", fill=lambda root: write_files(root, {"config.gz": packed}))
    edit_manifest(store, "pkg/1", key_version=1)
    monkeypatch.setattr("stoker.store.cache.push.first_baked", lambda *_: None)
    push_all(store, cache)
    with pytest.raises(CacheError, match=r"config\.gz holds"):
        restore(spec, tmp_path / "other", cache)


def test_what_adds_to_an_earlier_install_is_neither_pushed_nor_restored(site, cache):
    site.build(toy := site.script("toy", "touch new", keeppreviousinstall=True))
    assert "files of an earlier build" in push(site, cache)["toy/1.0"]
    ingredients = store_at(site.prefix).manifest("toy/1.0").ingredients
    del ingredients[f"{Kind.PARAMETER}keeppreviousinstall"]
    edit_manifest(store_at(site.prefix), "toy/1.0", ingredients=ingredients)
    assert push(site, cache) == {"toy/1.0": "pushed"}
    assert states_in(site, "other", toy, "--cache", cache) == ["passed"]


def test_other_metadata_on_an_external_module_is_another_build(store, cache, tmp_path):
    fftw = need("fftw/3", external=True, site_module=SiteModule(("FFTW",), ("3",), "/opt/a"))
    spec = install(store, "pkg/1", needs=[fftw])
    push_all(store, cache)
    assert restore(spec, tmp_path / "a", cache).installed("pkg/1")
    with pytest.raises(CacheError, match="other metadata"):
        restore(replace(spec, needs=(replace(fftw, site_module=SiteModule()),)), tmp_path / "b", cache)


def test_a_build_for_any_cpu_gets_no_entry_that_may_be_tuned_to_this_one(store, cache, tmp_path):
    spec = install(store, "pkg/1")
    if store.manifest("pkg/1").machine.cpu == os.uname().machine:
        pytest.skip("this CPU is the generic one")
    push_all(store, cache)
    assert "--optarch asks for" in restore(spec, tmp_path, cache, optarch="GENERIC")[0]


def test_on_slurm_the_key_and_the_entry_are_those_of_the_nodes_cpu(site, slurm, cache):
    (site.root / "cpuinfo").write_text("flags : sse2\nFeatures : fp asimd\n")
    hide_cpu = f'mount --bind {site.root}/cpuinfo /proc/cpuinfo && exec "$@"'
    login_node = [*slurm, "unshare", "--mount", "sh", "-c", hide_cpu, "-"]
    site.script("GCCcore")
    toy = site.script("toy", body="toolchain = {'name': 'GCCcore', 'version': '1.0'}")
    words = [site.recipes / toy, "--cache", cache, "--use-host", "GCCcore"]
    site.wrapper = login_node
    site.build(*words, "--backend", "slurm")
    assert "Nothing to build" in site.build(*words, "--backend", "slurm").stdout
    site.wrapper = []
    assert "Nothing to build" in site.build(*words).stdout
    push(site, cache)
    site.wrapper = login_node
    assert states_in(site, "second", *words, "--backend", "slurm") == ["cached", "cached"]


def test_an_install_that_was_extended_under_other_variables_is_the_result_of_neither_run(store):
    install(store, "pkg/1")
    extension = replace(spec_of("x/1").recipe.package, name="x")
    spec = replace(spec_of("pkg/1", extensions=(extension,)), mode="skip")
    earlier = store.manifest("pkg/1")
    new = replace(earlier, ingredients={f"{Kind.VARIABLE}CFLAGS": "#1"}, options=earlier.options | {"skip_tests": True})
    extended = amended(new, earlier, spec, ["x"])
    assert (extended.ingredients, extended.options["skip_tests"]) == ({f"{Kind.VARIABLE}CFLAGS": UNKNOWN}, True)
    assert amended(new, earlier, replace(spec, mode="module-only"), []).key == earlier.key
