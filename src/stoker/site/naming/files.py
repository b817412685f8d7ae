"""Which of the site's files defines which scheme. They are only searched here, and not run."""

import os
import re
from functools import cache
from glob import glob
from pathlib import Path

from stoker.errors import InputError
from stoker.system.text import decode

_CLASS = re.compile(r"^class\s+(\w+)\s*\(", re.MULTILINE)


@cache
def scheme_files(patterns: tuple[str, ...]) -> dict[Path, str]:
    """Each with its text. As for `eb`, a pattern may match nothing."""
    files = (Path(file) for pattern in patterns for file in sorted(glob(pattern)) if file.endswith(".py"))
    try:
        return {file: decode(file.read_bytes()) for file in files if os.path.basename(file) != "__init__.py"}
    except OSError as error:
        raise InputError(f"a naming scheme can't be read: {error.strerror}", file=error.filename) from None


@cache
def defined_schemes(patterns: tuple[str, ...]) -> dict[str, Path]:
    return {name: file for file, text in scheme_files(patterns).items() for name in _CLASS.findall(text)}
