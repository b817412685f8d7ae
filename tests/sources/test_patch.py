import bz2
import gzip
import lzma
import zipfile

import pytest

from stoker.errors import InputError, StokerError
from stoker.recipe.model import Patch, Source
from stoker.sources.patch import apply_patch
from tests.sources.samples import PAGE, files_in, need, put, run

OLD, NEW = b"one\n-- two\nthree\n", b"one\n++ 2\nthree\n"
HUNK = "@@ -1,3 +1,3 @@\n one\n--- two\n+++ 2\n three\n"


def diff(old="a/src/f.c", new="b/src/f.c", hunk=HUNK):
    return f"Why this is needed.\n--- {old}\t2020-01-01\n+++ {new}\t2020-01-02\n{hunk}".encode()


def crlf(text):
    return text.replace(b"\n", b"\r\n")


@pytest.fixture
def folder(tmp_path):
    need("patch")
    put(tmp_path / "foo 1/f.c", b"another file of that name\n")
    return put(tmp_path / "foo 1/src/f.c", OLD).parent.parent


@pytest.fixture
def apply(tmp_path, folder):
    def go(text, name="it's.patch", **fields):
        apply_patch(Patch(Source(name, "foo"), **fields), put(tmp_path / name, text), folder, run)
        return (folder / "src/f.c").read_bytes()

    return go


@pytest.mark.parametrize(
    "text",
    [
        diff(),
        diff("src/f.c.orig", "src/f.c"),
        diff("src/f.c", "src/f.c.new"),
        diff("./src/f.c", "./src/f.c"),
        diff("/home/me/foo.orig/src/f.c", "/home/me/foo/src/f.c"),
        diff("../foo.orig/src/f.c", "../foo/src/f.c"),
        diff().replace(b"\t", b"   "),
        diff().rstrip(),
        b"\xef\xbb\xbf" + diff().partition(b"\n")[2],
        b"*** a/src/f.c\n--- b/src/f.c\n***************\n*** 2 ****\n! -- two\n--- 2 ----\n! ++ 2\n",
        gzip.compress(diff()),
        bz2.compress(diff()),
        lzma.compress(diff()),
    ],
    ids=range(13),
)
def test_the_level_is_guessed(apply, folder, text):
    assert apply(text) == NEW
    assert files_in(folder) == ["f.c", "src/f.c"]


def addition(name):
    return diff("/dev/null", name, "@@ -0,0 +1 @@\n+new\n")


@pytest.mark.parametrize(
    ("name", "made"),
    [("b/new/g.c", "new/g.c"), ("foo 1/tools/src/g.c", "tools/src/g.c"), ("b/new/f.c", "new/f.c"), ("g.c", "g.c")],
)
def test_a_patch_that_only_adds_a_file(apply, folder, name, made):
    apply(addition(name))
    assert (folder / made).read_text() == "new\n"


@pytest.mark.parametrize("name", ["src/g.c", "tools/g.c", "other/tools/src/g.c", "b/foo 1/g.c"])
def test_the_level_of_new_files_is_not_guessed_in_doubt(apply, folder, name):
    with pytest.raises(InputError, match=r"only adds files, so its level can't be told"):
        apply(addition(name))
    apply(addition(name), level=0)
    assert files_in(folder) == sorted(["f.c", "src/f.c", name])


def test_a_patch_that_fills_an_empty_file(apply, folder):
    put(folder / "src/empty", b"")
    apply(diff("x/y/src/empty", "x/y/src/empty", "@@ -0,0 +1 @@\n+new\n"))
    assert (folder / "src/empty").read_text() == "new\n"


def test_the_new_name_decides_as_in_easybuild(apply, folder):
    put(folder / "f.c", OLD)
    assert apply(diff("src/f.c", "new/f.c")) == OLD
    assert (folder / "f.c").read_bytes() == NEW


def test_a_zipped_patch(apply, tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w") as archive:
        archive.writestr("x.patch", diff())
    assert apply((tmp_path / "made.zip").read_bytes(), "x.patch.zip") == NEW


def test_a_level_a_subfolder_and_options(apply):
    assert apply(diff("x/y/f.c", "x/y/f.c"), level=2, subdir="src") == NEW
    assert apply(diff(), options="--reverse") == OLD


def test_git_renames_and_binary_files(apply, folder):
    need("git")
    git = "git -c user.name=t -c user.email=t@example.org"
    run(
        f"cp -r 'foo 1' repo && cd repo && git init -q && git add . && {git} commit -qm x && git mv f.c g.c",
        folder.parent,
    )
    run(
        "git diff --cached > ../1 && printf '\\0\\1' > blob && git add . && git diff --cached --binary blob > ../2",
        folder.parent / "repo",
    )
    run("git init -q", folder.parent)
    apply((folder.parent / "1").read_bytes())
    apply((folder.parent / "2").read_bytes())
    assert (files_in(folder), (folder / "blob").read_bytes()) == (["blob", "g.c", "src/f.c"], b"\0\1")


@pytest.mark.parametrize("in_file", [bytes, crlf])
@pytest.mark.parametrize(
    "text",
    [diff(), crlf(diff()), diff(hunk="@@ -1,3 +1,3 @@\n one\r\n--- two\r\n+++ 2\r\n three\r\n")],
    ids=["LF", "CRLF", "CRLF in hunks"],
)
def test_a_file_keeps_its_line_endings(apply, folder, in_file, text):
    put(folder / "src/f.c", in_file(OLD))
    assert apply(text) == in_file(NEW)


def test_files_to_copy(apply, folder):
    for place in ("src", ".", "new/", "src/named.h"):
        apply(b"text", "x.h", copy_to=place)
    assert files_in(folder) == ["f.c", "new/x.h", "src/f.c", "src/named.h", "src/x.h", "x.h"]


def test_a_patch_that_is_already_applied(apply, folder):
    apply(diff())
    with pytest.raises(StokerError, match="patch: the patch is already applied"):
        apply(diff())
    assert (folder / "src/f.c").read_bytes() == NEW


@pytest.mark.parametrize(
    ("text", "fields", "kind", "message"),
    [
        (diff(hunk=HUNK.replace("two", "zwei")), {}, StokerError, r"does not apply to src/f\.c\n.*f\.c\.rej"),
        (diff("a/g.c", "b/g.c"), {}, StokerError, "none of the files that it patches is in"),
        (diff(), {"level": 0}, StokerError, r"there is no b/src/f\.c"),
        (diff(), {"subdir": "lib"}, InputError, "lib, does not exist"),
        (PAGE, {}, InputError, "is a web page"),
        (b"", {}, InputError, "not a unified or context diff"),
        (diff().decode().encode("utf-16"), {}, InputError, "UTF-16"),
        (gzip.compress(diff())[:-9], {}, InputError, "can't read the patch"),
    ],
    ids=range(8),
)
def test_failures_are_explained(apply, text, fields, kind, message):
    with pytest.raises(kind, match=message):
        apply(text, **fields)
