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


def test_an_earlier_port_counts_if_it_lies_beside_the_new_one(shelf):
    shelf.add("lib", "5", OLD)
    recipe = shelf.add("x", "1", OLD, [("lib", "5")])
    (below := shelf.output / "old-attempt").mkdir(parents=True)
    earlier = shelf.add("lib", "6", NEW, folder=below)
    assert shelf.needs_after(recipe) == ["lib/5"]
    earlier.rename(shelf.output / earlier.name)
    (shelf.output / "lib-5-GCCcore-13.3.0.eb").unlink()
    assert shelf.needs_after(shelf.add("y", "1", OLD, [("lib", "5")])) == ["lib/6"]


def test_a_toolchain_of_another_family_is_not_taken_in_silence(shelf):
    shelf.add("intel-compilers", "2024.2", needs=[("GCCcore", NEW)])
    (written,) = shelf.port(shelf.add("x", "1", ("GCC", OLD)), "--to", "intel-compilers,2024.2")
    assert written["module"] == "x/1-GCC-13.3.0" and "it stays with GCC" in written["notes"][0]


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


def test_a_tool_for_bootstrapping_does_not_replace_the_generations_own(shelf):
    for version, gcc in (("2.40", OLD), ("2.42", NEW)):
        shelf.add("binutils", version)
        shelf.add("zlib", "1", gcc, more=f"builddependencies = [('binutils', {version!r}, '', SYSTEM)]\n")
    shelf.add("binutils", "2.40", OLD)
    written = shelf.port(shelf.add("x", "1", OLD, [("binutils", "2.40")]), "--to", "2024a")
    assert [each["module"] for each in written] == ["binutils/2.40-GCCcore-13.3.0", "x/1-GCCcore-13.3.0"]


def test_a_library_that_the_generation_loads_without_a_toolchain_is_taken(shelf):
    for version, gcc in (("2023", OLD), ("2024", NEW)):
        shelf.add("mkl", version)
        shelf.add("user", "1", gcc, [("mkl", version, "", True)])
    shelf.add("mkl", "2023", OLD)
    assert shelf.needs_after(shelf.add("x", "1", OLD, [("mkl", "2023")])) == ["mkl/2024"]


def test_what_bootstraps_a_tool_is_not_built_with_it(shelf):
    for version, gcc in (("2.40", OLD), ("2.42", NEW)):
        shelf.add("binutils", version)
        shelf.add("binutils", version, gcc)
        shelf.add("M4", "1", gcc, more=f"builddependencies = [('binutils', {version!r}, '', SYSTEM)]\n")
    shelf.add("flex", "1", OLD, more="builddependencies = [('binutils', '2.40', '', SYSTEM)]\n")
    flex, _ = shelf.port(shelf.add("x", "1", OLD, [("binutils", "2.40"), ("flex", "1")]), "--to", "2024a")
    assert "('binutils', '2.42', '', SYSTEM)" in flex["diff"]


def test_a_recipe_without_toolchain_that_nobody_uses_is_not_taken(shelf):
    shelf.add("bzip2", "1")
    shelf.add("bzip2", "1", OLD)
    shelf.add("other", "1", NEW, [("bzip2", "1")])
    written = shelf.port(shelf.add("x", "1", OLD, [("bzip2", "1")]), "--to", "2024a")
    assert [each["module"] for each in written] == ["bzip2/1-GCCcore-13.3.0", "x/1-GCCcore-13.3.0"]


def test_extensions_are_followed_to_the_bundle_that_took_them(shelf):
    held = f"exts_defaultclass = 'PerlModule'\nexts_list = {[(f'Mod{number}', '1') for number in range(20)]}\n"
    perl = [("Perl", "5")]
    shelf.add(*perl[0], OLD, more=held, easyblock="Bundle")
    shelf.add(*perl[0], NEW)
    shelf.add("CPAN", "5", NEW, perl, held, "Bundle")
    shelf.add("unrelated", "1", NEW)
    shelf.add("x", "2", NEW, [*perl, ("CPAN", "5"), ("unrelated", "1")])
    assert shelf.needs_after(shelf.add("x", "1", OLD, perl)) == ["Perl/5", "CPAN/5"]
    (written,) = shelf.port(alone := shelf.add("y", "1", OLD, perl), "--to", "2024a")
    assert "most extensions of Perl are now in CPAN/5-GCCcore-13.3.0" in written["notes"][0]
    assert shelf.needs_after(alone) == ["Perl/5"]


def test_a_second_version_for_the_generation_is_pointed_out(shelf):
    shelf.add("zlib", "1.3", NEW)
    shelf.add("user", "1", NEW, [("zlib", "1.3")])
    (written,) = shelf.port(shelf.add("zlib", "1.2", OLD), "--to", "2024a")
    assert "depend on zlib/1.3-GCCcore-13.3.0" in written["notes"][0]


def test_two_recipes_that_become_one_are_both_named(shelf):
    shelf.add("GCCcore", "11.3.0")
    (written,) = shelf.port(shelf.add("x", "1", OLD), shelf.add("x", "1", "11.3.0"), "--to", "2024a")
    assert written["notes"] == ["it also stands for x/1-GCCcore-11.3.0, which would get the same name"]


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


def test_an_easystack_gets_the_generations_toolchains(shelf):
    shelf.add("x", "1", OLD)
    text = "easyconfigs: [foss-2023a.eb, GCCcore-12.3.0.eb, x-1-GCCcore-12.3.0.eb]\r\n"
    (stack := shelf.root / "site.yml").write_text(text)
    assert len(shelf.port(stack, "--to", "2024a")) == 1
    assert (shelf.output / "site-2024a.yml").read_bytes().decode() == text.replace(OLD, NEW).replace("2023a", "2024a")
    shelf.port("foss-2023a.eb", "--to", "2024a", status=2)
    assert "foss-2024a.eb" in shelf.errors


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


def test_a_new_release_keeps_the_comments_on_what_stays(shelf):
    (shelf.root / "x-2.tar.gz").write_bytes(data := tarball({"a": "old\n", "b": "new\n"}))
    sums = {}
    for name in "ab":
        (shelf.folder / f"{name}.patch").write_text(text := f"--- x/{name}\n+++ x/{name}\n@@ -1 +1 @@\n-old\n+new\n")
        sums[name] = hashlib.sha256(text.encode()).hexdigest()
    patch, checksum = "    # sent upstream\n    'b.patch',\n", f"    '{sums['b']}',  # of b\n"
    more = f"""sources = [SOURCE_TAR_GZ]
patches = [
{patch}    # ours
    'a.patch',
]
checksums = [
    # as published
    {{"x-1.tar.gz": "{"0" * 64}"}},
{checksum}    '{sums["a"]}',  # of a
]
"""
    recipe = shelf.add("x", "1", OLD, more=more)
    recipe.write_text(text := recipe.read_text().replace("'1'", '"1"'))
    shelf.port(recipe, "--version", "2", "--offline")
    changes = {patch: "", checksum: "", "0" * 64: hashlib.sha256(data).hexdigest(), '"1"': '"2"', "x-1": "x-2"}
    for old, new in changes.items():
        text = text.replace(old, new)
    assert (shelf.output / "x-2-GCCcore-12.3.0.eb").read_text() == text


@pytest.mark.parametrize("easyblock", ["PythonBundle", "PythonPackage"])
def test_a_new_release_gets_what_it_requires(shelf, monkeypatch, easyblock):
    index = LocalIndex(shelf.root / "index")
    monkeypatch.setenv("PIP_INDEX_URL", index.root.as_uri())
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    tools = {"pyproject.toml": '[build-system]\nrequires = ["backend", "rare"]\n'}
    index.add("x", "2", "small", "big>=2", "unwanted; extra == 'more'", files=tools)
    index.add("backend", "1")
    index.add("rare", "1")
    index.add("small", "1.5")
    index.add("big", "3")
    (shelf.root / "x-2.tar.gz").symlink_to(index.root / "x/x-2.tar.gz")
    python = [("Python", "3.12.3")]
    shelf.add(*python[0], NEW)
    shelf.add("big", "2.1", NEW, python, easyblock="PythonPackage")
    shelf.add("backend", "1", NEW, python, easyblock="PythonPackage")
    more = "exts_list = [\n    (name, version),\n]\n" if easyblock == "PythonBundle" else "sources = [SOURCE_TAR_GZ]\n"
    (written,) = shelf.port(shelf.add("x", "1", NEW, python, more, easyblock), "--version", "2")
    new = read_recipe(written["file"])
    assert {each.name: each.build_only for each in new.dependencies} == {"backend": True, "Python": False, "big": False}
    assert "its build asks for rare, which the generation lacks" in written["notes"]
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
