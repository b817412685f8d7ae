"""The folder of one run, on a file system that the nodes share."""

import os
import time
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from stoker.errors import InputError
from stoker.schedule.events import Outcome
from stoker.schedule.record import RunRecord
from stoker.settings import Settings

FORMAT = 1
Value = TypeVar("Value")


class Submission(Struct, frozen=True):
    record: RunRecord  # with the outcomes that were known without a job
    jobs: dict[str, str]  # Slurm's number for each other task
    format: int = FORMAT


class _RunFormat(Struct):
    format: int


def runs_dir(settings: Settings) -> Path:
    return settings.log_dir / ".runs"


class RunFolder:
    """A job's files are named by the position of its task."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, settings: Settings) -> "RunFolder":
        path = runs_dir(settings) / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        path.mkdir(parents=True)
        return cls(path)

    def write(self, name: str, value: object) -> None:
        draft = self.path / f".{name}.{os.urandom(4).hex()}"
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(self.path / name)

    def read(self, name: str, kind: type[Value]) -> Value | None:
        try:
            return msgspec.json.decode((self.path / name).read_bytes(), type=kind)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise InputError(f"this record of a run is damaged: {error}", file=self.path / name) from None

    def submission(self) -> Submission:
        stamp = self.read("run.json", _RunFormat)
        if stamp and stamp.format > FORMAT:
            cause = f"the run has format {stamp.format}; this stoker reads {FORMAT}"
            raise InputError(cause, file=self.path, hint="upgrade stoker")
        if (submission := self.read("run.json", Submission)) is None:
            raise InputError("no run was submitted from this folder", file=self.path)
        return submission

    def output(self, position: int) -> Path:
        return self.path / f"{position}.out"

    def outcome(self, position: int) -> Outcome | None:
        return self.read(f"{position}.outcome", Outcome)

    def reason_to_cancel(self, position: int) -> str | None:
        return self.read(f"{position}.cancel", str)
