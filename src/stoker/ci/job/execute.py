"""The story of one job, in its worker: restore it from the cache, or run it and put it there."""

import os
import time
from collections.abc import Iterable

from msgspec.structs import replace

from stoker.ci import patterns
from stoker.ci.assignment import Assignment
from stoker.ci.cache.entry import Passed
from stoker.ci.cache.lookup import JobLookup, SearchResult
from stoker.ci.cache.reasons import RunReasons
from stoker.ci.ingredients import IngredientKind
from stoker.ci.inputs import keys
from stoker.ci.inputs.project import no_such_input
from stoker.ci.job.keeping import Keeper
from stoker.ci.job.launch import environment
from stoker.ci.job.products import Products
from stoker.ci.job.rescue import Rescue, WriteLog
from stoker.ci.job.reuse import from_cache, without_work
from stoker.ci.job.watched import is_to_be_watched, run_watched
from stoker.ci.state.checkout import CheckoutState
from stoker.ci.state.notes import LastPass
from stoker.errors import InputError, StokerError
from stoker.execute.log import Log
from stoker.schedule.channel import unpack
from stoker.schedule.events import Outcome
from stoker.schedule.link import SchedulerLink
from stoker.system.secrets import Secrets
from stoker.system.tracing.trace import Trace

# What a build tool notices by itself. After any other change, an incremental job starts from nothing.
_SEEN_BY_MAKE = (
    IngredientKind.INPUTS,
    IngredientKind.LATE_INPUTS,
    IngredientKind.CHANGED,
    IngredientKind.OUTPUTS,
    IngredientKind.ALL_OUTPUTS,
)


def warm_up() -> None:
    """Once, in the process that workers are forked from."""
    import stoker.store.cache.archive  # noqa: F401

    Secrets()  # compiles its expressions


def run_job(payload: bytes, link: SchedulerLink) -> Outcome:
    assignment: Assignment = unpack(payload, Assignment)
    state = CheckoutState(assignment.root)
    return without_work(assignment, state) if assignment.has_no_work else _Story(assignment, state).told(link)


class _Story:
    def __init__(self, assignment: Assignment, state: CheckoutState) -> None:
        self.assignment = assignment
        self.job, self.state = assignment.job, state
        self.warnings: list[str] = []
        self.lookup = JobLookup(state, assignment.settings, self.warnings.append)
        self.products = Products(assignment, state)
        self.rescue = Rescue(self.job, state)
        self.writes = WriteLog(self.job, state)
        self.ingredients = self.lookup.ingredients(assignment)

    def told(self, link: SchedulerLink) -> Outcome:
        self._refuse_missing_inputs()
        self.warnings += self.rescue.after_a_kill(self.writes)
        found = self.lookup.find(self.assignment, self.ingredients) if self.assignment.use_cache else SearchResult(None)
        if found.hit:
            link.doing("restore")
            try:
                return self._with_warnings(from_cache(self.assignment, self.ingredients, found.hit, self.lookup))
            except (StokerError, OSError) as error:
                self.warnings.append(f"it was run, since the cache was no use: {error}")
        if unbuilt := [module for module, planned_key in self.assignment.stack.items() if planned_key]:
            cause = f"{unbuilt[-1]} was not built, as the job was cached, but its entry is no use after all"
            raise StokerError("; ".join((cause, *self.warnings)), hint="run it with --afresh")
        obstacle = "its entry in the cache was no use" if found.hit else found.obstacle
        reason = RunReasons(self.state).to_run(self.assignment, self.ingredients, obstacle)
        secrets = Secrets({**os.environ, **environment(self.assignment)})
        log = Log(self.assignment.log, secrets=secrets)
        link.doing("run")  # only now, as the terminal starts to read the log
        outcome = replace(self._run_and_keep(log, found.edited), reason=reason)
        self.state.digests.save()
        return secrets.hide_in(self._with_warnings(replace(outcome, log=str(self.assignment.log))))

    def _with_warnings(self, outcome: Outcome) -> Outcome:
        return replace(outcome, warnings=(*self.warnings, *outcome.warnings))

    def _refuse_missing_inputs(self) -> None:
        for pattern in self.assignment.awaited:
            if not patterns.on_disk(self.state.root, [pattern]):
                raise no_such_input(self.job, pattern, self.assignment.pipeline_file)

    def _run_and_keep(self, log: Log, edited: Iterable[str]) -> Outcome:
        started, began = time.monotonic(), log.path.stat().st_mtime_ns
        earlier, overwritten = self._pass_to_build_on(), self._overwritten()
        outcome, trace = self._run(log, earlier, edited)
        if not outcome.ok:
            return outcome
        self.lookup.look_again()
        keeper = Keeper(self.assignment, self.products, self.lookup, trace, began)
        try:
            passed = keeper.record(self.ingredients, log.secrets.hide_in(outcome))
        except InputError as error:
            log.line(f"== failed: {error}")
            return replace(outcome, state="failed", cause=str(error))
        log.line("== done")
        if self.job.cache or self.job.incremental:
            passed = replace(passed, footprint=keeper.footprint(passed, earlier.footprint if earlier else None))
        passed = replace(passed, seconds=round(time.monotonic() - started, 3))
        self._note(passed, passed.seconds, is_whole=not self.products.unfinished(trace))
        if self.job.cache:
            self.warnings += keeper.leftovers()
            if doubt := overwritten or self._overwritten() or keeper.store(passed, log.secrets):
                self.warnings.append(f"it is not cached, since {doubt}")
        return outcome

    def _note(self, passed: Passed, seconds: float, *, is_whole: bool) -> None:
        note = LastPass(
            ingredients=self.ingredients,
            outputs=passed.handed_on,
            above=self.state.notes.above(self.job),
            footprint=passed.footprint if self.job.incremental and is_whole else None,
            seconds=seconds,
        )
        self.state.notes.write(self.job.name, note)

    def _run(self, log: Log, earlier: LastPass | None, edited: Iterable[str]) -> tuple[Outcome, Trace]:
        builds_on = earlier.outputs if earlier else {}
        self.products.before_run(builds_on)
        self.rescue.copy(self.products.edited.union(edited))
        outcome, trace = self._attempt(log, listen=is_to_be_watched(self.assignment))
        if outcome is None:
            self.products.before_run(builds_on)
            outcome, trace = self._attempt(log, listen=False)
        assert outcome
        self.warnings += self.rescue.overwritten()
        return outcome, trace

    def _attempt(self, log: Log, *, listen: bool) -> tuple[Outcome | None, Trace]:
        if not self.job.run:
            return Outcome("passed"), Trace()
        facts = keys.setup_of(self.job, self.ingredients)
        outcome, trace = run_watched(self.assignment, self.products, log, self.writes, facts, listen=listen)
        self.products.after_run(trace)
        self.writes.clear()
        return outcome, trace

    def _pass_to_build_on(self) -> LastPass | None:
        """make does not notice another compiler, variable or module."""
        last = self.state.notes.of(self.job.name)
        if not (self.job.incremental and last and last.footprint):
            return None
        if any(each.kind not in _SEEN_BY_MAKE for each in set(last.ingredients) ^ set(self.ingredients)):
            return None
        outside = last.footprint.outside_the_project()
        return None if self.lookup.surroundings.change_of(outside, self.job, self.assignment.stack) else last

    def _overwritten(self) -> str | None:
        """The key speaks of what its needs made, so the job must have seen just that."""
        fed = [self.state.notes.of_need(name).outputs for name in self.assignment.feeders]
        for name in self.assignment.shared_feeders:
            for path in self.state.notes.of_need(name).outputs:
                content = self.state.digests.of(path)
                if all(files.get(path) != content for files in fed) and not patterns.matches(self.job.outputs, path):
                    return f"another job overwrote {path} of {name}; give each job outputs of its own"
        return None
