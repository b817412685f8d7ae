import subprocess

import pytest


@pytest.fixture
def cluster(site, slurm):
    site.wrapper = slurm
    return site


def ask(site, *words):
    return subprocess.run([*site.wrapper, *words], capture_output=True, text=True, check=True).stdout.strip()
