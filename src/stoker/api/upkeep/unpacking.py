"""Write recipes that lie in no folder of recipes to files, so that `eb` and Slurm jobs can read them too."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from stoker.settings import Settings
from stoker.system.atomic import replace_file
from stoker.system.files import read_if_there


def unpacked(files: Mapping[str, bytes], settings: Settings, shelf: str = "unpacked") -> Path:
    """A folder that is named after what it holds. A script is made executable."""
    listing = sorted((name, sha256(content).hexdigest()) for name, content in files.items())
    folder = settings.index_dir / shelf / sha256(ascii(listing).encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)  # the install or the lock file may be shut to others
    for name, content in files.items():
        if read_if_there(file := folder / name) != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, content, 0o755 if content.startswith(b"#!") else 0o644)
    return folder
