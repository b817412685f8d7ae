"""Tell from a build's log when the sandbox itself was in its way."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec import Struct

from stoker.system.mounts import WriteRules
from stoker.system.namespaces import Isolation

# CMake breaks its lines anywhere, and has words of its own for a folder.
REFUSALS = (rb"Read-only\s+file\s+system", rb"Maybe\s+need\s+administrative\s+privileges")
ABSOLUTE_PATH = r"(?<![\w.+/-])/[\w.+@%=~/-]*[\w+/]"
CONTEXT_BYTES = 1024
MOST_REFUSALS = 200
FOREIGN_ID = (
    rb"(?i)(chgrp|chown|setfacl|ownership|owning group|change group|preserving permissions)"
    rb".*(Invalid argument|Operation not supported)|\b[lf]?chown\(.*\n(.*\n){0,3}OSError: \[Errno 22\]"
)
LOST_GROUP = rb"(chgrp|setfacl): .*: (Invalid argument|Operation not supported)"
LOST_GROUP_CAUSE = "it went on without a group or an ACL that it had tried to set"


class SecondTry(Struct, frozen=True):
    """How to build a package again, in place, that failed for the sandbox's sake."""

    namespaces: bool
    remark: str


def second_try(log_tail: bytes, install_dir: Path, isolation: Isolation, *, staged: bool) -> SecondTry | None:
    removal = rb"/*['\"\xe2][^/\n]*: (Device or resource busy|Read-only file system)"
    in_python = rb"(Device or resource busy|Read-only file system): '%s/*'"
    folder = re.escape(os.fsencode(install_dir))
    if staged and re.search(folder + removal + b"|" + in_python % folder, log_tail):
        remark = "it removes its own install folder, which a staged build cannot, so it was built again in place"
        return SecondTry(True, remark)
    last_command = log_tail.rpartition(b"\n$ ")[2]
    needs_ids = re.search(FOREIGN_ID, last_command) or LOST_GROUP_CAUSE.encode() in last_command
    would_do_harm = any(re.search(refusal, log_tail) for refusal in REFUSALS)
    if isolation.user and needs_ids and not would_do_harm:
        remark = "it sets a group or an ACL, which a user namespace cannot, so it was built again without namespaces"
        return SecondTry(False, remark)
    return None


def lost_a_group(log: Path) -> bool:
    """Files that were meant for a project's group would be left to the user's own, which may be everyone's."""
    with _mapped(log) as text:
        return re.search(LOST_GROUP, text) is not None


def _mapped(log: Path) -> AbstractContextManager[bytes | mmap.mmap]:
    try:
        with log.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # the log is gone, or empty on a full disk
        return nullcontext(b"")


class RefusedWrite(Struct, frozen=True):
    path: Path | None  # None: the log names it only relative to some folder

    @property
    def cause(self) -> str:
        place = self.path or "a folder outside its install"
        return f"it tried to write to {place}; the system's folders and other installs are read-only to a build"

    @property
    def hint(self) -> str:
        path = self.path and Path(os.path.normpath(self.path))
        folder = next(filter(os.path.isdir, (path, *path.parents))) if path else "FOLDER"
        return f"make it install below its own folder, or permit this with --allow-write {folder}"


def refused_write(log: Path, start: int, rules: WriteRules) -> RefusedWrite | None:
    """The first that the log tells of from byte `start` on."""
    unplaced = None
    for message in _refusals(log, start):
        without_program = re.sub(r"^/\S+: (?!Read-only)", "", message)
        paths = list(map(Path, re.findall(ABSOLUTE_PATH, without_program)))
        if path := next(filter(rules.forbids, reversed(paths)), None):
            return RefusedWrite(path)
        if not paths and re.search(r": Read-only file system$|\[Errno 30\]", message):
            unplaced = RefusedWrite(None)
    return unplaced


def _refusals(log: Path, start: int) -> Iterator[str]:
    """Each with its whole line, and those before it that CMake has wrapped."""
    with _mapped(log) as text:
        for pattern in map(re.compile, REFUSALS):
            position = start
            for _ in range(MOST_REFUSALS):
                if not (found := pattern.search(text, position)):
                    break
                position = found.end()
                before = text[max(found.start() - CONTEXT_BYTES, start) : position]
                rest = text[position : position + CONTEXT_BYTES].partition(b"\n")[0]
                message = re.split(rb"\n(?!  \S)", before)[-1] + rest
                if not message.startswith((b"$ ", b"== ", b"# ")):  # stoker's own lines
                    yield os.fsdecode(message)
