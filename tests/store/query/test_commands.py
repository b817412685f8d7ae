import json
import shutil
import subprocess

import pytest

from stoker.plan.model import HostProgram
from stoker.recipe.model import Checksum, Part, Patch, Source
from stoker.store import layout
from stoker.store.commit.transaction import Transaction
from stoker.store.query import reliances
from tests.helpers import Site
from tests.store.fixtures import call, compile_c, install, install_as_easybuild, need, store_at, tree, write_files


@pytest.fixture
def run(store, capsys):
    """app loads lib, which loads base and was built with make. EasyBuild made old, which loads lib too."""
    install(store, "base/1", requested=False)
    install(store, "make/4", requested=False, host=HostProgram("/bin/sh", "4.3"))
    install(store, "lib/2", needs=["base/1", need("make/4", build_only=True)], requested=False)
    install(store, "app/3", needs=["lib/2"])
    install_as_easybuild(store, "old/0", loads=["lib/2"])
    return lambda *words: call(capsys, *words, "--prefix", store.settings.prefix)


def as_json(result):
    return json.loads(result[1])


def test_list(run, store):
    shutil.rmtree(store.install_dir("app/3"))
    (store.install_dir("base/1") / layout.MANIFEST).write_text("{")
    Transaction(store, "lib/2", staged=False).begin()
    assert [(row["module"], row["state"]) for row in as_json(run("list", "--json"))["modules"]] == [
        ("app/3", "no install"),
        ("base/1", "damaged"),
        ("lib/2", "changing"),
        ("make/4", "installed"),
        ("old/0", "installed"),
    ]
    _, make, old = run("list", "MAK", "old")[1].splitlines()
    assert make.split()[:2] == ["make/4", "stoker"] and make.endswith("the host's /bin/sh")
    assert old.split() == ["old/0", "eb"]


def test_why(run):
    status, text, _ = run("why", "base")
    assert status == 0
    assert "it came as a dependency" in text
    assert text.endswith("needed by\n  lib/2 loads it\n    app/3 loads it\n    old/0 loads it\n")
    [lib] = as_json(run("why", "lib-2.eb", "--json"))["modules"]
    assert lib["needs"] == [{"module": "base/1", "how": "loads"}, {"module": "make/4", "how": "built with"}]


@pytest.mark.parametrize("command", ["why", "verify", "remove", "sbom"])
def test_an_unknown_module_is_bad_input(run, store, command):
    expected = f"stoker: error: bsae/1 is not installed in {store.settings.prefix}\n  hint: did you mean 'base/1'?\n"
    assert run(command, "bsae/1") == (2, "", expected)


@pytest.mark.parametrize("command", ["list", "verify", "prune", "sbom"])
def test_a_mistyped_prefix_is_not_an_empty_one(capsys, tmp_path, command):
    status, _, errors = call(capsys, command, "--prefix", tmp_path / "typo")
    assert (status, "this prefix does not exist" in errors) == (2, True)


def test_verify(run, store):
    write_files(store.install_dir("base/1"), {"licence\x1b[2J": ""})
    assert run("verify")[:2] == (0, "base/1\n  added: licence\\x1b[2J\n4 intact, 0 not, 1 with files unchecked\n")
    write_files(store.install_dir("lib/2"), {"edition": "ONE"})
    (store.install_dir("lib/2") / "bin/tool").unlink()
    store.module_file("lib/2").write_text(store.module_file("lib/2").read_text() + "\n")
    run("remove", "base/1", "--force")
    status, text, _ = run("verify", "lib")
    assert status == 1
    assert text.splitlines()[1:-1] == [
        "  it needs base/1, which is not installed",
        f"  its module file {store.module_file('lib/2')} was changed",
        "  missing: bin/tool",
        "  changed: edition (same size, other content)",
    ]


@pytest.mark.parametrize("lost", [layout.MANIFEST, layout.FILE_LIST, "module file"])
def test_verify_notices_lost_records(run, store, lost):
    (store.module_file("app/3") if lost == "module file" else store.install_dir("app/3") / lost).unlink()
    status, text, _ = run("verify")
    assert (status, text.splitlines()[0]) == (1, "app/3")


def test_verify_audits_the_links_of_easybuilds_installs(run, store, tmp_path):
    gone = compile_c(tmp_path / "libgone.so.1", "int gone;")
    compile_c(store.install_dir("old/0") / "bin/old", "int main(void) { return 0; }", gone)
    status, text, _ = run("verify", "old", "--links")
    assert (status, text.splitlines()[1]) == (1, "  libgone.so.1 is needed but not found (in bin/old)")


def test_remove_refuses_while_something_depends_on_it(run, store):
    before = tree(store.settings.prefix)
    status, _, errors = run("remove", "lib/2", "make/4")
    assert (status, errors.splitlines()[1:3]) == (1, ["  app/3 loads lib/2", "  old/0 loads lib/2"])
    assert "old/0 loads lib/2 (not made by stoker" in run("remove", "base/1", "--dependents")[2]
    assert run("remove", "app")[::2] == (
        2,
        "stoker: error: say which version of app to remove\n  hint: installed: app/3\n",
    )
    assert run("remove", "app/3", "--dry-run")[1] == "would remove app/3\n"
    assert tree(store.settings.prefix) == before


def test_remove_takes_dependents_first_and_leaves_nothing(run, store):
    assert run("remove", "make/4")[:2] == (0, "removed make/4\n")
    removed = as_json(run("remove", "base/1", "old/0", "--dependents", "--json"))["removed"]
    assert removed == ["app/3", "old/0", "lib/2", "base/1"]
    assert tree(store.settings.prefix) == []


def test_a_build_dependency_stays_while_a_file_uses_it(run, store):
    script = {"bin/run": f"#!{store.install_dir('make/4')}/bin/tool -f\n"}
    install(store, "user/1", needs=[need("make/4", build_only=True)], fill=lambda root: write_files(root, script))
    assert "user/1 was built with make/4, and its bin/run still uses it" in run("remove", "make/4")[2]


def test_an_alias_and_a_module_that_cant_be_read_are_dependents(run, store):
    install(store, "app/latest", fields={"alias_of": "app/3"})
    write_files(store.place("site/1").module_folder, {"1.lua": 'for i = 1, f( do load("app/3") end'})
    assert run("remove", "app/3")[2].splitlines()[1:3] == ["  app/latest is an alias of app/3", "  site/1 loads app/3"]


def test_remove_takes_halves_of_installs(run, store):
    shutil.rmtree(store.install_dir("old/0"))
    store.module_file("app/3").unlink()
    assert run("remove", "old/0", "app/3")[0] == 0
    assert not [path for path in tree(store.settings.prefix) if "app" in path or "old" in path]


def test_prune(run, store):
    install(store, "app/3", "second", staged=False)
    Transaction(store, "base/1", staged=False).begin()
    assert run("prune", "--dry-run", "--older-than", "0")[1].startswith(
        f"would delete {store.settings.software_dir}/app/.3.stoker-old-"
    )
    assert run("prune")[1].startswith("recovered base/1\nkept ")
    assert [tree["module"] for tree in as_json(run("prune", "--json", "--older-than", "0"))["deleted"]] == ["app/3"]
    assert run("verify")[0] == 0


@pytest.mark.parametrize("way", ["cwd", "env"])
def test_prune_spares_a_tree_in_use_whatever_its_age(run, store, way):
    install(store, "app/3", "second", staged=False)
    [old] = store.settings.software_dir.glob("app/.3.*")
    use = {"cwd": old / "bin", "env": {"PATH": f"/usr/bin:{old}/bin:/bin"}}[way]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **{way: use}) as job:
        job.stdin.write(b"running\n")
        job.stdout.readline()
        assert run("prune", "--older-than", "0")[1].endswith(f"it is in use by process {job.pid}\n")
    assert run("prune", "--older-than", "0")[1].startswith(f"deleted {old}")


def test_verify_and_list_know_the_upstream(run, store, capsys, tmp_path):
    install(store_at(tmp_path), "top/1", needs=["app/3"])
    status, text, _ = call(capsys, "verify", "--links", "--prefix", tmp_path, "--upstream", store.tree.root)
    assert (status, text) == (0, "1 intact, 0 not\n")
    assert "broken: it needs app/3, which is not installed" in call(capsys, "list", "--prefix", tmp_path)[1]


def test_the_upstream_of_a_build_is_remembered_with_all_that_it_loads(tmp_path, capsys):
    site, own = Site(tmp_path), tmp_path / "own"
    site.script("base", "touch part")
    site.build(site.script("lib", needs=["base"]))
    part = site.installed("base") / "part"
    app = site.script("app", f"ln -s {part} part", needs=["lib"])
    site.build(app, "--prefix", own, "--upstream", site.module_file("lib").parent.parent)
    assert call(capsys, "verify", "--links", "--prefix", own)[:2] == (0, "1 intact, 0 not\n")
    site.build(site.script("base"))
    assert f"broken: its part needs {part}, which is gone" in call(capsys, "list", "--prefix", own)[1]


def test_a_stand_in_whose_program_is_gone_is_broken(run, store, tmp_path):
    install(store, "tool/1", host=HostProgram(f"{tmp_path}/tool", "1"))
    assert run("verify", "tool")[:2] == (
        1,
        f"tool/1\n  it stands for the host's {tmp_path}/tool, which is gone\n0 intact, 1 not\n",
    )


def test_removing_many_reads_each_module_file_once(run, store, monkeypatch):
    scanned, scan = [], reliances.plain_loads
    monkeypatch.setattr(reliances, "plain_loads", lambda *file: scanned.append(file) or scan(*file))
    assert run("remove", "base/1", "old/0", "make/4", "--dependents")[0] == 0
    assert len(scanned) == len(set(scanned)) == 5


@pytest.mark.thorough
def test_the_sbom_meets_the_cyclonedx_schema(run, store):
    source = Source("a b.tgz", "x", ("https://me:secret@example.org/é",), checksums=((Checksum("sha256", "ab" * 32),),))
    extension = Part(name="Typing_Ext", version="4+1", easyblock="PythonPackage", parameters={}, templates={})
    options = {
        "sources": (source,),
        "patches": (Patch(Source("fix.patch", "x")),),
        "extensions": (extension, extension),
    }
    install(store, "top/1", needs=["app/3", "old/0", "make/4"], fields={"homepage": "https://example.org"}, **options)
    install(store, "unrelated/1")
    text = run("sbom", "top")[1]
    components = {component["bom-ref"]: component for component in json.loads(text)["components"]}
    assert sorted(components) == ["app/3", "base/1", "lib/2", "make/4", "old/0", "top/1"]
    assert components["make/4"]["version"] == "4.3"
    assert [part["purl"] for part in components["top/1"]["components"]] == ["pkg:pypi/typing-ext@4%2B1"]
    assert {"ref": "lib/2", "dependsOn": ["base/1"]} in json.loads(text)["dependencies"]
    assert "secret" not in text
    validation = pytest.importorskip("cyclonedx.validation.json")
    validator = validation.JsonStrictValidator(pytest.importorskip("cyclonedx.schema").SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace('"library"', '"thing"')) is not None
