"""Follow a submitted run, with one `squeue` call for each look."""

import os
import re
import sys
import time
from collections.abc import Container
from contextlib import suppress

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.schedule.events import Activity, CoresChanged, Finished, Listener, Outcome, Started, skipped_for
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord
from stoker.schedule.slurm import commands
from stoker.schedule.slurm.folder import RunFolder, Submission

SHORTEST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
NFS_DELAY_SECONDS = 60.0  # for which a file that a node wrote may stay unseen here
ENDINGS = {
    "TIMEOUT": ("ran out of time", "give it more with --job-time, or with the job's `timeout`"),
    "DEADLINE": ("passed its deadline", "submit it again"),
    "OUT_OF_MEMORY": ("ran out of memory", "ask for more with --slurm-options=--mem=SIZE, or lower --job-cores"),
    "NODE_FAIL": ("lost its node", "submit it again"),
    "BOOT_FAIL": ("lost its node", "submit it again"),
    "PREEMPTED": ("was preempted", "submit it again"),
    "CANCELLED": ("was cancelled in Slurm", "submit it again"),
    "FAILED": ("was killed, or could not start stoker", "see its output; the nodes must see stoker and the prefix"),
    "UNSTARTED": ("left no trace: it was cancelled, or could not write here", "submit it again"),
    "COMPLETED": ("ended without a result", "the nodes must share the log folder with this machine"),
}
# Slurm forgets a job minutes after its end, and these are what it leaves in the job's output.
_TRACES = (
    ("TIMEOUT", "DUE TO TIME LIMIT"),
    ("OUT_OF_MEMORY", r"oom[-_]kill|Exceeded job memory limit"),
    ("NODE_FAIL", "DUE TO NODE FAILURE"),
    ("PREEMPTED", "DUE TO PREEMPTION"),
    ("CANCELLED", " CANCELLED AT "),
)


def cancel_tasks(folder: RunFolder, submission: Submission, names: Container[str], reason: str) -> None:
    jobs = []
    for position, task in enumerate(submission.record.tasks):
        if task.name in names and task.name in submission.jobs and folder.outcome(position) is None:
            if folder.reason_to_cancel(position) is None:
                folder.write(f"{position}.cancel", reason)
            jobs.append(submission.jobs[task.name])
    commands.cancel(jobs)


def cancel_siblings(folder: RunFolder, submission: Submission, failed: Task) -> None:
    if group := failed.fail_fast_group:
        siblings = {task.name for task in submission.record.tasks if task.fail_fast_group == group} - {failed.name}
        with suppress(StokerError):  # they then run to their end
            cancel_tasks(folder, submission, siblings, f"{failed.name} failed")


class Watch:
    def __init__(self, folder: RunFolder, listener: Listener) -> None:
        self.folder = folder
        self.listener = listener
        self.submission = folder.submission()
        self.outcomes: dict[str, Outcome] = {}
        self.unfinished: dict[str, str] = {}  # what each is doing, or waiting for
        self._running: dict[str, int] = {}
        self._unseen_since: dict[str, float] = {}

    @property
    def record(self) -> RunRecord:
        return replace(self.submission.record, outcomes=self.outcomes)

    @property
    def is_over(self) -> bool:
        return len(self.outcomes) == len(self.submission.record.tasks)

    def cancel(self, reason: str) -> None:
        cancel_tasks(self.folder, self.submission, self.submission.jobs.keys() - self.outcomes.keys(), reason)

    def follow(self) -> None:
        pause, answered = SHORTEST_PAUSE, True
        while True:
            known = len(self.outcomes), len(self._running)
            answered, answered_before = self.look(patient=True), answered
            if self.is_over:
                return
            if answered_before and not answered:
                print("stoker: Slurm does not answer; the jobs may go on, and stoker keeps asking", file=sys.stderr)
            pause = (
                min(pause * 1.2, LONGEST_PAUSE) if known == (len(self.outcomes), len(self._running)) else SHORTEST_PAUSE
            )
            time.sleep(pause)

    def look(self, *, patient: bool = False) -> bool:
        """False if Slurm did not answer. Jobs that have left their outcome are noted all the same."""
        jobs = self.submission.jobs
        open_jobs = [job for name, job in jobs.items() if name not in self.outcomes]
        states = commands.states(open_jobs) if open_jobs else {}
        os.listdir(self.folder.path)  # makes NFS look again for files that were not there
        for position, task in enumerate(self.submission.record.tasks):
            if task.name in self.outcomes:
                continue
            if states is None and not self._is_settled(position, task):
                self.unfinished[task.name] = "unknown"
                continue
            state, reason = (states or {}).get(jobs.get(task.name, ""), ("", ""))
            if state and state not in ENDINGS:
                self._note_progress(position, task, state, reason)
            elif outcome := self._outcome(position, task, state, patient):
                self.outcomes[task.name] = outcome
                self.unfinished.pop(task.name, None)
                self._running.pop(task.name, None)
                self.listener(Finished(task.name, outcome))
                if outcome.state == "failed" and patient:  # a job that was killed could not do this itself
                    cancel_siblings(self.folder, self.submission, task)
        self.listener(CoresChanged(dict(self._running)))
        return states is not None

    def _is_settled(self, position: int, task: Task) -> bool:
        """Whether the run's folder alone says how it ended."""
        if task.name not in self.submission.jobs or self.folder.outcome(position):
            return True
        return any(need in self.outcomes and not self.outcomes[need].ok for need in task.needs)

    def _note_progress(self, position: int, task: Task, state: str, reason: str) -> None:
        if state == "PENDING":
            self.unfinished[task.name] = "pending" if reason == "None" else f"pending ({reason})"
            return
        if task.name not in self._running:
            self._running[task.name] = task.cores
            self.listener(Started(task.name))
        activity = self.folder.read(f"{position}.activity", str) or ""
        self.unfinished[task.name] = f"{state.lower()} {activity}".strip()
        self.listener(Activity(task.name, activity))

    def _outcome(self, position: int, task: Task, state: str, patient: bool) -> Outcome | None:
        """Of a job that has ended; None while it is too early to say."""
        own = self.submission.record.outcomes.get(task.name) or self.folder.outcome(position)
        if own and (own.ok or task.name not in self.submission.jobs):
            return own
        if reason := self.folder.reason_to_cancel(position):
            return replace(own or Outcome("cancelled"), state="cancelled", cause=reason, explanation=None)
        if own is None and not self.folder.output(position).exists():
            for need in task.needs:
                if need in self.unfinished:
                    return None
                if need in self.outcomes and not self.outcomes[need].ok:
                    return skipped_for(need, self.outcomes[need])
            state = state or "UNSTARTED"
        state = self._state_in_output(position) or state or "FAILED"
        if own and own.state == "failed" and state == "FAILED":
            return own
        if own is None and state == "COMPLETED" and patient and self._may_still_appear(task.name):
            return None
        what, hint = ENDINGS[state]
        return replace(
            own or Outcome("failed", log=str(self.folder.output(position))),
            state="cancelled" if state == "CANCELLED" else "failed",
            cause=f"its job {self.submission.jobs[task.name]} {what}" + f"\n  hint: {hint}" * (state != "CANCELLED"),
            phase=self.folder.read(f"{position}.activity", str) or "",
            explanation=None,  # it would blame whatever command was killed
        )

    def _may_still_appear(self, name: str) -> bool:
        return time.monotonic() - self._unseen_since.setdefault(name, time.monotonic()) < NFS_DELAY_SECONDS

    def _state_in_output(self, position: int) -> str | None:
        with suppress(OSError):
            output = self.folder.output(position).read_text(errors="replace")
            return next((state for state, trace in _TRACES if re.search(trace, output)), None)
        return None
