"""Copies of the checkout's files for a tree at another path, from which nothing leads back into the checkout."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

# The files by which an environment finds itself, and its editable installs.
_HOLDS_PATHS = re.compile(r"(?:/\.?bin/[^/]+|/pyvenv\.cfg|\.pth|\.egg-link|/_+editable_[^/]*\.py)$")
LARGEST_SCRIPT = 2**20


class Rehoming:
    def __init__(self, top: Path, tree: Path, kept: Sequence[Path] = ()) -> None:
        """Paths into `kept` stay as they are."""
        self._tree = str(tree)
        others = "".join(rf"(?!{_whole(place)})" for place in kept)
        self._pattern = re.compile(rf"((?<![\w./-])(?:-[A-Za-z]+)?){others}{_whole(top)}")

    def text(self, text: str) -> str:
        """As in PYTHONPATH, -I options and the first line of a script."""
        return self._pattern.sub(lambda found: found[1] + self._tree, text)

    def copy(self, source: Path, target: Path, check: Callable[[], None]) -> None:
        """`check` may end it, before each file."""
        check()
        if source.is_symlink():
            target.symlink_to(self.text(os.readlink(source)))
        elif source.is_dir():
            target.mkdir()
            for each in source.iterdir() if os.access(source, os.R_OK | os.X_OK) else ():
                self.copy(each, target / each.name, check)
        elif source.is_file() and os.access(source, os.R_OK):
            is_script = _HOLDS_PATHS.search(str(source)) and source.stat().st_size <= LARGEST_SCRIPT
            if is_script and b"\0" not in (content := source.read_bytes()):
                target.write_bytes(os.fsencode(self.text(os.fsdecode(content))))
                shutil.copymode(source, target)
            else:
                shutil.copy2(source, target)


def _whole(path: Path) -> str:
    return rf"{re.escape(str(path))}(?![^/:;,\s\"'])"
