"""Keep what a run would lose or wrongly build on: a person's edits, and files that a kill left half written."""

import os
import shutil
import tempfile
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.ingredients import printable
from stoker.ci.model import Job
from stoker.ci.state.checkout import CheckoutState
from stoker.ci.state.folder import file_name
from stoker.system.files import read_if_there
from stoker.system.tracing.trace import Trace, is_among


class WriteLog:
    """The files that a job is about to write, on disk as it goes, so that they are known after any kill."""

    def __init__(self, job: Job, state: CheckoutState) -> None:
        self._file = state.folder / "writing" / file_name(job.name)
        self._start = os.fsencode(state.root) + b"/"
        self._is_needed = bool(job.products or job.tests)
        self._descriptor: int | None = None
        self.spared: Container[str] = ()  # a person's files stay theirs, whatever the job does to them

    def begin(self) -> None:
        if self._is_needed:
            self._file.parent.mkdir(exist_ok=True)
            self._descriptor = os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def add(self, location: bytes) -> None:
        path = os.fsdecode(location.removeprefix(self._start).rstrip(b"/"))
        if self._descriptor is not None and location.startswith(self._start) and path not in self.spared:
            os.write(self._descriptor, location + b"\0")

    def as_trace(self) -> Trace:
        content = read_if_there(self._file)
        return Trace(is_complete=content is not None, written=set((content or b"").split(b"\0")[:-1]))

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)


class Rescue:
    """Its copies lie in `.stoker/kept`, in a new folder for each run that has any."""

    def __init__(self, job: Job, state: CheckoutState) -> None:
        self.job = job
        self.state = state
        self._copied: dict[str, str] = {}

    @cached_property
    def _folder(self) -> Path:
        (self.state.folder / "kept").mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self.state.folder / "kept"))

    def _place_for(self, path: str) -> Path:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        return self._folder / path

    def after_a_kill(self, log: WriteLog) -> Iterator[str]:
        """Yields warnings. The files are moved and not deleted, since a person may have mended one since."""
        root, written = self.state.root, log.as_trace().written
        paths = [
            path
            for path in (patterns.on_disk(root, self.job.products) if written else ())
            if is_among(os.fsencode(root / path), written) and not self.state.is_by_a_job(path, self.job.name)
        ]
        for path in paths:
            shutil.move(root / path, self._place_for(path))
        log.clear()
        if paths:
            yield f"its last run was killed; {printable(paths[0])} and all else that it wrote went to {self._folder}"

    def copy(self, edited: Iterable[str]) -> None:
        for path in edited:
            self._copied[path] = self.state.digests.of(path)
            shutil.copy2(self.state.root / path, self._place_for(path), follow_symlinks=False)

    def overwritten(self) -> Iterator[str]:
        """Yields warnings, and drops the copies that turned out to be needless."""
        lost = [path for path, content in self._copied.items() if self.state.digests.of(path) != content]
        for path in self._copied.keys() - set(lost):
            (self._folder / path).unlink()
            with suppress(OSError):
                os.removedirs((self._folder / path).parent)
        if lost:
            more = f" and {len(lost) - 1} more" * (len(lost) > 1)
            yield f"its command overwrote edits to {printable(lost[0])}{more}; they are kept in {self._folder}"
