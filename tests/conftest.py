import gc
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

from stoker.sources.pypi.config import read_pip_config
from tests.helpers import Site
from tests.slurm import private_slurm

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=20)
# A forked child must not collect an earlier test's garbage: a zstd compressor would wait for threads that it lacks.
os.register_at_fork(after_in_child=gc.freeze)


def pytest_configure(config):
    settings.load_profile("quick" if config.getoption("quick") else "seeded")


@pytest.fixture(autouse=True, scope="session")
def no_way_out():
    """A download that fails tries public mirrors. So all but loopback and pip's index goes to a proxy that is down."""
    indexes = [urlsplit(index).hostname or "" for index in read_pip_config(os.environ).indexes]
    with socket.socket() as held, pytest.MonkeyPatch.context() as patch:
        held.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for scheme in ("http", "https", "ftp"):
            patch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{held.getsockname()[1]}")
        patch.setenv("no_proxy", ",".join(["127.0.0.1", "localhost", "files.pythonhosted.org", *filter(None, indexes)]))
        yield


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """pytest lists all earlier folders to number a new one, which is slow with one for each test."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, homes, monkeypatch):
    """No test reads the developer's settings or writes to their home. The recipe index alone is shared."""
    for name in list(os.environ):
        if name.startswith(("STOKER_", "EASYBUILD_", "XDG_", "GITHUB_")):
            monkeypatch.delenv(name)
    home = Path(tempfile.mkdtemp(dir=homes))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(os.getcwd())  # to come back to, as a site's code may go elsewhere
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return home


@pytest.fixture
def stoker():
    """Run the real command line in a process of its own."""

    def run(*words, **options):
        command = [sys.executable, "-m", "stoker", *map(str, words)]
        return subprocess.run(command, **{"capture_output": True, "text": True, "timeout": 300, **options})

    return run


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    """The words that go before a command, to run it beside a real Slurm."""
    with private_slurm(tmp_path_factory.mktemp("slurm")) as words:
        yield words
