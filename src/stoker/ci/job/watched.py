"""Run a job's command so that nothing outlives it, and see what it uses."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from stoker.ci.assignment import Assignment
from stoker.ci.footprint.taking import delegates
from stoker.ci.job import unwatchable
from stoker.ci.job.launch import log_processes
from stoker.ci.job.products import Products
from stoker.ci.job.rescue import WriteLog
from stoker.ci.job.trial import JobRun
from stoker.ci.shield import CheckoutReachedError
from stoker.ci.state.folder import state_dir
from stoker.execute.log import Log
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.system.namespaces import Isolation
from stoker.system.sandbox import Stopped, confine
from stoker.system.tracing.trace import Trace
from stoker.system.tracing.watching import UnwatchableError, watch


def is_to_be_watched(assignment: Assignment) -> bool:
    """One that is never cached is watched only to tell its files from a person's, and not if it measures speed."""
    job = assignment.job
    is_useful = job.cache or (bool(job.products or job.tests) and not job.alone)
    return bool(assignment.shield or (is_useful and job.watch)) and not unwatchable.is_foreseen(assignment)


def run_watched(
    assignment: Assignment, products: Products, log: Log, writes: WriteLog, facts: dict[str, str], *, listen: bool
) -> tuple[Outcome | None, Trace]:
    """No outcome: watching got in its way, and it must be run again without `listen`."""
    writes.spared = products.foreign
    # In the project, as other nodes read the command from there.
    with tempfile.TemporaryDirectory(dir=state_dir(assignment.root), prefix="job-") as scratch:
        trial = JobRun(assignment, log, Path(scratch), products, writes, facts)

        def watched() -> bytes:
            vet = assignment.shield.check if assignment.shield else None
            try:
                return pack(watch(lambda: pack(trial.run()), writes, listen=listen, vet=vet))
            except CheckoutReachedError as error:
                return pack((pack(Outcome("failed", error.cause)), writes.as_trace()))
            except UnwatchableError as error:
                log.line(f"== {error} does not work while it is watched, so the job starts again unwatched")
                unwatchable.remember(assignment)
                return pack((b"", error.trace))

        try:
            packed, trace = unpack(confine(watched, Isolation()), tuple[bytes, Trace])
        except Stopped:
            log_processes(Path(scratch), assignment.job.processes, log)
            return Outcome("cancelled", "it was told to stop"), writes.as_trace()
    outcome: Outcome | None = unpack(packed, Outcome) if packed else None
    if outcome and outcome.state == "failed" and trace.run and unwatchable.was_interrupted(log.path):
        log.line("== watching may have caused that interrupted call, so the job starts again unwatched")
        outcome = None
    if outcome is None:
        unwatchable.undo(trace, assignment.root)
    if delegates(trace):
        trace.is_complete = False
        if outcome and outcome.tests and not outcome.ok:
            outcome = replace(outcome, tests=outcome.tests | {"delegates": True})
    return outcome, trace
