import hashlib

import pytest

from stoker.errors import InputError
from stoker.plan import cuda
from stoker.plan.cpu import describe_cpu
from stoker.plan.ingredients import Kind, value_of
from stoker.plan.model import Installed, Support
from tests.plan.test_host import program

SHA = "ab" * 32
BASE = {"easyblock": "ConfigureMake", "sources": ["app-1.tgz"], "checksums": [SHA], "configopts": "--with-app"}


def chain(shelf):
    shelf.add("base")
    shelf.add("lib", needs=["base"])
    return shelf.add("app", needs=["lib"])


def changes(shelf, name, **choices):
    return list(shelf.plan(name, **choices).steps[-1].changes)


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("# a comment", {}),
        ("", {"description": "other", "homepage": "other", "source_urls": ["https://example.org"], "maxparallel": 1}),
        ("local_flag = '--with-'\nconfigopts = local_flag + name", {}),
        ("", {"configopts": "--with-%(name)s", "sources": ["%(name)s-%(version)s.tgz"]}),
        ("", {"checksums": [{"app-1.tgz": SHA}]}),
    ],
)
def test_the_key_ignores_what_does_not_change_the_result(shelf, body, values):
    before = shelf.plan(shelf.add("app", **BASE)).steps[0].key
    moved = shelf.add("app", body, folder=shelf.root / "moved", file="x.eb", **BASE | values)
    assert shelf.plan(moved, prefix=shelf.root / "other", jobs=7).steps[0].key == before


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ({"configopts": "--x"}, 'parameter configopts changed from "--with-app" to "--x"'),
        ({"configopts": "--x" * 50}, "parameter configopts changed"),
        ({"buildopts": "V=1"}, 'parameter buildopts was added: "V=1"'),
        ({"checksums": ["cd" * 32]}, "source app-1.tgz changed"),
        ({"easyblock": "CMakeMake"}, "easyblock changed from ConfigureMake to CMakeMake"),
        ({"needs": ["lib"]}, "dependency lib/1 was added"),
    ],
)
def test_a_named_recipe_that_changed_is_rebuilt_once_and_says_why(shelf, values, told):
    shelf.build(shelf.add("lib"), shelf.add("app", **BASE))
    app = shelf.add("app", **BASE | values)
    assert (shelf.states(app)["app/1"], changes(shelf, app)) == ("stale", [told])
    assert shelf.build(app) == ["app/1"]
    assert shelf.build(app) == []


def test_changes_name_versions_of_dependencies_and_extensions(shelf):
    def write(version, *order):
        shelf.add("lib", version=version)
        extensions = [(name, version if name == "a" else "1") for name in order]
        return shelf.add("app", easyblock="PythonBundle", needs=[("lib", version)], exts_list=extensions)

    shelf.build(write("1", "a", "b"))
    assert changes(shelf, write("2", "a", "b")) == ["extension a changed from 1 to 2", "dependency lib/1 became lib/2"]
    assert changes(shelf, write("1", "b", "a")) == ["the order of its sources, patches or extensions changed"]
    assert changes(shelf, write("1", "a")) == ["extension b was removed"]


def test_the_contents_of_a_patch_count(shelf):
    patch = shelf.folder / "fix.patch"
    patch.write_text("one")
    app = shelf.add("app", patches=["fix.patch"])
    shelf.build(app)
    patch.write_text("two")
    assert changes(shelf, app) == ["patch fix.patch changed"]


@pytest.mark.parametrize("checksums", [[], [hashlib.sha256(b"one").hexdigest()]])
def test_a_patch_that_arrives_with_the_build_makes_nothing_stale(shelf, checksums):
    app = shelf.add("app", patches=["fix.patch"], checksums=checksums)
    shelf.build(app)
    (shelf.folder / "fix.patch").write_text("one")
    assert shelf.build(app) == []


def test_options_count_where_they_change_the_output(shelf):
    shelf.add("GCCcore")
    app = shelf.add("app", toolchain="GCCcore/1")
    shelf.build(app)
    assert shelf.build(app, optarch="Intel:xHost", skip_tests=True, cuda_compute_capabilities=("8.0",)) == []
    assert changes(shelf, app, rpath=False) == ["--rpath changed from on to off"]
    assert shelf.states(app, optarch="GENERIC") == {"GCCcore/1": "installed", "app/1-GCCcore-1": "stale"}


def test_another_cpu_counts_only_for_native_code(shelf, monkeypatch):
    shelf.add("GCCcore")
    app = shelf.add("app", toolchain="GCCcore/1")
    before = [shelf.plan(app, optarch=optarch).steps[-1].key for optarch in ("", "GENERIC")]
    monkeypatch.setattr("stoker.plan.circumstances.cpu_target", lambda: "another")
    after = [shelf.plan(app, optarch=optarch).steps[-1].key for optarch in ("", "GENERIC")]
    assert (before[0] == after[0], before[1] == after[1]) == (False, True)


def test_a_cpu_is_known_by_its_instructions_alone():
    cpu = describe_cpu("x86_64", "model name\t: A\nflags\t\t: fpu sse2 avx avx2\n")
    assert cpu.startswith("x86_64 avx2 ")
    assert cpu == describe_cpu("x86_64", "model name\t: B\nflags\t\t: avx2 md_clear sse2 avx ibrs\n")
    assert cpu != describe_cpu("x86_64", "flags\t\t: fpu sse2 avx avx2 fma\n")


def test_a_raised_revision_counts_but_not_who_built_it(shelf):
    app = shelf.add("app")
    shelf.build(app)
    shelf.support = Support("eb")
    assert shelf.build(app) == []
    shelf.support = Support("native", revision="Bundle:2")
    assert shelf.build(app) == ["app/1"]


def test_a_stale_dependency_stays_until_refresh(shelf):
    app = chain(shelf)
    shelf.build(app)
    shelf.add("base", modextravars={"A": "1"})
    assert shelf.states(app) == {"base/1": "stale", "lib/1": "installed", "app/1": "installed"}
    assert "base/1 is stale (parameter modextravars was added" in shelf.plan(app).warnings[0]
    assert shelf.build(app) == []
    assert shelf.build(app, refresh=True) == ["base/1", "lib/1", "app/1"]
    assert shelf.build(app, refresh=True) == []


def test_a_build_records_what_it_was_really_built_against(shelf):
    app = chain(shelf)
    shelf.build("lib-1.eb")
    old_key = shelf.installs["lib/1"].key
    shelf.add("lib", needs=["base", "new"])
    shelf.add("new")
    assert shelf.build(app) == ["app/1"]
    assert value_of(shelf.installs["app/1"].ingredients, Kind.DEPENDENCY, "lib/1") == old_key
    assert shelf.build("lib-1.eb") == ["new/1", "lib/1"]
    assert changes(shelf, app) == ["dependency lib/1 changed"]


def test_rebuild_concerns_the_named_recipes_and_makes_nothing_stale(shelf):
    app = chain(shelf)
    shelf.build(app)
    assert shelf.build("lib-1.eb", rebuild=True) == ["lib/1"]
    assert shelf.build(app) == []


def test_installs_of_eb_are_never_stale(shelf):
    app = chain(shelf)
    shelf.installs |= {"base/1": Installed(), "lib/1": Installed()}
    assert shelf.build(app, "lib-1.eb", refresh=True) == ["app/1"]
    assert shelf.build("lib-1.eb", rebuild=True) == ["lib/1"]


def test_a_damaged_manifest_is_stale(shelf):
    shelf.installs["app/1"] = Installed(key="")
    assert changes(shelf, shelf.add("app")) == ["its manifest is damaged"]


def test_a_removed_build_tool_returns_only_when_it_is_needed(shelf):
    shelf.add("tool")
    shelf.add("lib")
    app = shelf.add("app", tools=["tool"], needs=["lib"])
    shelf.build(app)
    del shelf.installs["tool/1"], shelf.installs["lib/1"]
    assert shelf.states(app) == {"lib/1": "build", "app/1": "installed"}
    assert shelf.build(app, refresh=True) == ["lib/1"]
    assert shelf.build(app, rebuild=True) == ["tool/1", "app/1"]


def test_gpus_are_detected_for_a_first_build_and_then_kept(shelf, monkeypatch):
    shelf.add("CUDA")
    app = shelf.add("app", needs=["CUDA"])
    monkeypatch.setenv("PATH", str(program(shelf.root, "nvidia-smi", "echo 10.0; echo 9.0; echo 9.0").parent))
    cuda.detect_capabilities.cache_clear()
    assert [spec.cuda_capabilities for spec in shelf.plan(app).steps] == [(), ("9.0", "10.0")]
    shelf.build(app)
    monkeypatch.setenv("PATH", "")
    cuda.detect_capabilities.cache_clear()
    assert shelf.build(app) == []
    assert changes(shelf, app, cuda_compute_capabilities=("8.0",)) == [
        "--cuda-compute-capabilities changed from 9.0,10.0 to 8.0"
    ]
    with pytest.raises(InputError, match="'sm_80' is no compute capability"):
        shelf.plan(app, cuda_compute_capabilities=("sm_80",))
