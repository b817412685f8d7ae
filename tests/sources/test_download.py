import errno
import fcntl
import gzip
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoker.errors import InputError, StokerError
from stoker.recipe.model import Checksum
from stoker.settings import settings_under
from stoker.sources.candidates import fallback_candidates
from stoker.sources.fetch import Fetcher
from stoker.system.http.retry import Patience
from tests.helpers import wait_until
from tests.sources.samples import BODY, NAME, PAGE, files_in, put, sha256, source
from tests.sources.servers import file, ftp_server, refusing_url, reply, reset

PATH = f"/{NAME}"


def ranges(server):
    return [headers["Range"] for _, headers in server.requests]


def test_a_download_goes_to_easybuilds_layout_once(server, fetch, cache):
    server.answers = {"/v1.tgz": reply(302, Location="/real"), "/real": BODY}
    wanted = source(server.url, download_filename="v1.tgz")
    assert fetch(wanted).read_bytes() == fetch(wanted).read_bytes() == BODY
    assert (files_in(cache), len(server.requests)) == ([f"f/Foo/{NAME}"], 2)


def test_a_url_in_place_of_a_name(server, fetch, cache):
    server.answers[f"/a{PATH}"] = BODY
    assert fetch(source(f"{server.url}/b", filename=f"{server.url}/a{PATH}")) == cache / "f/Foo" / NAME


def test_passing_trouble_is_retried(server, fetch):
    server.answers[PATH] = [reply(429, Retry_After=0), reply(503), reset, reply(500), BODY]
    assert fetch(source(server.url)).read_bytes() == BODY


def test_then_the_next_url_is_tried(server, fetch):
    server.answers = {f"/busy{PATH}": reply(502), f"/page{PATH}": PAGE, f"/later{PATH}": reply(429, Retry_After=9999)}
    server.answers[f"/good{PATH}"] = BODY
    with refusing_url() as dead:
        urls = [f"{server.url}/{name}" for name in ("missing", "busy", "later", "page", "good")]
        assert fetch(source("hhttps://x", "http://[", dead, *urls)).read_bytes() == BODY
    assert [path.split("/")[1] for path, _ in server.requests] == ["missing", *["busy"] * 5, "later", "page", "good"]


def test_a_transfer_that_keeps_breaking_is_continued(server, fetch):
    server.answers[PATH] = file(BODY, cut=7000)
    assert fetch(source(server.url, body=None)).read_bytes() == BODY
    assert ranges(server) == [None, *(f"bytes={start}-" for start in range(7000, len(BODY), 7000))]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (file(BODY), ["bytes=7000-"]),
        (reply(200, BODY), ["bytes=7000-"]),
        (reply(416), ["bytes=7000-", None]),
        (reply(206, BODY[10:], Content_Range=f"bytes 10-{len(BODY) - 1}/{len(BODY)}"), ["bytes=7000-", None]),
    ],
    ids=["continues", "ignores ranges", "refuses the range", "sends another range"],
)
def test_the_next_run_continues(server, fetch, cache, later, expected):
    server.answers[PATH] = [file(BODY, cut=7000), reply(404)]
    with pytest.raises(StokerError, match="404"):
        fetch(source(server.url))
    assert not (cache / "f/Foo" / NAME).exists()
    server.answers[PATH], server.requests = [later, BODY], []
    assert fetch(source(server.url)).read_bytes() == BODY
    assert (ranges(server), files_in(cache)) == (expected, [f"f/Foo/{NAME}"])


@pytest.mark.parametrize(("etag", "checksum"), [('"old"', False), (None, False), (None, True), ('"1"', True)])
def test_pieces_of_two_versions_are_never_joined(server, fetch, etag, checksum):
    server.answers["/data"] = [file(b"old " * 100, etag=etag, cut=100), file(b"new " * 100)]
    wanted = source(server.url, filename="data", body=b"new " * 100 if checksum else None)
    assert fetch(wanted).read_bytes() == b"new " * 100


@pytest.mark.parametrize(
    ("answer", "body", "message"),
    [
        (BODY + b"x", BODY, f"expected {sha256(BODY)}, got {sha256(BODY + b'x')}"),
        (PAGE, BODY, "it is a web page"),
        (PAGE, None, "it is a web page"),
        (b"", None, "it is empty"),
        (b"Too many requests", None, "no valid tar header"),
        (reply(200, BODY, cut=7000, Content_Length=None), None, "it is damaged"),
    ],
    ids=["other bytes", "page", "page, no checksum", "empty", "words", "cut unannounced"],
)
def test_a_bad_download_never_enters_the_cache(server, fetch, cache, answer, body, message):
    server.answers[PATH] = answer
    with pytest.raises(StokerError, match=message):
        fetch(source(server.url, body=body))
    assert files_in(cache) == []


@pytest.mark.parametrize(
    ("name", "sent", "meant", "checksum"),
    [
        (NAME, BODY, BODY, True),
        (NAME, BODY, BODY, False),
        (NAME, gzip.compress(BODY), BODY, True),
        ("x.patch", gzip.compress(b"text"), b"text", False),
    ],
    ids=["mislabelled", "mislabelled, no checksum", "twice compressed", "text"],
)
def test_content_encoding(server, fetch, name, sent, meant, checksum):
    server.answers[f"/{name}"] = file(sent, Content_Encoding="gzip")
    assert fetch(source(server.url, filename=name, body=meant if checksum else None)).read_bytes() == meant


def test_a_server_that_always_sends_the_same_part_is_given_up(server, fetch):
    server.answers["/data"] = reply(206, b"x" * 100, Content_Range="bytes 0-99/4000", ETag='"1"')
    with pytest.raises(StokerError, match=r"only a part of the file \(tried 5 times"):
        fetch(source(server.url, filename="data", body=None))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("tool", PAGE),
        ("tool.py", b"\xef\xbb\xbf\n <!-- a\nproxy --><HTML lang=en>"),
        ("tool.bin", PAGE.decode().encode("utf-16")),
        ("tool.bin", b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code>'),
        ("tool", reply(200, b"Please sign in", Content_Type="text/html; charset=utf-8")),
        ("tool", reply(200, gzip.compress(PAGE), Content_Encoding="gzip")),
        ("tool.gz", reply(200, gzip.compress(PAGE), Content_Encoding="gzip")),
        (NAME, gzip.compress(PAGE)),
        ("tool", reply(200, b"Warning: no session\n<b>Sign in</b>", Content_Type="text/html")),
    ],
    ids=range(9),
)
def test_a_web_page_is_no_source_whatever_the_name(server, fetch, cache, name, answer):
    server.answers[f"/{name}"] = answer
    with pytest.raises(StokerError, match="it is a web page"):
        fetch(source(server.url, filename=name, body=None))
    assert files_in(cache) == []


@pytest.mark.parametrize(
    ("name", "body", "content_type"),
    [
        ("manual.html", PAGE, "text/html"),
        ("README.md", b"<h1>Foo</h1>", "text/plain"),
        ("pom.xml", b'<?xml version="1.0"?><project><title/>', "text/xml"),
        ("tool", b"#!/bin/sh\necho '<html>'", "text/html"),
        ("tool", b"\x7fELF\0", "text/html"),
        ("tool.c", b"#include <stdio.h>\nint a;\n", "text/html"),
    ],
)
def test_what_only_resembles_a_page_is_a_source(server, fetch, name, body, content_type):
    server.answers[f"/{name}"] = reply(200, body, Content_Type=content_type)
    assert fetch(source(server.url, filename=name, body=None)).read_bytes() == body


def test_an_empty_answer_is_no_program(server, fetch):
    server.answers["/tool"] = b""
    with pytest.raises(StokerError, match="it is empty"):
        fetch(source(server.url, filename="tool", body=None))


def test_a_dead_site_falls_back_only_with_a_good_checksum(serve, fetch):
    mirror = serve()
    mirror.answers[f"/f/Foo{PATH}"] = BODY
    with refusing_url() as dead:
        for unpinned in ((), ((Checksum("size", str(len(BODY))),),)):
            with pytest.raises(StokerError, match="refused"):
                fetch(source(dead, checksums=unpinned), fallback_mirrors=(mirror.url,))
        with pytest.raises(StokerError, match="--offline"):
            fetch(source(dead), fallback_mirrors=(mirror.url,), offline=True)
        with pytest.raises(StokerError, match="no URL"):
            fetch(source(), fallback_mirrors=(mirror.url,))
        assert mirror.requests == []
        assert fetch(source(dead), fallback_mirrors=(mirror.url,)).read_bytes() == BODY


@pytest.mark.parametrize(
    ("url", "other"),
    [
        ("https://ftpmirror.gnu.org/gnu/make", "https://ftp.gnu.org/gnu/make"),
        ("http://ftpmirror.gnu.org/make", "https://ftp.gnu.org/gnu/make"),
        ("https://ftp.gnu.org/gnu/make", "https://ftpmirror.gnu.org/gnu/make"),
    ],
)
def test_the_other_gnu_host_comes_before_easybuilds_mirror(tmp_path, url, other):
    urls = [candidate.url for candidate in fallback_candidates(source(url), settings_under(tmp_path))]
    assert urls == [other + PATH, f"https://sources.easybuild.io/f/Foo{PATH}"]


def test_ftp_and_file_urls(fetch, tmp_path):
    with ftp_server({NAME: BODY}) as url:
        assert fetch(source(url)).read_bytes() == BODY
        with pytest.raises(StokerError, match="550"):
            fetch(source(url, filename="other.tar.gz"))
    local = put(tmp_path / "my files" / NAME)
    assert fetch(source(local.parent.as_uri(), owner="Bar")).read_bytes() == BODY


@pytest.mark.parametrize("scheme", ["http", "ftp"])
def test_a_host_that_is_down_gets_little_patience(fetch, scheme):
    with refusing_url() as url, pytest.raises(StokerError, match=r"refused.*\(tried 2 times\)"):
        fetch(source(url.replace("http", scheme)))


def test_a_password_is_used_and_never_shown(server, fetch):
    with pytest.raises(StokerError) as failure:
        fetch(source(server.url.replace("://", "://me:secret@")))
    assert server.requests[0][1]["Authorization"] == "Basic bWU6c2VjcmV0"
    assert "secret" not in str(failure.value)


def test_a_name_cannot_lead_out_of_the_cache(server, fetch):
    with pytest.raises(InputError, match="leads out"):
        fetch(source(server.url, filename="../../../x.tar.gz"))


def test_threads_with_fetchers_of_their_own_share_one_download(server, fetch):
    server.answers[PATH] = BODY
    with ThreadPoolExecutor(6) as pool:
        assert {path.read_bytes() for path in pool.map(fetch, [source(server.url)] * 6)} == {BODY}
    assert len(server.requests) == 1


def test_a_file_system_without_locks(server, fetch, cache, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.setattr(fcntl, "fcntl", refuse)
    server.answers[PATH] = BODY
    assert fetch(source(server.url)).read_bytes() == BODY
    assert files_in(cache) == [f"f/Foo/{NAME}"]


@pytest.fixture
def stalled(server):
    """The first request gets a part of the file, and then silence."""
    done = threading.Event()

    def stall(request):
        file(BODY, cut=7000)(request)
        done.wait()

    server.answers[PATH] = [stall, BODY]
    yield server
    done.set()


def has_a_part(cache):
    return any(path.stat().st_size == 7000 for path in cache.rglob("*.part"))


def test_cancel_does_not_wait_for_a_silent_server(stalled, tmp_path, cache):
    with ThreadPoolExecutor() as pool, Fetcher(settings_under(tmp_path), None, Patience(timeout=9999)) as fetcher:
        future = pool.submit(fetcher.fetch, source(stalled.url))
        wait_until(lambda: has_a_part(cache))
        fetcher.cancel()
        assert "cancelled" in str(future.exception(timeout=60))


def test_a_process_takes_over_from_one_that_was_killed(stalled, site):
    recipe = site.recipe("foo", sources=[NAME], source_urls=[stalled.url], checksums=[sha256(BODY)])
    command = site.command("fetch", recipe, "--recipes", site.recipes, "--sources", site.sources, "--json")
    with subprocess.Popen(command) as first:
        wait_until(lambda: has_a_part(site.sources))
        with subprocess.Popen(command, stdout=subprocess.PIPE) as second:
            first.kill()
            assert [file["state"] for file in json.load(second.stdout)["files"]] == ["fetched"]
    assert (ranges(stalled), files_in(site.sources)) == ([None, "bytes=7000-"], [f"f/foo/{NAME}"])
