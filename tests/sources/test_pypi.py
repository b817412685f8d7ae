import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError, StokerError
from stoker.sources.pypi.config import read_pip_config
from stoker.sources.pypi.simple import SimpleIndex
from stoker.system.http.client import Page
from stoker.system.http.retry import TransferError
from tests.sources.samples import BODY, need, put, sha256, source
from tests.sources.servers import reply, self_signed

FILE = "Foo.Bar-1.0.tar.gz"


def wanted(url="https://pypi.python.org/packages/source/F/Foo.Bar", **fields):
    return source(url, filename=FILE, **fields)


@pytest.fixture
def pip(monkeypatch):
    """Set pip's variables."""
    monkeypatch.delenv("PIP_NO_INDEX")
    return lambda **values: [monkeypatch.setenv(f"PIP_{name.upper()}", str(value)) for name, value in values.items()]


@pytest.mark.parametrize(
    "page",
    [
        f'<a href="../../f/other-1.0.tar.gz">x</a><A data-x="&gt;=3" HREF=\'../../f/{FILE}?a&amp;b#sha256=0\'>x</a>',
        f'<base href="/f/"><a href="{FILE}?a&b">x</a>',
        json.dumps({"files": [{"filename": "foo_bar-1.0.tar.gz", "url": f"/f/{FILE}?a&b", "hashes": {}}]}),
    ],
    ids=["html", "base", "json"],
)
@pytest.mark.parametrize(
    "url", ["https://pypi.python.org/packages/source/F/Foo.Bar", "https://files.pythonhosted.org/packages/ab/cd/ef"]
)
def test_a_source_comes_from_the_configured_index(server, pip, fetch, page, url):
    server.answers = {"/simple/foo-bar/": page.encode(), f"/f/{FILE}?a&b": BODY}
    pip(index_url=f"{server.url}/simple")
    assert fetch(wanted(url)).read_bytes() == BODY


def test_the_recipes_url_is_not_used_when_an_index_lacks_the_file(server, pip, fetch):
    server.answers["/b/foo-bar/"] = b"<html></html>"
    pip(index_url=f"{server.url}/a", extra_index_url=f"{server.url}/b/")
    with pytest.raises(StokerError, match=r"(?s)/a/foo-bar/: HTTP 404.*/b/foo-bar/: does not list it") as failure:
        fetch(wanted())
    assert "pypi.python.org" not in str(failure.value)


@pytest.mark.parametrize("kind", ["find-links", "index with pages", "index of folders"])
def test_local_places_come_first(server, pip, fetch, tmp_path, kind):
    folder = put(tmp_path / "my index/foo-bar" / FILE).parent
    if kind == "index with pages":
        (folder / FILE).rename(folder.parent / FILE)
        (folder / "index.html").write_text(f'<a href="../{FILE}">x</a>')
    pip(index_url=server.url)
    pip(find_links=folder.as_uri()) if kind == "find-links" else pip(extra_index_url=folder.parent.as_uri())
    assert fetch(wanted()).read_bytes() == BODY
    assert server.requests == []


def test_the_index_comes_before_the_recipes_other_urls(server, pip, fetch, tmp_path):
    pip(no_index=1, find_links=put(tmp_path / "links" / FILE).parent)
    assert fetch(source(server.url, *wanted().urls, filename=FILE)).read_bytes() == BODY
    assert server.requests == []


def test_the_indexs_hash_stands_in_for_a_missing_checksum(server, pip, fetch):
    server.answers = {"/foo-bar/": f'<a href="/{FILE}#sha256={sha256(b"other")}">x</a>'.encode(), f"/{FILE}": BODY}
    pip(index_url=server.url)
    with pytest.raises(StokerError, match="the index says"):
        fetch(wanted(body=None))


def test_credentials_go_to_the_index_alone(serve, pip, fetch):
    index, storage = serve(), serve()
    index.answers["/foo-bar/"] = f'<a href="/{FILE}">x</a><a href="{storage.url}/{FILE}">x</a>'.encode()
    index.answers[f"/{FILE}"] = reply(302, Location=f"{storage.url}/gone")
    storage.answers[f"/{FILE}"] = BODY
    pip(index_url=index.url.replace("://", "://me:s%40cret@"))
    assert fetch(wanted()).read_bytes() == BODY
    assert [headers["Authorization"] for _, headers in index.requests] == ["Basic bWU6c0BjcmV0"] * 2
    assert [headers["Authorization"] for _, headers in storage.requests] == [None] * 2


def test_a_sites_own_certificate(serve, pip, fetch, tmp_path):
    need("openssl")
    server = serve(self_signed(tmp_path))
    server.answers = {"/foo-bar/": f'<a href="/{FILE}">x</a>'.encode(), f"/{FILE}": BODY}
    pip(index_url=server.url)
    with pytest.raises(StokerError, match="CERTIFICATE_VERIFY_FAILED"):
        fetch(wanted())
    pip(cert=tmp_path / "cert")
    assert fetch(wanted()).read_bytes() == BODY


def test_files_and_variables_rank_as_in_pip(tmp_path):
    put(tmp_path / "xdg/pip/pip.conf", b"[global]\nindex-url = /system\nfind-links = /links\ncert = /cert\n")
    put(
        tmp_path / ".config/pip/pip.conf",
        b"\xef\xbb\xbf[global]\r\nindex_url=/user%20\r\nextra-index-url=\r\n /a\r\n /b\r\n",
    )
    env = {"HOME": str(tmp_path), "XDG_CONFIG_DIRS": str(tmp_path / "xdg"), "PIP_FIND_LINKS": "/x /y"}
    config = read_pip_config(env)
    assert (config.indexes, config.find_links) == (("/user%20", "/a", "/b"), ("/x", "/y"))
    assert read_pip_config(env | {"PIP_NO_INDEX": "yes"}).indexes == ()
    assert not read_pip_config(env | {"PIP_CONFIG_FILE": "/dev/null"}).names_an_index


def test_a_broken_configuration_is_named(tmp_path):
    file = put(tmp_path / "pip.conf", b"[global]\nsecret\n")
    with pytest.raises(InputError, match=r"pip\.conf:2: pip's configuration is not a valid INI file$"):
        read_pip_config({"PIP_CONFIG_FILE": str(file)})


PIECES = [
    b"<a href=",
    b"<base href=",
    b"<![",
    b'"',
    b">",
    b"//[",
    b"file:///x",
    b"#",
    b"\xff",
    b'{"files":[{"url":',
    b"}]}",
]


@given(st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_any_page_gives_links_on_the_web_or_a_plain_error(body):
    index = SimpleIndex(read_pip_config({"PIP_CONFIG_FILE": "/dev/null"}), lambda url, *_: Page(url, body))
    try:
        assert all(file.url.startswith("http://") for file in index.files("http://index.invalid/foo/"))
    except TransferError as error:
        assert "not a page of a package index" in str(error)
