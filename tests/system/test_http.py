import io
import os
import select
import socket
import threading
import time
from contextlib import closing, suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.system.http import retry, trust
from stoker.system.http.client import HttpClient
from stoker.system.http.netrc import parse_netrc
from stoker.system.http.proxies import proxy_for
from stoker.system.http.retry import Attempts, Patience, StalledError, TransferError, TransientError, seconds_to_wait
from tests.sources.samples import BODY, need
from tests.sources.servers import file, refusing_url, reply, reset, self_signed, web_servers

LOGIN = "Basic bWU6c2VjcmV0"


@pytest.fixture
def serve():
    with web_servers() as start:
        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client():
    with closing(HttpClient(Patience(first_delay=0.001))) as made:
        yield made


def logins(server):
    return [headers["Authorization"] for _, headers in server.requests]


def test_waits_double_and_honour_retry_after():
    class Clock(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)

    def attempt():
        raise TransientError("busy", wait=30 if len(waits) == 3 else 0)

    waits = []
    with pytest.raises(TransientError, match="tried 5 times"):
        Attempts(Patience(first_delay=1), Clock()).run(attempt)
    assert waits == [pytest.approx(1, rel=0.25), pytest.approx(2, rel=0.25), pytest.approx(4, rel=0.25), 30]
    assert seconds_to_wait(formatdate(time.time() + 1000, usegmt=True)) == pytest.approx(1000, abs=100)
    assert [seconds_to_wait(text) for text in ("7", "soon", "", "-1")] == [7, 0, 0, 0]


def test_an_upload_is_sent_whole_again(server, client):
    server.answers["/f"] = [reply(503, Retry_After=0), reset, reply(201)]
    client.send("PUT", f"{server.url}/f", io.BytesIO(BODY))
    assert server.uploads == [BODY] * 3


@pytest.mark.parametrize(
    "answers",
    [[file(BODY, cut=5000)], [file(BODY, cut=9000), reply(200, BODY, cut=10), reply(429), reply(200, BODY)]],
    ids=["with ranges", "without"],
)
def test_a_stream_goes_on_after_a_break(server, client, answers):
    server.answers["/f"] = answers
    assert b"".join(client.stream(f"{server.url}/f")) == BODY


def test_a_stream_without_progress_ends(server, client):
    server.answers["/f"] = reply(206, b"x" * 100, Content_Range="bytes 0-99/4000")
    with pytest.raises(TransferError, match="tried 5 times"):
        list(client.stream(f"{server.url}/f"))


def test_a_silent_host_is_tried_twice_and_then_skipped():
    client = HttpClient(Patience(first_delay=0.001, timeout=0.05))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for path in ("a", "b"):
            with pytest.raises(TransferError, match=r"timed out \(tried 2 times"):
                client.page(f"http://127.0.0.1:{listener.getsockname()[1]}/{path}")
        waiting = 0
        while select.select([listener], [], [], 0)[0]:
            listener.accept()[0].close()
            waiting += 1
    assert waiting == 2


def test_a_trickle_counts_as_a_stall(monkeypatch):
    def dripping(size):
        for _ in range(100):
            now[0] += 5
            yield b"x" * size

    now = [0]
    monkeypatch.setattr(retry, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    assert len(list(retry.watched(dripping(2000), Patience(), threading.Event()))) == 100
    with pytest.raises(StalledError):
        list(retry.watched(dripping(1), Patience(), threading.Event()))


def test_a_circle_of_redirects_ends(server, client):
    server.answers["/f"] = reply(302, Location="/f")
    with pytest.raises(TransferError, match="redirects"):
        client.page(f"{server.url}/f")


@pytest.mark.parametrize("written_in", ["URL", "netrc"])
def test_a_login_stays_with_its_server(serve, client, private_home, written_in):
    first, other = serve(), serve()
    first.answers = {"/a": reply(302, Location=f"{first.url}/b"), "/b": reply(302, Location=f"{other.url}/c")}
    other.answers = {"/c": reply(302, Location=f"http://localhost:{other.server_port}/d"), "/d": b"x"}
    entry = "machine 127.0.0.1 login me password secret\n" * (written_in == "netrc")
    (private_home / ".netrc").write_text(f"{entry}default login anyone password everywhere\n")
    page = client.page(first.url.replace("://", "://me:secret@" if written_in == "URL" else "://") + "/a")
    assert (logins(first), logins(other), "secret" in page.url) == ([LOGIN] * 2, [None] * 2, False)


def test_netrc_as_people_write_it():
    text = """
        machine a login me password #1

        # machine b login old password old
        machine B
          password "two \\"words" account x login machine
        macdef init
          machine c login no

        machine a login later
        default login anyone password everywhere
    """
    assert parse_netrc(text) == {"a": ("me", "#1"), "b": ("machine", 'two "words')}


@given(st.lists(st.sampled_from(["machine", "login", "password", "macdef", "#", '"', '""', "\\", "h", "\n\n"])))
def test_no_netrc_gives_away_the_default_password(words):
    logins = parse_netrc(" ".join(words) + "\n\nend\ndefault login anyone password everywhere")
    assert all(password != "everywhere" for _, password in logins.values())


def test_a_redirect_gets_the_login_of_its_own_host_and_cookies(server, client, private_home):
    there = f"http://localhost:{server.server_port}"
    server.answers = {"/a": reply(302, Location=f"{there}/b", Set_Cookie="a=1"), "/c": b"x"}
    server.answers["/b"] = reply(302, Location=f"{server.url}/c")
    (private_home / ".netrc").write_text("machine localhost login me password secret\n")
    client.page(f"{server.url}/a")
    assert logins(server) == [None, LOGIN, None]
    assert [headers["Cookie"] for _, headers in server.requests] == [None, None, "a=1"]


@pytest.mark.parametrize("named_in", ["the system's bundle", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_sites_certificate_is_trusted(serve, client, tmp_path, monkeypatch, named_in):
    need("openssl")
    server = serve(self_signed(tmp_path))
    server.answers["/f"] = b"x"
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    if named_in.isupper():
        monkeypatch.setenv(named_in, str(tmp_path / "cert"))
    else:
        monkeypatch.setattr(trust, "_SYSTEM_BUNDLES", (str(tmp_path / "cert"),))
    assert client.page(f"{server.url}/f").body == b"x"


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("example.org", ["example.org", "a.Example.org."], ["badexample.org", "example.org.uk"]),
        (".example.org, *.test", ["example.org", "a.test"], ["test.org"]),
        ("::1,[fd00::2],[fd00::3]:80", ["::1", "fd00:0::2", "fd00::3"], ["::2", "127.0.0.1"]),
        ("10.0.0.0/8 fe80::/10,[fd00::]/8", ["10.1.2.3", "fe80::1", "fd11::1"], ["11.0.0.1", "::1", "ten"]),
        ("a:80,b:8080,http://c/", ["a", "c"], ["b"]),
        ("a,*", ["b", "::1"], []),
        (",,.,[", [], ["a"]),
    ],
)
def test_no_proxy(no_proxy, direct, proxied):
    env = {"http_proxy": "proxy:3128", "NO_PROXY": no_proxy}
    chosen = [proxy_for("http", host, 80, env) for host in direct + proxied]
    assert chosen == [None] * len(direct) + ["http://proxy:3128"] * len(proxied)


@given(st.text("[]:/.,*0123af %"), st.sampled_from(["a.f", "::1", "10.0.0.1"]))
def test_any_no_proxy_can_be_read(no_proxy, host):
    assert proxy_for("https", host, 443, {"ALL_PROXY": "socks://p", "no_proxy": no_proxy}) in (None, "socks5://p")


def test_each_redirect_chooses_its_proxy(serve, client, monkeypatch):
    origin, proxy = serve(), serve()
    origin.answers["/a"] = reply(302, Location="http://upstream.invalid/b")
    proxy.answers["http://upstream.invalid/b"] = b"x"
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "[::1],127.0.0.1")
    assert (client.page(f"{origin.url}/a").body, len(proxy.requests)) == (b"x", 1)


def test_through_a_socks_proxy(server, client, monkeypatch):
    def relay():
        with suppress(OSError), listener.accept()[0] as near, socket.create_connection(server.server_address) as far:
            near.recv(100)
            near.sendall(b"\5\0")
            asked.append(near.recv(100))
            near.sendall(b"\5\0\0\1" + bytes(6))
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                (far if ready is near else near).sendall(data)

    server.answers["/f"], asked = b"x", []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        monkeypatch.setenv("all_proxy", f"socks5h://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.delenv("http_proxy")
        assert client.page("http://upstream.invalid/f").body == b"x"
    assert b"upstream.invalid" in asked[0]


def test_a_silent_socks_proxy_is_given_up(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(TransferError, match="proxy"):
        monkeypatch.setenv("http_proxy", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        HttpClient(Patience(timeout=0.05)).page("http://upstream.invalid/f")


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(client, monkeypatch):
    with refusing_url() as dead, pytest.raises(TransferError, match="proxy") as failure:
        monkeypatch.setenv("http_proxy", dead.replace("http://", "socks4://me:secret@"))
        client.page("http://upstream.invalid/f")
    assert "secret" not in str(failure.value)


def test_the_suite_reaches_no_outside_host():
    for host in ("sources.easybuild.io", "ftp.gnu.org", "ftpmirror.gnu.org"):
        assert proxy_for("https", host, 443, os.environ).startswith("http://127.0.0.1:")
