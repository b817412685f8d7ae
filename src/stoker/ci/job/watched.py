"""Run a job's command so that nothing outlives it, and see what it uses."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from stoker.ci.assignment import Assignment
from stoker.ci.footprint.taking import delegates
from stoker.ci.job.launch import log_processes
from stoker.ci.job.products import Products
from stoker.ci.job.rescue import WriteLog
from stoker.ci.job.trial import JobRun
from stoker.ci.state.folder import state_dir
from stoker.execute.log import Log
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.system.namespaces import Isolation
from stoker.system.sandbox import Stopped, confine
from stoker.system.tracing.trace import Trace
from stoker.system.tracing.watching import UnwatchableError, is_unwatchable, watch

_COMMAND = re.compile(r"(?:^|[;&|(`{!]|\b(?:if|then|else|do|exec|time) )\s*(?:\w+=\S* +)*([\w./+-]+)", re.MULTILINE)
_WITH_SETUID_HELPERS = re.compile(r"\b(?:sudo|podman|buildah|apptainer|singularity|sshfs)\b")
_INTERRUPTED = re.compile(rb"Interrupted system call|\bEINTR\b")


def is_to_be_watched(assignment: Assignment) -> bool:
    """One that is never cached is watched only to tell its files from a person's, and not if it measures speed."""
    job = assignment.job
    is_useful = job.cache or (bool(job.products or job.tests) and not job.alone)
    return is_useful and job.watch and not _names_the_unwatchable(assignment)


def _names_the_unwatchable(assignment: Assignment) -> bool:
    """To find out as it runs means to start it twice."""
    script = assignment.job.run
    if "--seccomp-bpf" in script or (os.geteuid() != 0 and _WITH_SETUID_HELPERS.search(script)):
        return True
    programs = (assignment.root / word if "/" in word else shutil.which(word) for word in set(_COMMAND.findall(script)))
    return any(program and is_unwatchable(os.fsencode(program)) for program in programs)


def _was_interrupted(log: Log) -> bool:
    """A signal can end the wait for the watcher, and with it a call that otherwise never fails so."""
    with log.path.open("rb") as file:
        file.seek(max(0, log.path.stat().st_size - 2**20))
        return bool(_INTERRUPTED.search(file.read()))


def run_watched(
    assignment: Assignment, products: Products, log: Log, writes: WriteLog, facts: dict[str, str], *, listen: bool
) -> tuple[Outcome | None, Trace]:
    """No outcome: watching got in its way, and it must be run again without `listen`."""
    writes.spared = products.foreign
    # In the project, as other nodes read the command from there.
    with tempfile.TemporaryDirectory(dir=state_dir(assignment.root), prefix="job-") as scratch:
        trial = JobRun(assignment, log, Path(scratch), products, writes, facts)

        def watched() -> bytes:
            try:
                answer = watch(lambda: pack(trial.run()), writes, listen=listen)
            except UnwatchableError as program:
                log.line(f"== {program} does not work while it is watched, so the job starts again unwatched")
                return b""
            return pack(answer)

        try:
            answer = confine(watched, Isolation())
        except Stopped:
            log_processes(Path(scratch), assignment.job.processes, log)
            return Outcome("cancelled", "it was told to stop"), writes.as_trace()
    if not answer:
        return None, writes.as_trace()
    packed, trace = unpack(answer, tuple[bytes, Trace])
    outcome = unpack(packed, Outcome)
    trace.is_complete &= not delegates(trace)
    if outcome.state == "failed" and trace.run and _was_interrupted(log):
        log.line("== watching may have caused that interrupted call, so the job starts again unwatched")
        return None, trace
    return outcome, trace
