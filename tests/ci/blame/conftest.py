import json
import subprocess

import pytest

from tests.helpers import STOKER

PIPELINE = '[jobs.test]\nrun = "python -S -m unittest -v test_a"\ntests = true\n'


def suite(**bodies):
    """The text of test_a.py. `runs()` counts its own calls, over all runs and work trees."""
    head = "import os, unittest\nSTATE = []\n"
    head += (
        "def runs():\n    with open(os.environ['TALLY'], 'a') as f:\n        f.write('x')\n        return f.tell()\n"
    )
    tests = "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    return f"{head}class T(unittest.TestCase):\n{tests}"


class Blamed:
    """A checkout whose test `x` passes while the file v starts with 1."""

    def __init__(self, checkout):
        self.checkout = checkout
        checkout.env |= {"TALLY": str(checkout.folder / "tally"), "PYTHONDONTWRITEBYTECODE": "1"}
        (checkout.folder / "tmp").mkdir()
        checkout.env["TMPDIR"] = str(checkout.folder / "tmp")
        checkout.write(PIPELINE, {"test_a.py": suite(x="assert open('v').read()[0] == '1'"), "v": "1"})

    def commit(self, pipeline=None, files=None, **named):
        self.checkout.write(pipeline, (files or {}) | named)
        self.checkout.commit()
        return self.git("rev-parse", "HEAD")

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.checkout.root, text=True).strip()

    def failures(self, *words, status=1, **env):
        jobs = self.checkout.jobs(*words, status=status, **env).values()
        return {test["id"].rpartition("test_")[2]: test for job in jobs for test in job["failures"]}

    def blames(self, *words, **options):
        return {name: test["blame"] for name, test in self.failures(*words, **options).items()}

    def tests(self, *words, status=0):
        options = {"cwd": self.checkout.root, "env": self.checkout.env, "capture_output": True, "text": True}
        self.last = subprocess.run([*STOKER, "tests", *words, "--json"], **options)
        assert self.last.returncode == status, self.last.stdout + self.last.stderr
        return json.loads(self.last.stdout or "null")

    def snapshot(self):
        files = (path for path in self.checkout.root.rglob("*") if path.is_file() and ".stoker" not in path.parts)
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture
def project(checkout):
    return Blamed(checkout)
