"""Slurm's own programs. None of them needs accounting."""

import math
import os
import re
import shlex
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from stoker.errors import InputError, StokerError
from stoker.schedule.graph import Task
from stoker.schedule.slurm import environment
from stoker.settings import Settings

TIMEOUT_SECONDS = 120
PAUSES = (1, 2, 5, 10)  # seconds between the tries, while the controller is too busy to answer
GRACE_MINUTES = 1  # stoker's own timeout comes first, and leaves time to clear up
_NO_CONTACT = re.compile(
    "Unable to contact|timed out|Connection re(fused|set)|Communication connection failure|Zero Bytes|standby mode"
    "|Transport endpoint is not connected|gave no answer"
)
_QUEUE_FULL = re.compile(r"SubmitJob|temporarily unable to accept|Resource temporarily unavailable")
_POLICY = "job submit limit"  # in the words for any limit of an account; a line before them may name it
_OTHER_LIMIT = re.compile(r"error: (Assoc|QOS)\w+$", re.MULTILINE)
_UNFIT_OPTION = re.compile(r"-[WQ]|-a[\d,:%-]*|--(wait|quiet|test-only|(array|wrap)(=.*)?)")


class NoContactError(StokerError):
    pass


class QueueFullError(StokerError):
    """The user may have no more jobs in the queue for now."""


def users_options(settings: Settings) -> list[str]:
    try:
        words = shlex.split(settings.slurm_options)
    except ValueError as error:
        raise InputError(f"--slurm-options can't be split into words: {str(error).lower()}") from None
    if unfit := next(filter(_UNFIT_OPTION.fullmatch, words), None):
        raise InputError(
            f"--slurm-options can't hold {unfit}: `sbatch` must submit one job, and say its number at once"
        )
    return words


def resources(task: Task, settings: Settings) -> list[str]:
    words = [f"--nodes={task.nodes}", f"--ntasks={task.processes}"]
    words += [f"--cpus-per-task={max(task.cores // task.processes, 1)}"]
    words += [f"--mem={math.ceil(task.memory / task.nodes / 2**20)}M"] if task.memory else []
    words += [f"--gpus={task.gpus}"] if task.gpus else []
    words += ["--exclusive"] if task.alone else []
    if task.timeout:
        words += [f"--time={math.ceil(task.timeout / 60) + GRACE_MINUTES}"]
    elif settings.job_time:
        words += [f"--time={settings.job_time}"]
    return words


class Cluster:
    """A job's number means something on one cluster alone, and is used again later, so each call names the user too."""

    def __init__(self, name: str | None, user: int) -> None:
        self.name = name  # None: the local one
        self.user = user
        self.may_have_strays = False

    def submit(self, task: Task, command: Sequence[str], after: Iterable[str], output: Path, settings: Settings) -> str:
        """The job's number. `after` holds conditions such as `afterok:7`. It is held until `release`."""
        words = ["sbatch", "--no-requeue", "--export=ALL", f"--job-name={task.name}", *resources(task, settings)]
        words += users_options(settings)  # the last word counts, and the rest must not be overruled
        words += ["--parsable", "--hold", f"--output={str(output).replace('%', '%%')}", "--kill-on-invalid-dep=yes"]
        if needs := ",".join(after):  # these wait in turn for what the user's own --dependency names
            words += [f"--dependency={needs}"]
        words += self._naming  # the first job settles the cluster, if the options leave a choice
        done = self._insist(words, f"#!/bin/sh\nexec {shlex.join(command)}\n")
        if done.returncode:
            said = done.stderr.strip()
            is_full = _QUEUE_FULL.search(said) or (_POLICY in said and not _OTHER_LIMIT.search(said))
            hint = "--job-cores, --job-time and --slurm-options set what is asked for"
            raise (QueueFullError if is_full else StokerError)(f"Slurm refused {task.name}: {said}", hint=hint)
        if not (answer := re.search(r"^(\d+)(?:;(\S+))?$", done.stdout, re.MULTILINE)):
            self.may_have_strays = True
            raise StokerError(f"`sbatch` gave no job's number for {task.name}: {(done.stdout + done.stderr).strip()}")
        self.name = answer[2] or self.name
        return answer[1]

    def release(self, jobs: Sequence[str]) -> None:
        done = self._insist(["scontrol", *self._naming, "release", ",".join(jobs)])
        if done.returncode and "already" not in done.stderr:
            raise StokerError(f"Slurm did not release the jobs: {done.stderr.strip()}")

    def cancel(self, jobs: Sequence[str]) -> None:
        try:
            if jobs:
                self._insist(["scancel", *self._naming, "--quiet", f"--user={self.user}", *jobs])
        except NoContactError:
            later = shlex.join(["scancel", *self._naming, *jobs])
            raise StokerError("Slurm does not answer, so the jobs go on", hint=f"later, run `{later}`") from None

    def states(self, jobs: Sequence[str]) -> dict[str, tuple[str, str]] | None:
        """State and reason of each job that Slurm still knows, from one call. None if it did not answer."""
        done = _call(self._squeue("--states=all", "--format=%i|%T|%r", f"--jobs={','.join(jobs)}"))
        if done.returncode:
            return {} if "Invalid job id" in done.stderr else None
        rows = (line.split("|", 2) for line in done.stdout.splitlines())
        return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}

    def outputs(self) -> dict[str, str]:
        """The user's jobs in the queue, each with the file for its output."""
        lines = self._insist(self._squeue("--Format=JobID:32,STDOUT:4096")).stdout.splitlines()
        return {job: output.strip() for job, _, output in (line.partition(" ") for line in lines) if job[:1].isdigit()}

    @property
    def _naming(self) -> list[str]:
        return [f"--clusters={self.name}"] if self.name else []

    def _squeue(self, *words: str) -> list[str]:
        return ["squeue", *self._naming, "--noheader", "--all", f"--user={self.user}", *words]

    def _insist(self, words: Sequence[str], script: str = "") -> subprocess.CompletedProcess[str]:
        for pause in (0, *PAUSES):
            time.sleep(pause)
            done = _call(words, script)
            if not (done.returncode and _NO_CONTACT.search(done.stderr)):
                return done
            self.may_have_strays |= words[0] == "sbatch"  # it may have taken the job all the same
            if _QUEUE_FULL.search(done.stderr):  # with the controller's table of jobs full, `sbatch` tries on by itself
                return done
        raise NoContactError(f"Slurm does not answer: {done.stderr.strip()}", hint="try `sinfo`")


def _call(words: Sequence[str], script: str = "") -> subprocess.CompletedProcess[str]:
    env = environment.for_submitting() if words[0] == "sbatch" else environment.for_queries()
    try:
        return subprocess.run(
            words,
            input=script,
            env=env,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,  # so that Ctrl-C can't lose the number of a job that was submitted
        )
    except FileNotFoundError:
        raise InputError(f"--backend slurm needs `{words[0]}`, which is not on PATH") from None
    except subprocess.TimeoutExpired as expired:
        said = f"{os.fsdecode(expired.stderr or b'')}`{words[0]}` gave no answer in {TIMEOUT_SECONDS} s"
        return subprocess.CompletedProcess(words, 1, "", said)
