"""Caches on a web server and in S3, both on loopback."""

import io
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from stoker.errors import InputError
from stoker.store.cache import keys, places
from stoker.store.cache.entry import DamagedEntryError
from stoker.store.cache.restore import BinaryCache
from stoker.system.http.retry import Patience
from tests.helpers import wait_until
from tests.store.cache.caching import restore
from tests.store.fixtures import call, install, spec_of, store_at


class Files(SimpleHTTPRequestHandler):
    def do_PUT(self):
        if self.path.startswith("/login/"):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(302)
            self.send_header("Location", "/")
            self.end_headers()
            return
        file = Path(self.translate_path(self.path))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(201)
        self.end_headers()

    def send_head(self):
        if self.path.startswith("/unlisted") and not os.path.isfile(self.translate_path(self.path)):
            return self.forbid("AccessDenied")
        if self.path.startswith("/expired"):
            return self.forbid("InvalidAccessKeyId")
        return self.send_error(503) if self.path.startswith("/down/") else super().send_head()

    def forbid(self, code):
        body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        self.send_response(403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return io.BytesIO(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    monkeypatch.setattr(places, "WEB_PATIENCE", Patience(first_delay=0.001))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def web(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path / "www")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def public(tmp_path):
    return keys.generate(tmp_path / "key")


@pytest.fixture
def push(store, capsys, tmp_path, public):
    def push(url):
        options = ("--prefix", store.settings.prefix, "--cache", url, "--signing-key", tmp_path / "key", "--json")
        status, text, errors = call(capsys, "cache", "push", *options)
        return [row["state"] for row in json.loads(text)["modules"]] if status == 0 else errors

    return push


def test_through_a_web_server(store, web, push, public, tmp_path):
    spec = install(store, "pkg/1")
    assert [push(web), push(web)] == [["pushed"], ["present"]]
    other = restore(spec, tmp_path / "other", web, trusted_keys=(public,))
    assert other.manifest("pkg/1").restored_from == web.replace("user:secret@", "")
    assert restore(spec_of("pkg/2"), tmp_path / "other", web, trusted_keys=(public,)) == []
    next((tmp_path / "www").rglob("*.zst")).write_text("<html>")
    with pytest.raises(DamagedEntryError, match="cut short"):
        restore(spec, tmp_path / "third", web, trusted_keys=(public,))
    assert push(web) == ["pushed"]


def test_a_push_that_is_sent_to_a_login_page_fails(store, web, push, tmp_path):
    install(store, "pkg/1")
    (tmp_path / "www").mkdir()
    assert "answers 302" in push(f"{web}/login")


def test_a_remote_cache_needs_keys(store, web, capsys):
    spec = install(store, "pkg/1")
    status, _, errors = call(capsys, "cache", "push", "--prefix", store.settings.prefix, "--cache", web)
    assert (status, "must be signed" in errors, "secret" in errors) == (2, True, False)
    with pytest.raises(InputError, match="needs a trusted key"):
        restore(spec, store.settings.prefix, web)
    assert "not used with --offline" in restore(spec, store.settings.prefix, web, offline=True)[0]


def test_a_cache_that_is_down_is_reported_once_and_the_next_is_tried(store, web, push, public, tmp_path):
    spec, refusals = install(store, "pkg/1"), []
    push(web)
    cache = BinaryCache(store_at(tmp_path, caches=(f"{web}/down", web), trusted_keys=(public,)).settings)
    assert [cache.find(spec, refusals.append).cache for _ in range(2)] == [1, 1]
    assert ["answers 503" in refusal.cause for refusal in refusals] == [True]


def test_403_for_a_missing_file_is_a_miss(store, web, push, public, tmp_path):
    spec, refusals = install(store, "c++/1"), []
    assert push(f"{web}/unlisted") == ["pushed"]
    cache = BinaryCache(store_at(tmp_path, caches=(f"{web}/unlisted",), trusted_keys=(public,)).settings)
    assert cache.find(spec_of("other/1"), refusals.append) is None
    assert (cache.find(spec, refusals.append).record.module, refusals) == ("c++/1", [])


def log_in_to_s3(endpoint, monkeypatch):
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def test_403_from_s3_is_a_miss_unless_the_login_is_refused(store, web, push, public, tmp_path, monkeypatch):
    pytest.importorskip("s3fs").S3FileSystem.clear_instance_cache()
    log_in_to_s3(web.replace("user:secret@", ""), monkeypatch)
    spec, refusals = install(store, "pkg/1"), []
    assert push(f"{web}/unlisted") == ["pushed"]
    cache = BinaryCache(store_at(tmp_path, caches=("s3://expired", "s3://unlisted"), trusted_keys=(public,)).settings)
    assert cache.find(spec_of("other/1"), refusals.append) is None
    assert cache.find(spec, refusals.append).record.module == "pkg/1"
    assert [refusal.cause for refusal in refusals] == ["the cache s3://expired can't be used: InvalidAccessKeyId"]


@pytest.fixture
def s3(tmp_path, monkeypatch):
    weed = shutil.which("weed") or pytest.skip("needs weed, from conda-forge's seaweedfs")
    s3fs = pytest.importorskip("s3fs")
    s3fs.S3FileSystem.clear_instance_cache()
    with ExitStack() as stack:
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    log_in_to_s3(f"http://127.0.0.1:{ports['s3.port']}", monkeypatch)
    options = ["-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
    options += [f"-dir={tmp_path}", "-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]

    def takes_files():
        assert server.poll() is None, (tmp_path / "weed.log").read_text()[-2000:]
        with suppress(Exception):
            socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
            system = s3fs.S3FileSystem(skip_instance_cache=True)
            system.makedirs("bucket", exist_ok=True)
            system.pipe("bucket/ready", b"yes")
            return True

    with open(tmp_path / "weed.log", "w") as log:
        server = subprocess.Popen([weed, "server", *options], cwd=tmp_path, stdout=log, stderr=log)
    try:
        wait_until(takes_files)
        yield "s3://bucket/cache"
    finally:
        server.kill()
        server.wait()


@pytest.mark.slow
def test_through_s3(store, s3, push, public, tmp_path, capsys):
    noise = os.urandom(60 << 20)  # enough for an upload in parts
    big, small = install(store, "big/1", fill=lambda root: (root / "data").write_bytes(noise)), install(store, "c++/1")
    assert [push(s3), push(s3)] == [["pushed", "pushed"], ["present", "present"]]
    assert (
        restore(big, tmp_path / "other", s3, trusted_keys=(public,)).install_dir("big/1") / "data"
    ).read_bytes() == noise
    entries = json.loads(call(capsys, "cache", "list", "--cache", s3, "--verify", "--json")[1])["entries"]
    assert [(entry["module"], entry["signer"], entry["problem"]) for entry in entries] == [
        ("big/1", public, ""),
        ("c++/1", public, ""),
    ]
    assert "deleted big/1" in call(capsys, "cache", "prune", "--cache", s3, "--max-size", "1M")[1]
    assert restore(big, tmp_path / "third", s3, trusted_keys=(public,)) == []
    assert restore(small, tmp_path / "third", s3, trusted_keys=(public,)).installed("c++/1")
