"""Follow a submitted run, with one `squeue` call for each look."""

import os
import sys
import time
from collections.abc import Container, Mapping
from contextlib import suppress

from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.schedule.events import Activity, CoresChanged, Finished, Listener, Outcome, Started, skipped_for
from stoker.schedule.graph import Task
from stoker.schedule.record import RunRecord
from stoker.schedule.slurm import reasons
from stoker.schedule.slurm.folder import RunFolder, Submission
from stoker.schedule.slurm.reasons import ENDINGS
from stoker.system.files import read_if_there
from stoker.system.text import decode

SHORTEST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
NFS_DELAY_SECONDS = 60.0  # for which a file that a node wrote may stay unseen here


def cancel_tasks(folder: RunFolder, submission: Submission, names: Container[str], reason: str) -> None:
    jobs = []
    for position, task in enumerate(submission.record.tasks):
        if task.name in names and task.name not in submission.record.outcomes and folder.outcome(position) is None:
            if folder.reason_to_cancel(position) is None:
                folder.write(f"{position}.cancel", reason)
            jobs += [submission.jobs[task.name]] if task.name in submission.jobs else []
    folder.cluster().cancel(jobs)


def cancel_siblings(folder: RunFolder, submission: Submission, failed: Task) -> None:
    if group := failed.fail_fast_group:
        siblings = {task.name for task in submission.record.tasks if task.fail_fast_group == group} - {failed.name}
        with suppress(StokerError):  # they then run to their end
            cancel_tasks(folder, submission, siblings, f"{failed.name} failed")


def unmet_need(task: Task, outcomes: Mapping[str, Outcome]) -> Outcome | None:
    unmet = next((need for need in task.needs if need in outcomes and not outcomes[need].ok), None)
    return skipped_for(unmet, outcomes[unmet]) if unmet else None


class Watch:
    def __init__(self, folder: RunFolder, listener: Listener) -> None:
        self.folder = folder
        self.listener = listener
        self.submission = folder.submission()
        self.cluster = folder.cluster()
        self.outcomes: dict[str, Outcome] = {}
        self.unfinished: dict[str, str] = {}  # what each is doing, or waiting for
        self._running: dict[str, int] = {}
        self._unseen_since: dict[str, float] = {}
        self._reasons: dict[str, str] = {}  # why each waited at the last look
        self._told = set(reasons.ORDINARY_WAITS)

    @property
    def record(self) -> RunRecord:
        return replace(self.submission.record, outcomes=self.outcomes)

    @property
    def is_over(self) -> bool:
        return len(self.outcomes) == len(self.submission.record.tasks)

    def cancel(self, reason: str) -> None:
        cancel_tasks(
            self.folder, self.submission, {task.name for task in self.record.tasks} - self.outcomes.keys(), reason
        )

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
        is_growing = self.folder.is_being_submitted()
        if len(self.submission.jobs) + len(self.submission.record.outcomes) < len(self.submission.record.tasks):
            self.submission = self.folder.submission()
        jobs = self.submission.jobs
        open_jobs = [job for name, job in jobs.items() if name not in self.outcomes]
        states = self.cluster.states(open_jobs) if open_jobs else {}
        os.listdir(self.folder.path)  # makes NFS look again for files that were not there
        for position, task in enumerate(self.submission.record.tasks):
            if task.name in self.outcomes:
                continue
            if is_growing and task.name not in jobs and task.name not in self.submission.record.outcomes:
                self.unfinished[task.name] = "pending (for room in the queue)"
                continue
            if states is None and not self._is_settled(position, task):
                self.unfinished[task.name] = "unknown"
                continue
            state, reason = (states or {}).get(jobs.get(task.name, ""), ("", ""))
            if state == "PENDING":
                self._note_waiting(position, task, reason, patient)
            elif state and state not in ENDINGS:
                self._note_progress(position, task, state)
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
        return unmet_need(task, self.outcomes) is not None

    def _note_waiting(self, position: int, task: Task, reason: str, patient: bool) -> None:
        never, is_new = reasons.why_never(reason), reason != self._reasons.get(task.name)
        self._reasons[task.name] = reason
        self.unfinished[task.name] = "pending" if reason == "None" else f"pending ({reason})"
        if never:
            self.unfinished[task.name] = f"pending but {never.splitlines()[0]}"
        if never and patient and not is_new:  # a job for several partitions may show the reason of one at first
            job = self.submission.jobs[task.name]
            self.folder.write(f"{position}.refusal", f"its job {job} {never}")
            with suppress(StokerError):  # the next look tries again
                self.cluster.cancel([job])
        elif not never and reason not in self._told:
            self._told.add(reason)
            self.listener(Activity(task.name, f"waits in Slurm's queue: {reason}", waiting=True))

    def _note_progress(self, position: int, task: Task, state: str) -> None:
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
            if any(need in self.unfinished for need in task.needs):
                return None
            if outcome := self._why_unstarted(position, task):
                return outcome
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

    def _why_unstarted(self, position: int, task: Task) -> Outcome | None:
        if cause := self.folder.read(f"{position}.refusal", str):
            return Outcome("failed", cause)
        if skipped := unmet_need(task, self.outcomes):
            return skipped
        if task.name not in self.submission.jobs:
            return Outcome("failed", "it was never submitted: the stoker that waited for room in the queue has ended")
        return None

    def _may_still_appear(self, name: str) -> bool:
        return time.monotonic() - self._unseen_since.setdefault(name, time.monotonic()) < NFS_DELAY_SECONDS

    def _state_in_output(self, position: int) -> str | None:
        return reasons.state_in(decode(read_if_there(self.folder.output(position)) or b""))
