"""Make the record of a job that passed, and store it unless there is a doubt about it."""

import os
import stat
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.cache.entry import Passed, policy_in_force
from stoker.ci.cache.lookup import JobLookup, key_here
from stoker.ci.footprint.taking import FootprintTaker
from stoker.ci.ingredients import JobIngredients, key_of, printable
from stoker.ci.inputs import git
from stoker.ci.inputs.tree import ProjectTree
from stoker.ci.job.products import Products, behind_links, stamps_of
from stoker.ci.job.searching import texts_in
from stoker.ci.state.footprint import Anchor, Footprint
from stoker.errors import InputError, StokerError
from stoker.schedule.events import Outcome
from stoker.system.secrets import Secrets
from stoker.system.tracing.trace import Trace, is_among


class Keeper:
    def __init__(self, assignment: Assignment, products: Products, lookup: JobLookup, trace: Trace, began: int) -> None:
        """`began` is the time of the job's log then, since the file system may have a clock of its own."""
        self.assignment = assignment
        self.job, self.root = assignment.job, assignment.root
        self.products = products
        self.lookup = lookup
        self.state = lookup.state
        self.trace = trace
        assignment.log.touch()
        self._span = began, assignment.log.stat().st_mtime_ns
        self._outputs, self._others = products.outputs()
        self._reports = products.reports()
        self._stamps = stamps_of(self.root, (*self._outputs, *self._reports))
        settings = assignment.settings
        caches = [os.path.abspath(place) for place in (str(settings.index_dir), *settings.caches)]
        self._taker = FootprintTaker(self.job, trace, lookup.surroundings, caches)

    def record(self, ingredients: JobIngredients, outcome: Outcome) -> Passed:
        """Raises InputError if the job did not make what it names."""
        self._check(self.job.outputs, sorted(self._outputs + self._others))
        if (outcome.tests or {}).get("shard", {}).get("chosen") != 0:  # an empty shard does not start its runner
            self._check(self.job.reports, self._reports)
        behind = {path for path in behind_links(self.root, self._outputs) if printable(path) == path}
        accepted = any(each["status"] == "accepted" for each in (outcome.tests or {}).get("excused", ()))
        digest_of = self.state.digests.of
        return Passed(
            job=self.job.name,
            key=key_of(ingredients),
            outputs={path: digest_of(path) for path in self._outputs},
            reports={path: digest_of(path) for path in self._reports},
            linked={path: digest_of(path) for path in sorted(behind.union(self._others).difference(self._outputs))},
            private=tuple(self._private()),
            policy=policy_in_force(self.assignment) if accepted else "",
            shard_plan=plan.digest if (plan := self.assignment.shard_plan) else "",
            tests=outcome.tests,
            warnings=outcome.warnings,
        )

    def _check(self, wanted: tuple[str, ...], files: list[str]) -> None:
        made = patterns.FileSet(files)
        faults = [f"did not make {pattern!r}" for pattern in patterns.wanted(wanted) if not made.of(pattern)]
        faults += [f"made {printable(path)}, whose name is not UTF-8" for path in files if printable(path) != path]
        if faults:
            cause = f"the job {self.job.name!r} {faults[0]}"
            hint = "outputs and reports are patterns of files, from the folder of the pipeline file"
            raise InputError(cause, file=self.assignment.pipeline_file, line=self.job.line, hint=hint)

    def _private(self) -> Iterator[str]:
        if self.assignment.log.stat().st_mode & stat.S_IRGRP:  # or else the umask closes every file
            yield from (path for path in self._stamps if not (self.root / path).lstat().st_mode & 0o077)

    def leftovers(self) -> Iterator[str]:
        """Yields warnings."""
        untouched = [path for path in self._others if not self._was_written(path)]
        if untouched and (paths := sorted(set(untouched) - git.tracked_files(self.root) - self.products.strangers)):
            yield (
                f"{printable(paths[0])} matches its outputs, but was there before ({len(paths)} in all); "
                "that is not stored, and a checkout without it runs the job"
            )

    def footprint(self, passed: Passed, earlier: Footprint | None) -> Footprint:
        """`earlier` is that of the outputs which an incremental job built on."""
        fed = (self.state.notes.of_need(name).outputs for name in self.assignment.feeders)
        in_key = set(self._inputs or ()).union(passed.handed_on, passed.reports, *fed)
        if earlier:
            self._taker.include(earlier)
        left = self._taker.files_left() if self.assignment.prepares else ()
        return self._taker.take(passed.key, self.assignment.stack, in_key, (*self.products.built_on, *left))

    def store(self, passed: Passed, secrets: Secrets) -> str | None:
        """Returns why it did not."""
        try:
            return next(self._doubts(), None) or self._store(passed, secrets)
        except (StokerError, OSError) as error:
            return str(error)

    def _store(self, passed: Passed, secrets: Secrets) -> str | None:
        folders = self.lookup.surroundings.folders
        places = {
            folders[anchor] + "/" * (anchor is not Anchor.PROJECT): anchor for anchor in Anchor if folders[anchor]
        }
        found = texts_in(self.root, passed.files, [*places, *secrets.spellings])
        if secret := next((text for text in found if text in secrets.spellings), None):
            return f"{found[secret]} holds the secret ${secrets.spellings[secret]}"
        held = {anchor: folders[anchor] for text, anchor in places.items() if text in found}
        key = key_here(passed.key, self.root) if Anchor.PROJECT in held else passed.key
        passed = replace(passed, key=key, footprint=replace(passed.footprint, places=held))

        def supersedes(other: Passed) -> bool:
            same_files = other.linked.keys() == passed.linked.keys()
            return same_files and not self.lookup.change_of(replace(other, policy=""), self.assignment)

        self.lookup.cache.store(passed, self.root, supersedes, self._confirm_unchanged)
        return None

    def _confirm_unchanged(self) -> None:
        now = stamps_of(self.root, self._stamps)
        if path := next((path for path, stamp in self._stamps.items() if now.get(path) != stamp), None):
            raise StokerError(f"{path} changed while it was stored")

    def _doubts(self) -> Iterator[str]:
        for path in sorted(self.products.strangers):
            yield f"{printable(path)} was written while it ran, but not by it"
        for path in self.products.unfinished(self.trace):
            yield f"a process in the background had not finished {path}"
        if (inputs := self._inputs) is None:
            yield f"the list of its inputs is gone from {self.state.folder}"
            return
        for path, content in inputs.items():
            if self.state.digests.of_input(path) != content or self._was_saved_meanwhile(path):
                yield f"its input {printable(path)} changed while it ran"
        if changed := self._taker.changed_meanwhile():
            yield f"{printable(changed)} changed while it ran"
        for path in sorted(self._inputs_now().difference(inputs)):
            if path not in self.products.not_sources and not self._was_written(path):
                yield f"its input {printable(path)} appeared while it ran"

    @cached_property
    def _inputs(self) -> dict[str, str] | None:
        return self.state.listings.get(self.assignment.inputs.early)

    def _inputs_now(self) -> set[str]:
        tree = ProjectTree(self.root, ())
        if self.job.inputs is None:
            return set(tree.visible.paths)
        return tree.named(self.job.inputs) if self.job.inputs else set()

    def _was_saved_meanwhile(self, path: str) -> bool:
        """It may have had other contents for a while, as during a `git stash`."""
        began, ended = self._span
        return began < os.lstat(f"{self.root}/{path}").st_mtime_ns <= ended and not self._was_written(path)

    def _was_written(self, path: str) -> bool:
        return is_among(os.fsencode(self.root / path), self.trace.written)
