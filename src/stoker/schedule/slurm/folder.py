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
from stoker.schedule.slurm.commands import Cluster
from stoker.settings import Settings
from stoker.system.atomic import replace_file

FORMAT = 1
SILENCE_SECONDS = 900  # after which a process that was submitting counts as gone
Value = TypeVar("Value")


class Submission(Struct, frozen=True):
    record: RunRecord  # with the outcomes that were known without a job
    jobs: dict[str, str]  # Slurm's number for each other task
    format: int = FORMAT
    cluster: str | None = None  # None: the local one
    user: int | None = None  # None: the folder's owner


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

    def write(self, name: str, value: object, mode: int | None = None) -> None:
        replace_file(self.path / name, msgspec.json.encode(value), mode)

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

    def cluster(self) -> Cluster:
        run = self.submission()
        return Cluster(run.cluster, self.path.stat().st_uid if run.user is None else run.user)

    def is_being_submitted(self) -> bool:
        return time.time() - (self.read("submitting", float) or 0) < SILENCE_SECONDS

    def note_submitting(self, *, still: bool) -> None:
        self.write("submitting", time.time() if still else 0.0)
