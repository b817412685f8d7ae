"""What each job left in this checkout when it last passed. Disposable: it explains plans and feeds later keys."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from stoker.ci import patterns
from stoker.ci.ingredients import JobIngredient, digest, digest_of_files
from stoker.ci.model import Job
from stoker.ci.state.folder import file_name
from stoker.ci.state.footprint import Footprint
from stoker.errors import StokerError
from stoker.system.atomic import replace_file


class LastPass(Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    ingredients: tuple[JobIngredient, ...] = ()
    outputs: dict[str, str] = {}  # paths with their digests
    above: str = ""  # a hash of the outputs of all the jobs above it
    footprint: Footprint | None = None  # of an incremental job: what made the outputs that it builds on
    seconds: float = 0

    @cached_property
    def outputs_digest(self) -> str:
        return digest_of_files(self.outputs)

    @cached_property
    def files(self) -> patterns.FileSet:
        return patterns.FileSet(sorted(self.outputs))

    @cached_property
    def lineage(self) -> str:
        return digest((self.outputs_digest, self.above)) if self.outputs else self.above


class Notes:
    def __init__(self, state: Path) -> None:
        self._folder = state / "notes"
        self._known: dict[str, LastPass | None] = {}
        self._answers: dict[str, tuple[set[str], set[str]]] = {}

    def of(self, job: str) -> LastPass | None:
        if job not in self._known:
            self._known[job] = None
            with suppress(OSError, msgspec.DecodeError):
                self._known[job] = msgspec.json.decode(self._file(job).read_bytes(), type=LastPass)
        return self._known[job]

    def _file(self, job: str) -> Path:
        return self._folder / f"{file_name(job)}.json"

    def of_need(self, job: str) -> LastPass:
        if (note := self.of(job)) is None:
            raise StokerError(f"the record of what {job} made is gone from {self._folder}")
        return note

    def that_made(self, wanted: Sequence[str], needs: Sequence[str]) -> set[str]:
        """Those of these finished jobs with an output that may match. Each is asked once about each pattern."""
        found: set[str] = set()
        for pattern in patterns.wanted(wanted):
            asked, makers = self._answers.setdefault(pattern, (set(), set()))
            unasked = set(needs) - asked
            asked |= unasked
            makers.update(need for need in unasked if self.of_need(need).files.of(pattern))
            found |= makers.intersection(needs) if makers else set()
        return found

    def above(self, job: Job) -> str:
        lineages = sorted({self.of_need(need).lineage for need in job.needs} - {""})
        return digest(lineages) if len(lineages) > 1 else "".join(lineages)

    def write(self, job: str, note: LastPass) -> None:
        if note != self.of(job):
            self._folder.mkdir(exist_ok=True)
            replace_file(self._file(job), msgspec.json.encode(note))
            self._known[job] = note

    def suppose(self, job: str, note: LastPass) -> None:
        """For a forecast, which writes nothing."""
        self._known[job] = note

    def forget(self, job: str) -> None:
        """Another process may have written it."""
        self._known.pop(job, None)
