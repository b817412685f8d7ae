"""What must change a build key, and what must not."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st
from msgspec.structs import replace

from stoker.plan import changes
from stoker.plan.ingredients import UNKNOWN, Ingredient, Kind, from_stored, is_certain, key_of, to_stored
from stoker.plan.model import Support
from stoker.plan.settling import files_in_doubt, settled
from stoker.settings import Settings, settings_under
from tests.plan.shelf import Shelf

SHA = "ab" * 32
WORDS = st.text("abc -=%'\"\\é", max_size=70)
SHAPING = {
    "configopts": WORDS,
    "buildopts": WORDS,
    "postinstallcmds": st.lists(WORDS, max_size=2),
    "modextravars": st.dictionaries(st.sampled_from("AB"), WORDS),
    "checksums": st.sampled_from([[SHA], ["cd" * 32], []]),
    "exts_list": st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("12")), min_size=1, max_size=3),
}
FOR_PEOPLE = {
    "description": WORDS,
    "homepage": WORDS,
    "usage": WORDS,
    "maxparallel": st.integers(1, 99),
    "source_urls": st.sampled_from([["https://example.org/a"], ["https://example.org/b"]]),
    "osdependencies": st.sampled_from([["a"], ["b"]]),
}
BASE = {"easyblock": "ConfigureMake", "sources": ["app-1.tgz"], "exts_defaultclass": "ConfigureMake"}

# Each setting, by how it is kept from making a cache hit wrong.
IN_THE_KEY = {
    "optarch": "GENERIC",
    "rpath": False,
    "cuda_compute_capabilities": ("8.0",),
    "filter_deps": ("CUDA",),
    "filter_env_vars": ("CPATH",),
    "keep_env": ("FLAVOUR",),
    "sysroot": Path("/compat"),
    "module_search_path_headers": "include_paths",
    "prefer_python_search_path": "EBPYTHONPREFIXES",
    "lib_lib64_symlink": False,
    "lib64_lib_symlink": False,
    "search_path_cpp_headers": "cpath",
    "search_path_linker": "library_path",
    "default_opt_level": "opt",
    "keep_debug_symbols": True,
    "rpath_override_dirs": (Path("/first"),),
    "rpath_filter": ("/opt.*",),
    "minimal_build_env": ("CC:cc",),
    "env_for_shebang": "/bin/env",
    "eb_options": ("--disable-lib64-fallback-sanity-check",),
    "ignore_easybuild": ("sysroot",),
}
IN_THE_KEY_BY_WHAT_THEY_NAME = """
    from_pr from_commit include_easyblocks_from_pr include_easyblocks_from_commit pr_target_account pr_target_repo
    github_api
    minimal_toolchains add_system_to_minimal_toolchains use_existing_modules include_toolchains amdgcn_capabilities
    use_host upstream hooks hooks_for include_easyblocks try_toolchain try_software_version try_amend map_toolchains
    try_update_deps
    recipes sources mirrors fallback_mirrors skip module_only"""
CHECKED_OR_DONE_AT_A_RESTORE = """
    banned_linked_shared_libs required_linked_shared_libs subdir_user_modules envvars_user_modules
    enforce_checksums sticky_bit strict_rpath_sanity_check filter_rpath_sanity_libs fail_on_mod_files_gcccore
    prefix software_dir modules_dir hide_deps hidden external_modules_metadata skip_tests ignore_test_failure
    skip_sanity_check link_audit test_policy module_syntax set_default_module umask group set_gid_bit
    group_writable_installdir read_only_installdir accept_eula_for module_naming_scheme suffix_modules_path
    moduleclasses modules_header modules_footer module_depends_on recursive_module_unload module_extensions
    include_module_naming_schemes"""
WITHOUT_EFFECT = {
    "build_dir": Path("/b"), "log_dir": Path("/l"), "index_dir": Path("/i"), "tmpdir": Path("/t"),
    "use_ccache": True, "ccache_dir": Path("/c"), "recipe_archive": Path("/r"), "offline": True,
    "download_timeout": 5.0, "rebuild": True, "refresh": True, "resume": True,
    "dependencies": False, "ignore_osdeps": True, "sanity_check_only": True, "keep_going": False, "jobs": 9,
    "memory": 1 << 30, "backend": "slurm", "detach": True, "job_cores": 2, "job_time": "1", "slurm_options": "-p a",
    "junit": Path("/j"), "html": Path("/h"), "caches": ("/c",), "trusted_keys": ("k",), "signing_key": Path("/s"),
    "test_reruns": 0, "history": Path("/d"), "rules": (Path("/u"),), "namespaces": False, "isolate_network": False,
    "allow_network": ("app",), "allow_write": (Path("/w"),), "keep_build_dir": True, "update_modules_tool_cache": True,
    "replace_installs": False, "easybuild_said": (("debug", "True"),), "job_max_jobs": 1,
    "http_header_fields_urlpat": ("a::B: c",), "consider_archived_easyconfigs": True,
}  # fmt: skip


def key(shelf, recipe, **choices):
    return shelf.plan(recipe, **choices).steps[-1].key


def told(shelf, recipe, **choices):
    return list(shelf.plan(recipe, **choices).steps[-1].changes)


@pytest.fixture(scope="module")
def lasting_shelf(tmp_path_factory):
    return Shelf(tmp_path_factory.mktemp("shelf"))


@limits(max_examples=40)
@given(
    shaping=st.fixed_dictionaries({}, optional=SHAPING),
    others=st.fixed_dictionaries({}, optional=FOR_PEOPLE),
    choices=st.fixed_dictionaries({}, optional={name: st.just(value) for name, value in WITHOUT_EFFECT.items()}),
    shuffler=st.randoms(),
)
def test_texts_places_and_the_order_of_lines_change_no_key(lasting_shelf, shaping, others, choices, shuffler):
    shelf, lines = lasting_shelf, list((BASE | shaping | others).items())
    shuffler.shuffle(lines)
    before = key(shelf, shelf.add("app", **BASE | shaping))
    moved = shelf.add("app", "# a comment", folder=shelf.root / "moved", file="x.eb", **dict(lines))
    assert key(shelf, moved, prefix=shelf.root / "elsewhere", **choices) == before


@limits(max_examples=40)
@given(one=st.fixed_dictionaries(SHAPING), other=st.fixed_dictionaries(SHAPING), name=st.sampled_from(list(SHAPING)))
def test_any_change_to_a_build_changes_its_key_and_those_above_and_is_told(lasting_shelf, one, other, name):
    shelf, top = lasting_shelf, lasting_shelf.add("top", needs=["app"])
    shelf.installs.clear()
    shelf.add("app", **BASE | one)
    before = shelf.plan(top).steps
    shelf.build(top)
    shelf.add("app", **BASE | one | {name: other[name]})
    after = shelf.plan(top, refresh=True).steps
    has_changed = one[name] != other[name]
    assert [(old.key != new.key, bool(new.changes)) for old, new in zip(before, after, strict=True)] == [
        (has_changed, has_changed)
    ] * 2


NAMED = [kind for kind in Kind if kind.endswith((" ", "--"))]
INGREDIENTS = st.lists(
    st.builds(Ingredient, st.sampled_from(NAMED), st.text(min_size=1), st.text())
    | st.builds(Ingredient, st.sampled_from([kind for kind in Kind if kind not in NAMED]), st.just(""), st.text()),
    unique_by=lambda each: each.subject,
)


@limits(max_examples=30)
@given(INGREDIENTS)
def test_ingredients_come_back_from_a_manifest_and_their_order_changes_no_key(ingredients):
    assert from_stored(to_stored(ingredients)) == tuple(ingredients)
    assert key_of(reversed(ingredients)) == key_of(ingredients)


@given(st.dictionaries(st.text(), st.text()))
def test_what_a_later_stoker_stored_is_kept_as_it_is(stored):
    assert to_stored(from_stored(stored)) == stored


def test_rewording_a_message_changes_no_key(shelf, monkeypatch):
    app = shelf.add("app", **BASE, configopts="a")
    shelf.build(app)
    monkeypatch.setitem(changes._WORDS, Kind.PARAMETER, "the value of {}")
    assert shelf.build(app) == []
    assert told(shelf, shelf.add("app", **BASE, configopts="b")) == ['the value of configopts changed from "a" to "b"']


def test_each_kind_is_stored_as_release_0_1_0_did(shelf):
    (shelf.folder / "fix.patch").write_text("one")
    shelf.add("GCCcore")
    values = BASE | {"patches": ["fix.patch"], "checksums": [SHA], "configopts": "--with-%(name)s"}
    parts = {"exts_list": [("x", "1", {"checksums": [SHA], "buildopts": "%(name)s"})]}
    app = shelf.add("app", toolchain="GCCcore/1", **values, **parts)
    spec = shelf.plan(app, optarch="GCC:GENERIC;Intel:xHost", filter_env_vars=("B", "A")).steps[-1]
    assert to_stored(each for each in spec.ingredients if each.kind is not Kind.TOOLCHAIN) == {
        "module": "app/1-GCCcore-1",
        "easyblock": "ConfigureMake",
        "parameter exts_defaultclass": '"ConfigureMake"',
        "parameter configopts": '"--with-app"',
        "source app-1.tgz": "#6198fd5d06f8cbdefefe0f34",
        "extension x": "1 #e88c7e31b5767ed7a49400ec",
        "patch fix.patch": "#032fa904492b423e010621f8",
        "order": "a4d2dcd7abd97bf2de4e0763",
        "--rpath": "on",
        "CPU": os.uname().machine,
        "--filter-env-vars": "A,B",
        "--optarch": "GENERIC",
        "builder": "first revision",
    }


def test_every_setting_is_accounted_for():
    """A new setting belongs in one of the tables above. If it changes what is built, the key must hold it."""
    named = f"{IN_THE_KEY_BY_WHAT_THEY_NAME} {CHECKED_OR_DONE_AT_A_RESTORE}".split()
    assert sorted([*IN_THE_KEY, *named, *WITHOUT_EFFECT]) == sorted(Settings.__struct_fields__)


@pytest.mark.parametrize("name", IN_THE_KEY)
def test_a_setting_that_shapes_the_result_changes_the_key(shelf, monkeypatch, name):
    monkeypatch.setenv("FLAVOUR", "plain")
    shelf.support = Support("eb")
    shelf.add("GCCcore")
    shelf.add("CUDA", toolchain="GCCcore/1")
    app = shelf.add("app", toolchain="GCCcore/1", needs=["CUDA"])
    assert key(shelf, app, **{name: IN_THE_KEY[name]}) != key(shelf, app)


@pytest.mark.parametrize(
    "values",
    [
        {"sources": ["data"]},
        {"sources": ["data"], "checksums": [("size", 3)]},
        {"exts_defaultclass": "Binary", "exts_list": [("x", "1", {"source_tmpl": "data"})]},
        {"components": [("x", "1", {"easyblock": "Binary", "sources": ["data"]})]},
    ],
)
def test_a_source_that_no_checksum_pins_counts_by_its_contents(shelf, values):
    (shelf.folder / "data").write_text("one")
    app = shelf.add("app", **values)
    shelf.build(app)
    (shelf.folder / "data").write_text("two")
    assert told(shelf, app) == ["the contents of data changed"]
    (shelf.folder / "data").unlink()
    assert shelf.build(app) == []


def test_a_key_is_uncertain_until_its_files_are_there_and_then_settles_as_if_they_had_been(shelf):
    app, settings = shelf.add("app", sources=["data"], patches=["fix.patch"]), settings_under(shelf.root)
    (forecast,) = shelf.plan(app).steps
    assert not is_certain(forecast.ingredients)
    assert [file.filename for file in files_in_doubt(forecast)] == ["data", "fix.patch"]
    for name in ("data", "fix.patch"):
        (shelf.folder / name).write_text(name)
    final = settled(forecast, settings, shelf.identify, {}.get)
    assert (is_certain(final.ingredients), files_in_doubt(final), final.key) == (True, [], key(shelf, app))


def test_a_key_is_loose_above_an_older_install_of_a_source_without_a_checksum(shelf):
    shelf.add("base", sources=["data"])
    shelf.build(shelf.add("lib", needs=["base"]))
    app = shelf.add("app", needs=["lib"])
    assert not shelf.plan(app).steps[-1].has_loose_key
    shelf.installs["base/1"] = replace(shelf.installs["base/1"], has_full_key=False)
    assert shelf.plan(app).steps[-1].has_loose_key
    assert not shelf.plan(app, "base-1.eb", rebuild=True).steps[-1].has_loose_key


def test_one_unknown_file_of_two_with_one_name_leaves_the_key_uncertain(shelf):
    extensions = [(name, "1", {"source_tmpl": "v1.tgz"}) for name in "xy"]
    answers = iter(["sha256:" + SHA, None])
    shelf.identify = lambda source: next(answers)
    (spec,) = shelf.plan(shelf.add("app", exts_defaultclass="Binary", exts_list=extensions)).steps
    assert Ingredient(Kind.CONTENTS, "v1.tgz", UNKNOWN) in spec.ingredients


def test_a_kept_variable_makes_stale_only_what_it_is_asked_for(shelf, monkeypatch):
    shelf.add("lib")
    app = shelf.add("app", needs=["lib"])
    shelf.build(app)
    monkeypatch.setenv("CFLAGS", "-O1")
    assert shelf.states(app, keep_env=("C*S",)) == {"lib/1": "installed", "app/1": "stale"}
    assert shelf.build(app, keep_env=("CFLAGS",)) == ["app/1"]
    assert shelf.build(app) == []
    monkeypatch.setenv("CFLAGS", "-O2")
    assert told(shelf, app, keep_env=("CFLAGS",)) == ["the kept variable CFLAGS changed"]


def test_a_renewed_secret_changes_the_key_but_rebuilds_nothing_and_no_value_is_stored(shelf, monkeypatch):
    app, keep = shelf.add("app"), {"keep_env": ("MY_*", "https_proxy")}
    monkeypatch.setenv("MY_FLAG", os.fsdecode(b"plain\xff"))
    keys = []
    for token in ("first-value", "second-value"):
        monkeypatch.setenv("MY_TOKEN", token)
        (spec,) = shelf.plan(app, rebuild=True, **keep).steps
        assert not any(text in repr(spec) for text in (token, "plain"))
        keys.append(spec.key)
        monkeypatch.setenv("https_proxy", f"http://{token}.invalid")
        assert key(shelf, app, rebuild=True, **keep) == spec.key
        assert shelf.build(app, **keep) == (["app/1"] if len(keys) == 1 else [])
    assert keys[0] != keys[1]


@pytest.mark.parametrize("template", ["{{1: '{}'}}", "{{('a', None): ['{}']}}"])
def test_a_value_that_json_cant_hold_counts_too(shelf, template):
    keys = {key(shelf, shelf.add("app", f"own = {template.format(word)}", easyblock="EB_own")) for word in "aab"}
    assert len(keys) == 2


def test_a_login_in_a_parameter_is_not_quoted(shelf):
    (spec,) = shelf.plan(shelf.add("app", **BASE, configopts="--from=https://me:letmein@example.org")).steps
    assert "letmein" not in repr(spec.ingredients)


def test_the_key_holds_the_cpu_that_builds_and_the_submitting_machine_finds_nothing_stale(shelf, monkeypatch):
    shelf.add("GCCcore")
    app = shelf.add("app", toolchain="GCCcore/1")
    forecast = shelf.plan(app).steps[-1]
    with monkeypatch.context() as node:
        node.setattr("stoker.plan.circumstances.cpu_target", lambda: "the node's")
        final = settled(forecast, settings_under(shelf.root), shelf.identify, {}.get)
        assert forecast.key != final.key == key(shelf, app)
        shelf.build(app)
    assert told(shelf, app)[0].startswith("CPU changed from the node's to ")
    shelf.builds_locally = False
    assert shelf.build(app) == []
