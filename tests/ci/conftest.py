import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import STOKER


def program(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


class Checkout:
    """A git repository with a pipeline. Commands can note that they ran with `ran`, which writes outside it."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "project"
        self.cache = folder / "cache"
        self.wrapper = []
        self.root.mkdir()
        program(folder / "bin/ran", f'echo "$JOB_NAME" >> {folder}/ran')
        self.env = {**os.environ, "PATH": f"{folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *words], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=change")

    def clone(self, name="clone"):
        """Go on in a second checkout of the last commit."""
        self.git("clone", ".", self.folder / name)
        self.root = self.folder / name

    def write(self, pipeline=None, files=None):
        for name, text in ({"stoker.toml": pipeline} if pipeline else {}).items() | (files or {}).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def command(self, action, *words):
        return [*self.wrapper, *STOKER, "ci", action, "--cache", str(self.cache), *map(str, words)]

    def ci(self, action, *words, status=0, **env):
        options = {"cwd": self.root, "env": self.env | env, "capture_output": True, "text": True, "timeout": 300}
        self.last = subprocess.run(self.command(action, *words), **options)
        assert self.last.returncode == status, self.last.stdout + self.last.stderr
        return self.last

    def jobs(self, *words, action="run", **options):
        return {job["name"]: job for job in json.loads(self.ci(action, "--json", *words, **options).stdout)["jobs"]}

    def states(self, *words, **options):
        return {name: job["state"] for name, job in self.jobs(*words, **options).items()}

    def ran(self, *words, **options):
        """Run the pipeline, and return the jobs whose commands were started."""
        (self.folder / "ran").write_text("")
        self.jobs(*words, **options)
        return sorted((self.folder / "ran").read_text().splitlines())


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)
