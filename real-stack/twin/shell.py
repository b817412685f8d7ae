"""Running programs, and making a folder once."""

import hashlib
import json
import shlex
import shutil
import subprocess
from collections.abc import Callable
from fcntl import LOCK_EX, flock
from pathlib import Path
from typing import Any


class TwinError(Exception):
    pass


def run(*command: object, **details: Any) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL, **details)
    if done.returncode:
        raise TwinError(f"failed: {shlex.join(words)}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:10]


def made_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Several runs may share the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.made").open("a") as mark:
        flock(mark, LOCK_EX)
        if not Path(mark.name).stat().st_size:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            mark.write("yes")
    return folder
