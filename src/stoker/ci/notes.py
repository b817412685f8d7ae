"""What each job left in this checkout when it last passed. Disposable: it explains plans and feeds later keys."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from stoker.ci.inputs.project import file_name, state_dir
from stoker.system.atomic import replace_file


class LastPass(Struct, frozen=True):
    ingredients: dict[str, str]
    outputs: dict[str, str]
    seconds: float = 0


def _file(root: Path, job: str) -> Path:
    return state_dir(root) / "notes" / f"{file_name(job)}.json"


def read_note(root: Path, job: str) -> LastPass | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(root, job).read_bytes(), type=LastPass)
    return None


def write_note(root: Path, job: str, note: LastPass) -> None:
    _file(root, job).parent.mkdir(parents=True, exist_ok=True)
    replace_file(_file(root, job), msgspec.json.encode(note))
