"""`stoker port`, on a small collection of two generations."""

import hashlib
import json

import pytest

from stoker.cli.main import main
from stoker.recipe.reading.reader import read_recipe
from tests.authoring.pydeps.test_pydeps import LocalIndex, tarball

OLD, NEW = "12.3.0", "13.3.0"


class Collection:
    def __init__(self, root, capsys):
        self.root, self.folder, self.output, self.capsys = root, root / "recipes", root / "out", capsys
        self.folder.mkdir()
        for label, gcc in (("2023a", OLD), ("2024a", NEW)):
            self.add("GCCcore", gcc)
            self.add("GCC", gcc, needs=[("GCCcore", gcc)], easyblock="Bundle")
            self.add("gompi", label, needs=[("GCC", gcc)], easyblock="Toolchain")
            self.add("foss", label, needs=[("GCC", gcc)], easyblock="Toolchain")

    def add(self, name, version, toolchain=None, needs=(), more="", easyblock="Tarball", folder=None):
        """`toolchain` is GCCcore's version, or a name and a version."""
        pair = ("GCCcore", toolchain) if isinstance(toolchain, str) else toolchain
        text = f"easyblock = {easyblock!r}\nname = {name!r}\nversion = {version!r}\nhomepage = 'h'\ndescription = 'd'\n"
        text += f"toolchain = {dict(zip(('name', 'version'), pair, strict=True)) if pair else 'SYSTEM'}\n"
        text += f"dependencies = {list(needs)}\n" * bool(needs) + more
        file = (folder or self.folder) / "new.eb"
        file.write_text(text)
        return file.rename(file.with_name(read_recipe(file).module.replace("/", "-") + ".eb"))

    def port(self, *words, status=0):
        places = ["--recipes", self.folder, "--output", self.output, "--prefix", self.root / "prefix"]
        assert main(["port", *map(str, (*words, *places, "--sources", self.root, "--json"))]) == status
        out, self.errors = self.capsys.readouterr()
        return json.loads(out)["written"] if out else None

    def needs_after(self, recipe):
        new = read_recipe(self.port(recipe, "--to", "2024a")[-1]["file"])
        return [each.name + "/" + each.version + each.versionsuffix for each in new.dependencies]


@pytest.fixture
def shelf(tmp_path, capsys):
    return Collection(tmp_path, capsys)


@pytest.mark.parametrize("to", ["2024a", "foss,2024a", "foss/2024a", "GCC-13.3.0"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_versions_change(shelf, to, newline):
    shelf.add("zlib", "1.3", NEW)
    shelf.add("CUDA", "12.6")
    shelf.add("NCCL", "2.22", NEW, [("CUDA", "12.6", "", True)], "versionsuffix = '-CUDA-12.6'\n")
    more = """local_cuda = "12.1"
versionsuffix = '-CUDA-%s' % local_cuda
dependencies = [
    # caf\u00e9
    ("zlib", "1.2"),  # for the reader
    ('CUDA', local_cuda, '', SYSTEM),
    ('NCCL', '2.18', versionsuffix),
]
"""
    old = shelf.add("app", "1", OLD, more=more)
    old.write_bytes(before := old.read_bytes().replace(b"\n", newline.encode()))
    (written,) = shelf.port(old, "--to", to)
    assert written["from"] == str(old) and old.read_bytes() == before
    for change in ((b"12.3.0", b"13.3.0"), (b'"12.1"', b'"12.6"'), (b'"1.2"', b'"1.3"'), (b"2.18", b"2.22")):
        before = before.replace(*change)
    assert (shelf.output / "app-1-GCCcore-13.3.0-CUDA-12.6.eb").read_bytes() == before


def test_the_version_that_most_use_wins_unless_it_would_clash(shelf):
    for version in ("1", "2", "3"):
        shelf.add("lib", version, NEW)
    shelf.add("a", "1", NEW, [("lib", "2")])
    shelf.add("b", "1", NEW, [("lib", "2")])
    shelf.add("c", "1", NEW, [("lib", "1")])
    assert shelf.needs_after(shelf.add("x", "1", OLD, [("lib", "0")])) == ["lib/2"]
    assert shelf.needs_after(shelf.add("y", "1", OLD, [("lib", "0"), ("c", "0")])) == ["lib/1", "c/1"]


def test_a_clash_that_no_choice_avoids_is_a_failure(shelf):
    for name, version in (("a", "1"), ("b", "2")):
        shelf.add("lib", version, NEW)
        shelf.add(name, "1", NEW, [("lib", version)])
    shelf.port(shelf.add("x", "1", OLD, [("a", "0"), ("b", "0")]), "--to", "2024a", status=1)
    assert "two versions of lib" in shelf.errors


def test_what_the_generation_lacks_is_ported_with_its_patches(shelf):
    shelf.add("zlib", "1.3", NEW)
    shelf.add("lib", "5", OLD, [("zlib", "1.2")], "patches = ['lib.patch']\n")
    (shelf.folder / "lib.patch").write_text("a patch")
    written = shelf.port(shelf.add("x", "1", ("foss", "2023a"), [("lib", "5")]), "--to", "2024a")
    assert [(each["module"], each["requested"]) for each in written] == [
        ("lib/5-GCCcore-13.3.0", False),
        ("x/1-foss-2024a", True),
    ]
    assert (shelf.output / "lib.patch").read_text() == "a patch"


def test_the_toolchain_rises_to_meet_a_dependency(shelf):
    shelf.add("lib", "2", ("gompi", "2024a"))
    (written,) = shelf.port(shelf.add("x", "1", OLD, [("lib", "1")]), "--to", "2024a")
    assert written["module"] == "x/1-gompi-2024a"


def test_a_dependency_for_gpus_never_becomes_one_without(shelf):
    shelf.add("lib", "2", NEW)
    shelf.add("lib", "1", OLD, more="versionsuffix = '-CUDA-12'\n")
    assert shelf.needs_after(shelf.add("x", "1", OLD, [("lib", "1", "-CUDA-12")])) == ["lib/1-CUDA-12"]


def test_a_package_gives_way_to_its_successor(shelf):
    shelf.add("pkgconf", "2", NEW)
    for name in "abc":
        shelf.add(name, "1", OLD, [("pkg-config", "0.29")])
        shelf.add(name, "1", NEW, [("pkgconf", "2")])
    assert shelf.needs_after(shelf.add("x", "1", OLD, [("pkg-config", "0.29")])) == ["pkgconf/2"]


def test_variables_follow_and_an_entry_may_be_a_list(shelf):
    shelf.add("a", "2", NEW)
    shelf.add("b", "3", NEW)
    more = f"configopts = '--gcc=' + {OLD!r}\ndependencies = [\n    ['a', '1'],  # kept\n]\n"
    old = shelf.add("x", "1", OLD, more=more + "dependencies += [('b', '1')]\n")
    old.write_text(text := f"local_gcc = {OLD!r}\n" + old.read_text().replace(repr(OLD), "local_gcc"))
    shelf.port(old, "--to", "2024a")
    wanted = text.replace(OLD, NEW).replace("'a', '1'", "'a', '2'").replace("'b', '1'", "'b', '3'")
    assert (shelf.output / "x-1-GCCcore-13.3.0.eb").read_text() == wanted


def test_a_computed_list_is_written_out(shelf):
    shelf.add("a", "2", NEW)
    shelf.add("b", "3", NEW)
    recipe = shelf.add("x", "1", OLD, more="dependencies = [(local_name, '1') for local_name in 'ab']\n")
    assert shelf.needs_after(recipe) == ["a/2", "b/3"]


def test_an_edited_result_is_not_overwritten(shelf):
    recipe = shelf.add("x", "1", OLD)
    shelf.port(recipe, "--to", "2024a")
    shelf.port(recipe, "--to", "2024a")
    file = shelf.output / "x-1-GCCcore-13.3.0.eb"
    file.write_text(edited := file.read_text() + "# mine\n")
    shelf.port(recipe, "--to", "2024a", status=2)
    assert "--force" in shelf.errors and file.read_text() == edited


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--to", "2024b"], "did you mean '2024a'"), (["--to", "2023a"], "nothing to change"), ([], "--to")],
)
def test_bad_input_writes_nothing(shelf, words, message):
    shelf.port(shelf.add("x", "1", OLD), *words, status=2)
    assert message in shelf.errors and not shelf.output.exists()


def test_an_easystack_keeps_its_options(shelf):
    shelf.add("x", "1", OLD)
    shelf.add("tool", "1")
    stack = shelf.root / "site.yml"
    stack.write_text(
        text := "easyconfigs:\n  - tool-1.eb  # a\n  - x-1-GCCcore-12.3.0.eb:\n      options: {rpath: true}\n"
    )
    shelf.port("--easystack", stack, "--to", "2024a")
    assert (shelf.output / "site-2024a.yml").read_text() == text.replace(OLD, NEW)


def test_an_easystack_may_leave_out_the_ending(shelf):
    shelf.add("x", "1", OLD)
    (stack := shelf.root / "site.yml").write_text("easyconfigs: [x-1-GCCcore-12.3.0]\n")
    shelf.port("--easystack", stack, "--to", "2024a")
    assert (shelf.output / "site-2024a.yml").read_text() == "easyconfigs: [x-1-GCCcore-13.3.0.eb]\n"


def test_a_new_release_gets_checksums_and_a_word_on_each_patch(shelf):
    (shelf.root / "x-2.tar.gz").write_bytes(data := tarball({"a": "old\n", "b": "new\n", "c": "other\n"}))
    for name in "abc":
        (shelf.folder / f"x-1_{name}.patch").write_text(f"--- x/{name}\n+++ x/{name}\n@@ -1 +1 @@\n-old\n+new\n")
    patches = "patches = [\n    'x-%(version)s_a.patch',\n    'x-1_b.patch',  # sent upstream\n    'x-1_c.patch',\n]\n"
    recipe = shelf.add("x", "1", OLD, more=f"sources = [SOURCE_TAR_GZ]\n{patches}checksums = ['{'0' * 64}']\n")
    (written,) = shelf.port(recipe, "--version", "2", "--offline")
    assert [trial["state"] for trial in written["patches"]] == ["applies", "already upstream", "fails"]
    new = read_recipe(written["file"]).package
    assert [patch.file.filename for patch in new.patches] == ["x-1_a.patch", "x-1_c.patch"]
    assert new.sources[0].checksums[0][0].value == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("easyblock", ["PythonBundle", "PythonPackage"])
def test_a_new_release_gets_what_it_requires(shelf, monkeypatch, easyblock):
    index = LocalIndex(shelf.root / "index")
    monkeypatch.setenv("PIP_INDEX_URL", index.root.as_uri())
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    index.add("x", "2", "small", "big>=2", "unwanted; extra == 'more'")
    index.add("small", "1.5")
    index.add("big", "3")
    (shelf.root / "x-2.tar.gz").symlink_to(index.root / "x/x-2.tar.gz")
    python = [("Python", "3.12.3")]
    shelf.add(*python[0], NEW)
    shelf.add("big", "2.1", NEW, python, easyblock="PythonPackage")
    more = "exts_list = [\n    (name, version),\n]\n" if easyblock == "PythonBundle" else "sources = [SOURCE_TAR_GZ]\n"
    (written,) = shelf.port(shelf.add("x", "1", NEW, python, more, easyblock), "--version", "2")
    new = read_recipe(written["file"])
    assert [each.name for each in new.dependencies] == ["Python", "big"]
    assert (new.extensions[0].name, new.extensions[0].version) == ("small", "1.5")
    assert all(part.easyblock == "PythonPackage" and part.sources[0].checksums for part in new.extensions)


def test_try_update_deps_makes_the_same_choices(shelf):
    shelf.add("zlib", "1.3", NEW)
    shelf.add("lib", "5", OLD, [("zlib", "1.2")])
    recipe = shelf.add("x", "1", OLD, [("lib", "5"), ("zlib", "1.2")])
    places = ["--recipes", str(shelf.folder), "--prefix", str(shelf.root / "prefix"), "--json"]
    assert main(["plan", str(recipe), "--try-toolchain=foss,2024a", "--try-update-deps", *places]) == 0
    modules = [step["module"] for step in json.loads(shelf.capsys.readouterr().out)["steps"]]
    assert modules == ["GCCcore/13.3.0", *(f"{each}-GCCcore-13.3.0" for each in ("zlib/1.3", "lib/5", "x/1"))]
