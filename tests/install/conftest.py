import subprocess
from functools import cache

import pytest


@cache
def namespaces_work():
    return subprocess.run("unshare -Urmnpf --mount-proc true", shell=True, capture_output=True).returncode == 0


@pytest.fixture
def namespaces():
    if not namespaces_work():
        pytest.skip("this machine allows no namespaces")


@pytest.fixture(params=["--namespaces", "--no-namespaces"])
def mode(request):
    if request.param == "--namespaces":
        request.getfixturevalue("namespaces")
    return request.param
