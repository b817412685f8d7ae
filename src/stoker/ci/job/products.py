"""The files that a job makes in the checkout, told apart from other jobs' files and from a person's.

stoker deletes a file only if it is just as a job left it, and git does not track it.
"""

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.inputs import git
from stoker.ci.state.byproducts import Byproducts
from stoker.ci.state.checkout import CheckoutState
from stoker.ci.state.digests import ABSENT
from stoker.system.tracing.trace import Opened, Trace, is_among

Stamps = dict[str, tuple[int, int, int]]


class Products:
    def __init__(self, assignment: Assignment, state: CheckoutState) -> None:
        self.assignment = assignment
        self.job = assignment.job
        self.root = assignment.root
        self.state = state
        self._before: Stamps = {}
        self._kept: set[str] = set()
        self.foreign: set[str] = set()  # there before the run, and not as any job left them
        self._made: set[str] = set()
        self.strangers: set[str] = set()  # changed during the run, by none of its processes
        self.built_on: list[str] = []  # see `Byproducts`
        self._real_folder = cache(lambda folder: os.path.realpath(os.path.join(self.root, folder)))

    @cached_property
    def not_sources(self) -> patterns.PatternSet:
        """What any job names as its outputs or reports, and what stoker writes."""
        return patterns.PatternSet(self.state.listings.get(self.assignment.not_sources) or {})

    def remove_own(self, keep: Container[str]) -> None:
        """What the job made earlier, less `keep`, the files of its needs, and those that its patterns have dropped."""
        name, claims = self.job.name, self.state.claims.of(self.job.name)
        old = {path for path in claims if path not in keep and patterns.matches(self.job.products, path)}
        if not old:
            return
        above = (*self.assignment.feeders, *self.assignment.farther)
        old.difference_update(*(self.state.notes.of_need(need).outputs for need in above))
        present = {path for path in old if os.path.lexists(self.root / path)}
        spared = present & git.tracked_files(self.root) if present else set()
        for path in present - spared:
            if self.state.is_by_a_job(path, name) and (self.root / path).parent.resolve().is_relative_to(self.root):
                (self.root / path).unlink()
            else:
                spared.add(path)
        self.state.claims.record(name, {path: claims[path] for path in claims.keys() - (old - spared)})

    def claim(self, files: Mapping[str, str]) -> None:
        self.state.claims.record(self.job.name, self.state.claims.of(self.job.name) | dict(files))

    def before_run(self, builds_on: Mapping[str, str]) -> None:
        """`builds_on` are outputs that stay, if they still have these digests."""
        own = self.state.claims.of(self.job.name)
        self._kept = {path for path in own.keys() & builds_on.keys() if self.state.digests.of(path) == builds_on[path]}
        self.remove_own(self._kept)
        self._before = self._stamps(self.job.outputs) | self._stamps(self.job.reports)
        self.foreign = {path for path in self._before if not self.state.is_by_a_job(path, self.job.name)}

    @property
    def edited(self) -> set[str]:
        """Its earlier files that a person has changed."""
        return self.foreign.intersection(self.state.claims.of(self.job.name))

    def after_run(self, trace: Trace) -> None:
        """However it ended."""
        byproducts = Byproducts(self.job, self.root)
        self.built_on = byproducts.built_on(trace)
        byproducts.record(trace)
        now = self._stamps(self.job.outputs) | self._stamps(self.job.reports)
        changed = {path for path, stamp in now.items() if stamp != self._before.get(path)}
        read = trace.moved.union(*map(_names_of, trace.read.values()))
        if trace.is_complete:
            unwritten = {path for path in changed if not is_among(self._location(path), trace.written)}
            touched = {path for path in unwritten if now[path][:2] == self._before.get(path, ())[:2]}  # as by chmod
            self.strangers, changed = unwritten - touched, changed - (touched & self.foreign)
            edited_in_place = {path for path in self.foreign if is_among(self._location(path), read)}
        else:
            edited_in_place = self.foreign
        self._made = changed - self.strangers - edited_in_place
        stale = (self.foreign | self.strangers | self._before.keys() - now.keys()) - self._made
        own = {path: content for path, content in self.state.claims.of(self.job.name).items() if path not in stale}
        made = {path: self.state.digests.of(path) for path in self._made.union(self._in_others_outputs(trace, read))}
        self.state.claims.record(self.job.name, {path: each for path, each in (own | made).items() if each != ABSENT})

    def _in_others_outputs(self, trace: Trace, read: Container[bytes]) -> Iterator[str]:
        """As CTest's logs in the folder of a build. That job would take them for a person's."""
        start = self._location("")
        written = (location.rstrip(b"/") for location in trace.written if location.startswith(start))
        for path in filter(self.not_sources.__contains__, (os.fsdecode(each[len(start) :]) for each in written)):
            is_new = not is_among(self._location(path), read) or self.state.claims.contents(path)
            if is_new and not patterns.matches(self.job.products, path):
                yield path

    def _location(self, path: str) -> bytes:
        folder, _, name = path.rpartition("/")
        return os.fsencode(os.path.join(self._real_folder(folder), name))

    def _stamps(self, wanted: tuple[str, ...]) -> Stamps:
        return stamps_of(self.root, patterns.on_disk(self.root, wanted))

    def reports(self) -> list[str]:
        return [path for path, stamp in self._stamps(self.job.reports).items() if stamp != self._before.get(path)]

    def outputs(self) -> tuple[list[str], list[str]]:
        """What the job made, and the rest of what matches, less other jobs' files: `make` may find nothing to do."""
        present = patterns.on_disk(self.root, self.job.outputs)
        made = (self._made | self._kept).intersection(present)
        others = self.foreign | self.strangers | self.state.claims.of(self.job.name).keys()
        return sorted(made), [path for path in present if path not in made and path in others]

    def unfinished(self, trace: Trace) -> list[str]:
        return [path for path in sorted(self._made) if trace.unfinished and self._location(path) in trace.unfinished]


def _names_of(opened: Opened) -> tuple[bytes, ...]:
    if opened.stamp is None:
        return ()
    return (
        (opened.location, os.path.realpath(opened.location)) if os.path.islink(opened.location) else (opened.location,)
    )


def stamps_of(root: Path, paths: Iterable[str]) -> Stamps:
    stamps = {}
    for path in paths:
        with suppress(FileNotFoundError):
            status = os.lstat(os.path.join(root, path))
            stamps[path] = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return stamps


def behind_links(root: Path, outputs: Iterable[str]) -> Iterator[str]:
    """The project's files that outputs only lead to."""
    for path in outputs:
        if os.path.islink(full := os.path.join(root, path)):
            target = Path(os.path.realpath(full))
            if target.is_relative_to(root) and not Path(full).is_relative_to(target):
                yield from patterns.walk(root, str(target.relative_to(root)))
