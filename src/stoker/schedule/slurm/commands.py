"""Slurm's own programs. None of them needs accounting."""

import math
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from stoker.errors import InputError, StokerError
from stoker.schedule.graph import Task
from stoker.settings import Settings

TIMEOUT_SECONDS = 120
_NO_CONTACT = re.compile("Unable to contact|timed out|Connection refused|Zero Bytes")
GRACE_MINUTES = 1  # stoker's own timeout comes first, and leaves time to clear up


def _call(words: Sequence[str], script: str = "") -> subprocess.CompletedProcess[str]:
    try:
        # In a session of its own, so that Ctrl-C can't lose the number of a job that was submitted.
        return subprocess.run(
            words, input=script, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, start_new_session=True
        )
    except FileNotFoundError:
        raise InputError(f"--backend slurm needs `{words[0]}`, which is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise StokerError(f"`{words[0]}` gave no answer in {TIMEOUT_SECONDS} s") from None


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


def submit(task: Task, command: Sequence[str], after: Iterable[str], output: Path, settings: Settings) -> str:
    """The job's number. `after` holds conditions such as `afterok:7`. It is held until `release`."""
    words = ["sbatch", "--parsable", "--hold", "--no-requeue", f"--job-name={task.name}", *resources(task, settings)]
    words += [f"--output={str(output).replace('%', '%%')}", "--export=ALL"]
    if needs := ",".join(after):
        words += [f"--dependency={needs}", "--kill-on-invalid-dep=yes"]
    done = _call([*words, *shlex.split(settings.slurm_options)], f"#!/bin/sh\nexec {shlex.join(command)}\n")
    if done.returncode and _NO_CONTACT.search(done.stderr):
        raise StokerError(f"Slurm does not answer: {done.stderr.strip()}", hint="try `sinfo`")
    if done.returncode:
        hint = "--job-cores, --job-time and --slurm-options set what is asked for"
        raise StokerError(f"Slurm refused {task.name}: {done.stderr.strip()}", hint=hint)
    return done.stdout.strip().partition(";")[0]


def release(jobs: Sequence[str]) -> None:
    done = _call(["scontrol", "release", ",".join(jobs)])
    if done.returncode and "already" not in done.stderr:
        raise StokerError(f"Slurm did not release the jobs: {done.stderr.strip()}")


def cancel(jobs: Sequence[str]) -> None:
    if jobs and (done := _call(["scancel", "--quiet", *jobs])).returncode and _NO_CONTACT.search(done.stderr):
        raise StokerError("Slurm does not answer, so the jobs go on", hint=f"later, run `scancel {' '.join(jobs)}`")


def states(jobs: Sequence[str]) -> dict[str, tuple[str, str]] | None:
    """State and reason of each job that Slurm still knows, from one call. None if it did not answer."""
    try:
        done = _call(["squeue", "--noheader", "--states=all", "--format=%i|%T|%r", f"--jobs={','.join(jobs)}"])
    except InputError:
        raise
    except StokerError:
        return None
    if done.returncode:
        return {} if "Invalid job id" in done.stderr else None
    rows = (line.split("|", 2) for line in done.stdout.splitlines())
    return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}
