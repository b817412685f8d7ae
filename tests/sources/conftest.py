import os

import pytest

from stoker.settings import settings_under
from stoker.sources.fetch import Fetcher
from stoker.system.http.retry import Patience
from tests.sources.servers import web_servers


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """No test here may reach the developer's package index."""
    for name in list(os.environ):
        if name.startswith("PIP_") or name.endswith("_CA_BUNDLE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/file")  # loading the system's certificates takes longer than a test
    monkeypatch.setenv("SSL_CERT_DIR", "/")


@pytest.fixture
def serve():
    with web_servers() as start:
        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "sources"


@pytest.fixture
def fetch(tmp_path):
    """Gives the path; `last` has the rest. `beside` are the other sources of the same run."""

    def run(source, beside=(), **choices):
        settings = settings_under(tmp_path, **{"fallback_mirrors": (), **choices})
        with Fetcher(settings, run.warnings.append, Patience(first_delay=0.001)) as fetcher:
            fetcher.expect([source, *beside])
            run.last = fetched = fetcher.fetch(source)
            return fetched.path

    run.warnings = []
    return run
