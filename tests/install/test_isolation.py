"""The host stays out of builds."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

LEAKS = dict.fromkeys(("CPATH", "PYTHONPATH", "LD_LIBRARY_PATH", "EBROOTZLIB", "LOADEDMODULES", "LM_KEY"), "/leak")


def test_builds_start_from_a_clean_environment(site, mode):
    env = {**os.environ, **LEAKS, "PATH": f"/leak:{os.environ['PATH']}"}
    site.build(site.script("a", "env > env"), mode, env=env)
    seen = (site.installed("a") / "env").read_text()
    assert "/leak" not in seen
    assert f"HOME={os.environ['HOME']}\n" not in seen
    assert "PYTHONNOUSERSITE=1\n" in seen


def test_named_variables_are_let_through(site):
    site.build(site.script("a", "env | grep /leak > env"), "--keep-env", "LM_*", env={**os.environ, **LEAKS})
    assert (site.installed("a") / "env").read_text() == "LM_KEY=/leak\n"


@pytest.fixture
def downloader(site):
    """A recipe that talks to a server on the host's loopback, which a network namespace does not reach."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site.script("a", f"curl -fsS --noproxy '*' http://127.0.0.1:{server.server_port}/data.bin")
        server.shutdown()


def test_an_undeclared_download_fails_and_is_named(site, downloader, namespaces):
    output = site.build(downloader, status=1).stdout
    assert "data.bin" in output
    assert "--allow-network a:post-install" in output
    site.build(downloader, "--allow-network", "a:build", status=1)
    site.build(downloader, "--allow-network", "other", status=1)


@pytest.mark.parametrize(
    "words", [["--allow-network", "a:post-install"], ["--allow-network", "a"], ["--no-isolate-network"]]
)
def test_exceptions_open_the_network(site, downloader, words):
    site.build(downloader, *words)
    assert site.module_file("a").exists()


def test_loopback_and_localhost_work_inside(site, namespaces):
    script = (
        "import socket as s; l = s.create_server(('127.0.0.1', 0)); port = l.getsockname()[1];"
        "s.getaddrinfo('localhost', port, s.AF_INET, flags=s.AI_ADDRCONFIG); s.create_connection(('localhost', port));"
        "print([name for _, name in s.if_nameindex() if name.startswith(('lo', 'e'))])"
    )
    site.build(site.script("a", f'python3 -c "{script}" > interfaces'))
    assert (site.installed("a") / "interfaces").read_text() == "['lo']\n"


def test_test_suites_are_told_that_there_is_no_network(site, namespaces):
    site.build(site.script("a", "echo $NO_NETWORK_TESTING $OMPI_MCA_pml > told"))
    assert (site.installed("a") / "told").read_text() == "1 ob1\n"
