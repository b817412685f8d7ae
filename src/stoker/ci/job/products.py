"""The files that a job makes in the checkout, told apart from leftovers, from other jobs' files and from the user's.

stoker deletes a file only if this job, or a restore of it, created the file, and git does not track it.
"""

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.inputs import git
from stoker.ci.inputs.project import file_name, state_dir
from stoker.system.atomic import replace_file

Stamps = dict[str, tuple[int, int, int]]


def _claims_file(root: Path, job: str) -> Path:
    return state_dir(root) / "made" / file_name(job)


def _claims(root: Path, job: str) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return set(map(os.fsdecode, msgspec.msgpack.decode(_claims_file(root, job).read_bytes(), type=list[bytes])))
    return set()


class Products:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.job = assignment.job
        self.root = assignment.root
        self._own = _claims(self.root, self.job.name) if self.job.products else set()
        self._before: Stamps = {}

    def remove_own(self, keep: Container[str]) -> None:
        """What the job made earlier, less `keep`, the files of its needs, and those that its patterns have dropped."""
        old = {path for path in self._own if path not in keep and patterns.matches(self.job.products, path)}
        if not old:
            return
        old -= git.tracked_files(self.root)
        old.difference_update(*self.assignment.fed().values())
        for path in old.intersection(patterns.on_disk(self.root, self.job.products)):
            if (self.root / path).parent.resolve().is_relative_to(self.root):
                (self.root / path).unlink()
        self._claim(self._own - old)

    def claim(self, created: Iterable[str]) -> None:
        self._claim(self._own.union(created))

    def _claim(self, paths: set[str]) -> None:
        if paths != self._own:
            self._own, file = paths, _claims_file(self.root, self.job.name)
            file.parent.mkdir(exist_ok=True)
            replace_file(file, msgspec.msgpack.encode(list(map(os.fsencode, paths))))

    def before_run(self) -> None:
        incremental = self.job.incremental
        self.remove_own({path for path in self._own if incremental and not patterns.matches(self.job.reports, path)})
        self._before = self._stamps(self.job.outputs) | self._stamps(self.job.reports)

    def after_run(self) -> None:
        """However it ended."""
        self.claim((self._stamps(self.job.outputs) | self._stamps(self.job.reports)).keys() - self._before.keys())

    def _stamps(self, wanted: tuple[str, ...]) -> Stamps:
        stamps = {}
        for path in patterns.on_disk(self.root, wanted):
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(self.root, path))
                stamps[path] = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return stamps

    def reports(self) -> list[str]:
        return [path for path, stamp in self._stamps(self.job.reports).items() if stamp != self._before.get(path)]

    def outputs(self) -> tuple[list[str], list[str]]:
        """The job's outputs, and those of them that nobody is known to have made: `make` may find nothing to do."""
        stamps = self._stamps(self.job.outputs)
        made = [path for path, stamp in stamps.items() if stamp != self._before.get(path) or path in self._own]
        untouched = [path for path in sorted(stamps.keys() - made) if path not in self._of_neighbours]
        if made and self.assignment.turn:  # they may as well be a rival's
            untouched = []
        unknown = sorted(set(untouched) - git.tracked_files(self.root)) if untouched else []
        return sorted([*made, *untouched]), unknown

    @cached_property
    def _of_neighbours(self) -> set[str]:
        return set().union(*(_claims(self.root, name) for name in self.assignment.neighbours))


def behind_links(root: Path, outputs: Iterable[str]) -> Iterator[str]:
    """The project's files that outputs only lead to."""
    for path in outputs:
        if os.path.islink(full := os.path.join(root, path)):
            target = Path(os.path.realpath(full))
            if target.is_relative_to(root) and not Path(full).is_relative_to(target):
                yield from patterns.walk(root, str(target.relative_to(root)))
