import lzma
import os
import shutil
import subprocess
import tarfile

import pytest

from stoker.errors import InputError, StokerError
from stoker.recipe.model import GitSource
from stoker.settings import settings_under
from stoker.sources.shelf import Shelf
from tests.sources.samples import files_in, need, put, run, sha256, source

SCRIPT = """set -e
export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.org GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.org
git init -q sub.git; (cd sub.git; echo s > s.txt; git add .; git commit -qm s)
git init -q repo.git; cd repo.git; mkdir -p a/b a-b A .github
for f in a/b/x a-b/y A/z a.txt a/_u .gitignore .gitattributes .github/w é.txt $(printf 'l%.0s' {1..120}); do
    echo "#$f" > $f
done
echo '#!' > run; chmod +x run; ln -s a lnk; ln -s nowhere dang
git -c protocol.file.allow=always submodule -q add ../sub.git a/sub
git add .; git commit -qm one; git tag v1; echo later > later; git add .; git commit -qm two
"""
# Of the archives that `eb --fetch` (5.4.1) makes of that repository, after decompression.
WITHOUT_SUBMODULE = "a10a0229aebc576a65e48da9779481b1cf795db92348a697f556c96275812eea"
WITH_SUBMODULE = "00f26c149a7a0f205662d5dacb99f1550d9b63fb25f6fe3abf0115b7c2a3dcc0"


@pytest.fixture(scope="module")
def repositories(tmp_path_factory):
    need("git")
    folder = tmp_path_factory.mktemp("git")
    run(f"export HOME={folder}\n{SCRIPT}", folder)
    return folder


def from_git(folder, filename="repo.tar.xz", body=None, config=(), **fields):
    git = GitSource(folder.as_uri(), "repo", extra_config_params=("protocol.file.allow=always", *config), **fields)
    return source(filename=filename, body=body, git=git)


@pytest.mark.parametrize("revision", ["tag", "commit", "short commit"])
@pytest.mark.parametrize("recursive", [False, True])
def test_the_archive_is_easybuilds_byte_for_byte(repositories, fetch, revision, recursive):
    commit = subprocess.check_output(["git", "rev-parse", "v1"], cwd=repositories / "repo.git", text=True).strip()
    fields = {"tag": {"tag": "v1"}, "commit": {"commit": commit}, "short commit": {"commit": commit[:8]}}[revision]
    umask = os.umask(0o077)
    try:
        archive = fetch(from_git(repositories, recursive=recursive, **fields)).read_bytes()
    finally:
        os.umask(umask)
    assert sha256(lzma.decompress(archive)) == (WITH_SUBMODULE if recursive else WITHOUT_SUBMODULE)
    assert archive == lzma.compress(lzma.decompress(archive), preset=6)


def test_history_folder_and_chosen_submodules(repositories, fetch):
    fields = {"keep_git_dir": True, "clone_into": "here", "recurse_submodules": ("a/sub",)}
    with tarfile.open(fetch(from_git(repositories, "repo.tar.gz", tag="v1", **fields))) as archive:
        assert {"here/.git/HEAD", "here/a/sub/s.txt"} <= set(archive.getnames())
        assert "here/later" not in archive.getnames()


def test_failures_leave_nothing(repositories, fetch, cache):
    with pytest.raises(StokerError, match=r"repo\.git: .*v9"):
        fetch(from_git(repositories, tag="v9"))
    with pytest.raises(InputError, match="leads out"):
        fetch(from_git(repositories, tag="v1", clone_into="../x"))
    with pytest.raises(InputError, match="must be named as a tar archive"):
        fetch(from_git(repositories, "repo.zip", tag="v1"))
    assert files_in(cache) == []


class Upstream:
    """A repository that changes."""

    def __init__(self, top):
        need("git")
        self.top, self.folder = top, top / "repo.git"
        run("git config --global user.name t && git config --global user.email t@example.org", top)
        run("git init -q repo.git", top)

    def release(self, text, script="true"):
        """Moves the tag v1 to a new commit, and gives that."""
        run(f"{script} && echo {text} > f && git add . && git commit -qm x && git tag -fam x v1", self.folder)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.folder, text=True).strip()


@pytest.fixture
def upstream(tmp_path):
    return Upstream(tmp_path)


def text_in(archive, name="f"):
    with tarfile.open(archive) as members:
        return members.extractfile(f"repo/{name}").read().decode().strip()


def test_each_commit_has_its_own_archive(upstream, fetch, tmp_path):
    commits = [upstream.release("one"), upstream.release("two")]
    sources = [from_git(tmp_path, commit=commit[:8]) for commit in commits]
    assert [text_in(fetch(each)) for each in sources] == ["one", "two"]
    shutil.rmtree(upstream.folder)
    assert [text_in(fetch(each)) for each in sources] == ["one", "two"]
    assert [Shelf(settings_under(tmp_path)).identify(each) for each in sources] == [f"commit:{c}" for c in commits]


def test_a_tag_that_moved_is_fetched_again(upstream, fetch, tmp_path, cache):
    wanted, first = from_git(tmp_path, tag="v1"), upstream.release("one")
    assert (text_in(fetch(wanted)), fetch.last.identity) == ("one", f"commit:{first}")
    second = upstream.release("two")
    assert Shelf(settings_under(tmp_path)).identify(wanted) == f"commit:{second}"
    assert (text_in(fetch(wanted)), fetch.last.identity) == ("two", f"commit:{second}")
    assert fetch(wanted) and files_in(cache) == ["f/Foo/repo.tar.xz", "f/Foo/repo.tar.xz.old"]


def test_a_branch_that_moved_is_fetched_again(upstream, fetch, tmp_path):
    for text in ("one", "two"):
        upstream.release(text, "git checkout -qB dev")
        assert text_in(fetch(from_git(tmp_path, commit="origin/dev"))) == text


def test_the_users_settings_change_no_file(repositories, fetch, tmp_path):
    put(tmp_path / "attributes", b"* text eol=crlf\n")
    for setting in ("core.symlinks false", "core.eol crlf", f"core.attributesFile {tmp_path}/attributes"):
        run(f"git config --global {setting}", tmp_path)
    assert sha256(lzma.decompress(fetch(from_git(repositories, tag="v1")).read_bytes())) == WITHOUT_SUBMODULE


def test_a_checksum_pins_a_tag_but_excuses_no_other_commit(upstream, fetch, tmp_path):
    upstream.release("one")
    body = fetch(from_git(tmp_path, tag="v1")).read_bytes()
    second = upstream.release("two")
    assert text_in(fetch(from_git(tmp_path, body=body, tag="v1"))) == "one"
    with pytest.raises(StokerError, match=f"not {second[:12]}"):
        fetch(from_git(tmp_path, body=body, commit=second))


def test_an_archive_of_unknown_commit_serves_only_without_the_repository(upstream, fetch, tmp_path):
    upstream.release("one")
    old = put(tmp_path / "old/repo.tar.xz", fetch(from_git(tmp_path, tag="v1")).read_bytes())
    wanted = from_git(tmp_path, commit=upstream.release("two"))
    assert text_in(fetch(wanted, sources=(tmp_path / "new", old.parent))) == "two"
    shutil.rmtree(upstream.folder)
    assert (fetch(wanted, sources=(old.parent,)), fetch.last.identity) == (old, f"sha256:{sha256(old.read_bytes())}")


def test_other_choices_of_submodules_give_other_archives(repositories, fetch):
    def has_submodule(**fields):
        with tarfile.open(fetch(from_git(repositories, tag="v1", recursive=True, **fields))) as archive:
            return "repo/a/sub/s.txt" in archive.getnames()

    assert has_submodule()
    assert not has_submodule(recurse_submodules=("!a/sub",))
    assert not has_submodule(config=('submodule."a/sub".update=none',))
    with pytest.raises(InputError, match="no closing quotation"):
        has_submodule(config=("a.b='",))


def test_a_kept_history_has_no_login(upstream, fetch, tmp_path):
    upstream.release("one")
    url = "http://me:secret@127.0.0.1"
    run(f"git config --global url.{tmp_path.as_uri()}.insteadOf {url}", tmp_path)
    archive = fetch(source(filename="repo.tar", body=None, git=GitSource(url, "repo", tag="v1", keep_git_dir=True)))
    assert "url = http://127.0.0.1/repo.git" in text_in(archive, ".git/config")
    assert b"secret" not in archive.read_bytes()


def test_offline_a_submodule_is_not_fetched_from_the_network(upstream, fetch, server, tmp_path):
    commit = upstream.release("one")
    link = f"git update-index --add --cacheinfo 160000,{commit},sub && mkdir sub && git config -f .gitmodules"
    upstream.release(
        "two", f"{link} submodule.sub.path sub && git config -f .gitmodules submodule.sub.url {server.url}"
    )
    with pytest.raises(StokerError, match="not allowed"):
        fetch(from_git(tmp_path, tag="v1", recursive=True), offline=True)
    assert server.requests == []


@pytest.fixture
def with_lfs(upstream):
    need("git-lfs")
    upstream.release("large", "git lfs install --local && git lfs track f")
    return upstream


@pytest.fixture
def without_lfs_program(with_lfs, tmp_path, monkeypatch):
    """Gives the program that it hides."""
    program = shutil.which("git-lfs")
    put(tmp_path / "bin/git-lfs", b"#!/bin/sh\nexit 127\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return program


def test_lfs_files_come_whole_whatever_the_user_has_set(with_lfs, fetch, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    assert text_in(fetch(from_git(tmp_path, tag="v1"))) == "large"


def test_lfs_files_of_a_submodule(with_lfs, fetch, tmp_path):
    (tmp_path / "outer").mkdir()
    outer = Upstream(tmp_path / "outer")
    outer.release("x", f"git -c protocol.file.allow=always submodule -q add {with_lfs.folder.as_uri()} sub")
    assert text_in(fetch(from_git(outer.top, tag="v1", recursive=True)), "sub/f") == "large"


def test_a_checksum_holds_with_or_without_the_lfs_files(with_lfs, fetch, tmp_path):
    for config, start in ((("lfs.fetchexclude=f",), "version https"), ((), "large")):
        body = fetch(from_git(tmp_path, tag="v1", config=config)).read_bytes()
        assert text_in(fetch(from_git(tmp_path, tag="v1", body=body), sources=(tmp_path / start,))).startswith(start)


def test_lfs_pointers_are_refused(without_lfs_program, fetch, tmp_path):
    with pytest.raises(StokerError, match="Git LFS: install git-lfs"):
        fetch(from_git(tmp_path, tag="v1"))


def test_git_lfs_may_come_from_source_deps(without_lfs_program, site, tmp_path):
    site.script("git-lfs", f"mkdir bin && ln -s {without_lfs_program} bin/git-lfs")
    sources = [{"filename": "repo.tar.xz", "git_config": {"url": tmp_path.as_uri(), "repo_name": "repo", "tag": "v1"}}]
    paths = {"files": ["f"], "dirs": []}
    needs = [("git-lfs", "1.0")]
    site.build(site.recipe("top", easyblock="Tarball", sources=sources, source_deps=needs, sanity_check_paths=paths))
    assert (site.installed("top") / "f").read_text() == "large\n"
