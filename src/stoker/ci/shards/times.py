"""The file of test times that a project commits, so that shards on separate machines are balanced alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from stoker.errors import InputError
from stoker.system.atomic import replace_file
from stoker.system.text import read_text

VERSION = 1
MAX_SIZE = 64 * 2**20
_HINT = "`stoker tests times` writes it anew"


class _TimesVersion(msgspec.Struct):
    version: int


class _TimesFile(_TimesVersion):
    jobs: dict[str, dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e9)]]]


def read_times(file: Path) -> dict[str, dict[str, float]]:
    """Seconds by job and test. The first run comes before the file."""
    if not file.exists():
        return {}
    text = read_text(file, "the file of test times", MAX_SIZE)
    try:
        if (version := msgspec.json.decode(text, type=_TimesVersion).version) != VERSION:
            raise InputError(
                f"the test times have version {version}; this stoker reads {VERSION}", file=file, hint=_HINT
            )
        return msgspec.json.decode(text, type=_TimesFile).jobs
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is no file of test times: {error}", file=file, hint=_HINT) from None


def write_times(file: Path, jobs: Mapping[str, Mapping[str, float]]) -> None:
    """A test on each line, and two digits, so that a new version differs little from the old."""
    rounded = {job: {test: float(f"{seconds:.2g}") for test, seconds in tests.items()} for job, tests in jobs.items()}
    file.parent.mkdir(parents=True, exist_ok=True)
    text = msgspec.json.encode({"version": VERSION, "jobs": rounded}, order="sorted")
    replace_file(file, msgspec.json.format(text, indent=1) + b"\n")
