"""The inputs of jobs, with their digests. Many jobs have the same, so a listing is kept once, named by its hash."""

import hashlib
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stoker.system.atomic import replace_file

KEPT_SECONDS = 7 * 86400  # a job may wait that long in Slurm's queue


class Listings:
    def __init__(self, state: Path) -> None:
        self._folder = state / "inputs"
        self._of_this_run: dict[str, bytes] = {}

    def add(self, files: Mapping[str, str]) -> str:
        content = os.fsencode("\0".join(map("\0".join, files.items())))
        name = hashlib.sha256(content).hexdigest()
        self._of_this_run[name] = content
        return name

    def get(self, name: str) -> dict[str, str] | None:
        try:
            content = self._of_this_run[name] if name in self._of_this_run else (self._folder / name).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(content).hexdigest() != name:
            return None
        words = os.fsdecode(content).split("\0")
        return dict(zip(words[::2], words[1::2], strict=False))

    def save(self) -> None:
        self._folder.mkdir(exist_ok=True)
        for name, content in self._of_this_run.items():
            if not (self._folder / name).exists():
                replace_file(self._folder / name, content)
        for file in self._folder.iterdir():
            with suppress(OSError):  # it may be a colleague's
                if file.name in self._of_this_run:
                    file.touch()
                elif time.time() - file.stat().st_mtime > KEPT_SECONDS:
                    file.unlink()
