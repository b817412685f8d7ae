"""The story of one job, in its worker: restore it from the cache, or run it and put it there."""

import os
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.cache import CachedJob, JobCache, Passed, policy_in_force
from stoker.ci.inputs import keys
from stoker.ci.inputs.digests import Digests
from stoker.ci.inputs.listings import Listings
from stoker.ci.inputs.project import state_dir
from stoker.ci.job.products import Products, behind_links
from stoker.ci.notes import LastPass, read_note, write_note
from stoker.errors import InputError, StokerError
from stoker.execute.log import Log
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink


def without_work(assignment: Assignment) -> Outcome:
    Products(assignment).remove_own(keep=())
    write_note(assignment.root, assignment.job.name, LastPass({}, {}))
    return Outcome("cached", "no changed file concerns it")


def from_cache(assignment: Assignment, ingredients: dict[str, str], hit: CachedJob) -> Outcome:
    """Once its files are in place."""
    name = assignment.job.name
    Products(assignment).remove_own(keep=hit.passed.files)
    before = read_note(assignment.root, name)
    note = LastPass(ingredients, hit.passed.handed_on, before.seconds if before else 0)
    if note != before:
        write_note(assignment.root, name, note)
    return Outcome("cached", tests=hit.passed.tests, warnings=hit.passed.warnings)


def warm_up() -> None:
    """Once, in the process that workers are forked from."""
    import stoker.ci.job.trial  # noqa: F401


def run_job(payload: bytes, link: SchedulerLink) -> Outcome:
    assignment: Assignment = unpack(payload, Assignment)
    return without_work(assignment) if assignment.has_no_work else _Story(assignment).told(link)


class _Story:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.job, self.root = assignment.job, assignment.root
        self.warnings: list[str] = []
        self.cache = JobCache(assignment.settings, self.warnings.append)
        self.digests = Digests(self.root, state_dir(self.root) / "digests")
        self.products = Products(assignment)
        self.ingredients = assignment.all_ingredients()

    def told(self, link: SchedulerLink) -> Outcome:
        if self.assignment.use_cache and (hit := self.cache.find(self.assignment, self.ingredients, self.digests)):
            try:
                if not self.cache.is_in_place(hit, self.digests):
                    link.doing("restore")
                    self._restore(hit)
                return from_cache(self.assignment, self.ingredients, hit)
            except (StokerError, OSError) as error:
                self.warnings.append(f"it was run, since the cache was no use: {error}")
        link.doing("run")
        outcome = self._run_and_keep()
        return replace(outcome, log=str(self.assignment.log), warnings=(*self.warnings, *outcome.warnings))

    def _restore(self, hit: CachedJob) -> None:
        files = hit.passed.files
        self.products.remove_own(keep=files)
        self.products.claim(path for path in files if not os.path.lexists(self.root / path))
        self.cache.restore(hit, self.digests)

    def _run_and_keep(self) -> Outcome:
        started, log, overwritten = time.monotonic(), Log(self.assignment.log), self._overwritten()
        self.products.before_run()
        try:
            outcome = self._confined(log)
        finally:
            self.products.after_run()
        if not outcome.ok:
            return outcome
        try:
            passed = self._passed(outcome)
        except InputError as error:
            log.line(f"== failed: {error}")
            return replace(outcome, state="failed", cause=str(error))
        log.line("== done")
        write_note(self.root, self.job.name, LastPass(self.ingredients, passed.handed_on, time.monotonic() - started))
        if not self.job.cache:
            return outcome
        try:
            if doubt := overwritten or self._overwritten() or self._edited_input():
                self.warnings.append(f"it is not cached, since {doubt}")
            else:
                self.cache.store(passed, self.root)
        except (StokerError, OSError) as error:
            self.warnings.append(f"it is not cached: {error}")
        return outcome

    def _confined(self, log: Log) -> Outcome:
        from stoker.ci.job.launch import log_processes
        from stoker.ci.job.trial import JobRun
        from stoker.system.namespaces import Isolation
        from stoker.system.sandbox import Stopped, confine

        if not self.job.run:
            return Outcome("passed")
        # In the project, as other nodes read the command from there.
        with tempfile.TemporaryDirectory(dir=state_dir(self.root), prefix="job-") as scratch:
            trial = JobRun(
                self.assignment, log, Path(scratch), self.products, keys.setup_of(self.job, self.ingredients)
            )
            try:
                answer = confine(lambda: pack(trial.run()), Isolation())
            except Stopped:
                log_processes(Path(scratch), self.job.processes, log)
                return Outcome("cancelled", "it was told to stop")
        outcome: Outcome = unpack(answer, Outcome)
        return outcome

    def _passed(self, outcome: Outcome) -> Passed:
        outputs, unknown = self.products.outputs()
        if unknown and not self.job.incremental:
            self.warnings.append(
                f"{keys.printable(unknown[0])} counts among its outputs, but was there before and was not written "
                f"({len(unknown)} in all); delete what is left over"
            )
        linked = {path for path in behind_links(self.root, outputs) if keys.printable(path) == path}.difference(outputs)
        accepted = any(each["status"] == "accepted" for each in (outcome.tests or {}).get("excused", ()))
        return Passed(
            job=self.job.name,
            key=keys.key_of(self.ingredients),
            outputs=self._digests(self.job.outputs, outputs),
            reports=self._digests(self.job.reports, self.products.reports()),
            linked={path: self.digests.of(path) for path in sorted(linked)},
            policy=policy_in_force(self.assignment) if accepted else "",
            tests=outcome.tests,
            warnings=outcome.warnings,
        )

    def _digests(self, wanted: tuple[str, ...], files: list[str]) -> dict[str, str]:
        made = patterns.FileSet(files)
        faults = [
            f"did not make {pattern!r}" for pattern in wanted if not (pattern.startswith("!") or made.of(pattern))
        ]
        faults += [
            f"made {keys.printable(path)}, whose name is not UTF-8" for path in files if keys.printable(path) != path
        ]
        if faults:
            cause = f"the job {self.job.name!r} {faults[0]}"
            hint = "outputs and reports are patterns of files, from the folder of the pipeline file"
            raise InputError(cause, file=self.assignment.pipeline_file, line=self.job.line, hint=hint)
        return {path: self.digests.of(path) for path in files}

    def _edited_input(self) -> str | None:
        before = Listings(state_dir(self.root)).get(self.ingredients[keys.INPUTS])
        if before is None:
            return f"the list of its inputs is gone from {state_dir(self.root)}"
        edited = next((path for path, content in before.items() if self.digests.of_input(path) != content), None)
        return edited and f"its input {keys.printable(edited)} changed while it ran"

    def _overwritten(self) -> str | None:
        """The key speaks of what its needs made, so the job must have seen just that."""
        fed = self.assignment.fed() if self.assignment.shared_feeders else {}
        for name in self.assignment.shared_feeders:
            for path in fed[name]:
                content = self.digests.of(path)
                if all(files.get(path) != content for files in fed.values()) and not self._makes(path):
                    return f"another job overwrote {path} of {name}; give each job outputs of its own"
        return None

    def _makes(self, path: str) -> bool:
        return patterns.matches(self.job.outputs, path)
