"""Sources that share a file name, and files that change."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.recipe.reading.reader import read_recipe
from stoker.settings import settings_under
from stoker.sources import digests, layout
from stoker.sources.fetched import private_copies
from stoker.sources.gather import gather
from stoker.sources.shelf import Shelf
from tests.sources.samples import BODY, NAME, entry, files_in, put, sha256, source, tar

ONE, TWO = (gzip.compress(tar(entry("foo/VERSION", version)), mtime=0) for version in (b"1", b"2"))
MIXES = pytest.mark.parametrize("checked", [(True, True), (True, False), (False, True), (False, False)], ids=str)


@pytest.fixture
def versions(server):
    server.answers = {f"/1/{NAME}": ONE, f"/2/{NAME}": TWO}

    def make(checked=(False, False)):
        bodies = [body if has_checksum else None for body, has_checksum in zip((ONE, TWO), checked, strict=True)]
        return [source(f"{server.url}/{number}", body=body) for number, body in enumerate(bodies, 1)]

    return make


def contents(paths):
    return [path.read_bytes() for path in paths]


@MIXES
def test_two_versions_lie_side_by_side(versions, server, fetch, checked):
    with ThreadPoolExecutor() as pool:
        paths = list(pool.map(fetch, versions(checked)))
    assert (contents(paths), [path.name for path in paths]) == ([ONE, TWO], [NAME, NAME])
    assert [fetch(version, offline=True) for version in versions(checked)] == paths
    assert len(server.requests) == 2


@MIXES
@pytest.mark.parametrize("on_the_web", [False, True], ids=["folder", "web"])
@pytest.mark.parametrize("fetched_before", [False, True], ids=["downloaded", "copied"])
def test_a_mirror_keeps_them_apart(versions, serve, server, fetch, tmp_path, checked, on_the_web, fetched_before):
    both, mirror, web = versions(checked), tmp_path / "mirror", serve()
    for version in both if fetched_before else ():
        fetch(version)
    for state in ("fetched", "present"):
        assert [outcome.state for outcome in gather(both, settings_under(tmp_path), mirror, print)] == [state] * 2
    server.answers = {}
    web.answers = {f"/{path.relative_to(mirror)}": path.read_bytes() for path in mirror.rglob("*") if path.is_file()}
    choices = {"mirrors": (web.url if on_the_web else str(mirror),), "sources": (tmp_path / "elsewhere",)}
    assert contents(fetch(version, **choices) for version in reversed(both)) == [TWO, ONE]


def test_offline_another_version_is_refused_and_the_hint_works(versions, fetch, cache):
    one, two = versions()
    fetch(one)
    with pytest.raises(StokerError, match="fetched for another source") as failure:
        fetch(two, offline=True)
    put(cache / failure.value.hint.split()[3].rstrip(";") / NAME, TWO)
    assert contents(fetch(version, offline=True) for version in (one, two)) == [ONE, TWO]


def test_a_version_is_found_again_once_it_has_a_checksum(versions, fetch, tmp_path):
    fetch(versions()[0])
    assert Shelf(settings_under(tmp_path)).locate(versions((True, True))[1]) is None
    assert fetch(versions()[1]) == fetch(versions((True, True))[1], offline=True)


def test_a_file_put_there_by_hand_serves_one_source_and_not_two(versions, fetch, cache):
    one, two = versions()
    by_hand = put(cache / NAME, ONE)
    assert fetch(one) == by_hand
    assert fetch(two, beside=[one]).read_bytes() == TWO
    assert by_hand.read_bytes() == ONE


def test_of_two_files_put_there_by_hand_each_serves_in_its_own_folder(versions, fetch, cache):
    one, two = versions()
    put(cache / NAME, ONE)
    own = put(cache / layout.variant(two), TWO)
    assert fetch(two, beside=[one], offline=True) == own


def test_one_url_gives_one_version_after_the_other(server, fetch):
    server.answers[f"/{NAME}"] = [ONE, TWO]
    both = [source(server.url, body=None, version=version) for version in "12"]
    assert contents(map(fetch, both * 2)) == [ONE, TWO] * 2


def test_a_mirrors_file_without_a_note_serves_one_version(versions, fetch, tmp_path):
    mirrors = (str(put(tmp_path / "mirror" / NAME, ONE).parent),)
    both = [replace(each, version=version) for each, version in zip(versions(), "12", strict=True)]
    assert contents(fetch(each, mirrors=mirrors) for each in both) == [ONE, TWO]


def test_a_download_serves_while_its_url_is_not_replaced(versions, server, fetch):
    one, other = f"{server.url}/1", f"{server.url}/other"
    path = fetch(source(one, other, body=None))
    for urls in ([one], [server.url, one], []):
        assert fetch(source(*urls, body=None), offline=True) == path
    assert fetch(source(f"{server.url}/2", other, body=None)).read_bytes() == TWO


@pytest.mark.parametrize("left", [ONE, TWO], ids=["another version", "the same"])
def test_a_download_without_a_note_is_compared_with_its_url(versions, server, fetch, cache, left):
    old, two = put(cache / "f/Foo" / NAME, left), replace(versions()[1], version="2")
    os.utime(old, (5, 5))
    assert fetch(two, offline=True) == fetch(replace(two, urls=(server.url,))) == old
    new = fetch(two)
    assert (new.read_bytes(), old.read_bytes(), new.stat().st_mtime == 5) == (TWO, left, left == TWO)
    assert fetch(two, offline=True) == new


def test_an_install_shows_whose_a_download_without_a_note_is(versions, server, fetch, cache, tmp_path):
    def recipe(version, file):
        text = f"easyblock = 'Tarball'; name = 'Foo'; version = '{version}'; homepage = description = ''\n"
        text += f"toolchain = SYSTEM; source_urls = ['{server.url}/{version[0]}']; sources = ['{NAME}']"
        return read_recipe(put(file, text.encode())).package.sources[0]

    versions()
    old = put(cache / "f/Foo" / NAME, ONE)
    one = recipe("1.5", settings_under(tmp_path).software_dir / "Foo/1.5/easybuild/Foo-1.5.eb")
    two = recipe("2.5", tmp_path / "Foo-2.5.eb")
    assert (fetch(one), server.requests) == (old, [])
    with pytest.raises(StokerError, match="another version"):
        fetch(two, offline=True)
    assert fetch(two).read_bytes() == TWO


def test_a_source_without_a_url_borrows_that_of_its_twin(versions, fetch):
    assert fetch(source(body=TWO), beside=versions((True, True))).read_bytes() == TWO
    assert fetch(source(body=None), beside=versions()[:1]).read_bytes() == ONE
    with pytest.raises(StokerError, match="no URL"):
        fetch(source(body=None), beside=versions())
    with pytest.raises(StokerError, match="no URL"):
        fetch(source(body=None, version="2"), beside=[replace(versions()[0], version="1")])


def test_a_source_counts_by_its_contents(versions, fetch, tmp_path):
    (one, two), shelf = versions(), Shelf(settings_under(tmp_path))
    assert shelf.identify(one) is None
    path = fetch(one)
    assert (shelf.identify(one), shelf.identify(two)) == (f"sha256:{sha256(ONE)}", None)
    path.write_bytes(BODY)
    assert (fetch(one), fetch.last.identity, shelf.identify(one)) == (path, *[f"sha256:{sha256(BODY)}"] * 2)


def test_a_local_original_that_changed_is_copied_again(fetch, tmp_path, cache):
    original = put(tmp_path / "upstream" / NAME, ONE)
    wanted = source(original.parent.as_uri(), body=None)
    fetch(wanted)
    original.write_bytes(TWO)
    assert Shelf(settings_under(tmp_path)).identify(wanted) == f"sha256:{sha256(TWO)}"
    assert (fetch(wanted).read_bytes(), files_in(cache)) == (TWO, [f"f/Foo/{NAME}", f"f/Foo/{NAME}.old"])


def test_a_remembered_digest_ends_with_any_change(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "WORTH_REMEMBERING", 0)
    monkeypatch.setattr(digests, "SETTLED_SECONDS", -1)
    file, settings = put(tmp_path / "big", b"one"), settings_under(tmp_path)
    assert digests.remembered_sha256(file, settings) == sha256(b"one")
    with monkeypatch.context() as patch:
        patch.delattr(digests, "digest")
        assert digests.remembered_sha256(file, settings) == sha256(b"one")
    os.utime(put(tmp_path / "new", b"two"), ns=(0, file.stat().st_mtime_ns))
    (tmp_path / "new").replace(file)
    assert digests.remembered_sha256(file, settings) == sha256(b"two")


def test_a_build_gets_copies_of_the_verified_bytes(versions, fetch, tmp_path):
    files = [(version, fetch.last) for version in versions() if fetch(version)]
    copies = private_copies(files, tmp_path / "private")
    files[0][1].path.write_bytes(TWO)
    assert contents(copies.values()) == [ONE, TWO]
    with pytest.raises(StokerError, match=f"{NAME}: it has changed since it was verified"):
        private_copies(files, tmp_path / "private")


def test_a_source_that_is_swapped_just_before_unpacking_is_not_what_is_built(site):
    other = put(site.sources / "other", gzip.compress(tar(entry("top-1.0/a", b"wrong\n"))))
    sources = [{"filename": "top-1.0.tar.gz", "extract_cmd": f"cp {other} {site.sources}/top-1.0.tar.gz; tar -xf %s"}]
    paths = {"files": ["a"], "dirs": []}
    site.build(
        site.recipe("top", easyblock="Tarball", files={"a": "right\n"}, sources=sources, sanity_check_paths=paths)
    )
    assert (site.installed("top") / "a").read_text() == "right\n"
