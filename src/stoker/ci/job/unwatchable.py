"""Jobs that watching would break: know them beforehand if possible, or else let them start again."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from stoker.ci.assignment import Assignment
from stoker.ci.ingredients import digest
from stoker.ci.state.folder import state_dir
from stoker.system.tracing.trace import Trace
from stoker.system.tracing.watching import is_unwatchable

_COMMAND = re.compile(r"(?:^|[;&|(`{!]|\b(?:if|then|else|do|exec|time) )\s*(?:\w+=\S* +)*([\w./+-]+)", re.MULTILINE)
_WITH_SETUID_HELPERS = re.compile(r"\b(?:sudo|podman|buildah|apptainer|singularity|sshfs)\b")
_INTERRUPTED = re.compile(rb"Interrupted system call|\bEINTR\b")


def is_foreseen(assignment: Assignment) -> bool:
    script = assignment.job.run
    if "--seccomp-bpf" in script or (os.geteuid() != 0 and _WITH_SETUID_HELPERS.search(script)):
        return True
    programs = (assignment.root / word if "/" in word else shutil.which(word) for word in set(_COMMAND.findall(script)))
    return _mark(assignment).exists() or any(program and is_unwatchable(os.fsencode(program)) for program in programs)


def remember(assignment: Assignment) -> None:
    _mark(assignment).parent.mkdir(exist_ok=True)
    _mark(assignment).touch()


def _mark(assignment: Assignment) -> Path:
    return state_dir(assignment.root) / "unwatchable" / digest((assignment.job.name, assignment.job.run))[:16]


def was_interrupted(log: Path) -> bool:
    """A signal can end the wait for the watcher, and with it a call that otherwise never fails so."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2**20))
        return bool(_INTERRUPTED.search(file.read()))


def undo(trace: Trace, root: Path) -> None:
    """Delete what the first start added to the project, or `mkdir build` would fail in the second.

    Not if it changed an older file there, or took one away anywhere, as a new one may then be the only copy.
    """
    inside = os.fsencode(root) + b"/"
    older = {location.rstrip(b"/") for location in trace.written | trace.moved} - trace.created
    if any(location.startswith(inside) or not os.path.lexists(location) for location in older):
        return
    for location in sorted((each for each in trace.created if each.startswith(inside)), reverse=True):
        with suppress(OSError):  # a folder may hold another job's files by now
            (os.rmdir if os.path.isdir(location) and not os.path.islink(location) else os.unlink)(location)
