"""Let ordinary tools work in a user namespace, on files that belong to a project's group or have an ACL.

An unprivileged namespace knows one user and one group. Any other id reads as "nobody", and writing that back fails,
which `cp -a`, `patch` and `sed -i` do to keep a file's group and ACL. A seccomp filter spares them the attempt.
New files inherit group and ACL from their folder all the same, since the kernel does that.
"""

import errno
import os
import stat
import struct
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.system import linux

ACLS = {"system.posix_acl_default", "system.posix_acl_access"}
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06  # classic BPF
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
CALL_NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
XATTR_AT_CALLS = range(463, 467)  # the same everywhere

Instruction = tuple[int, int, int, int]


class SystemCalls(Struct, frozen=True):
    architecture: int
    seccomp: int
    xattr: range
    chown: dict[int, int]  # each with the position of its group argument


CALLS = {
    "x86_64": SystemCalls(0xC000003E, 317, range(188, 200), {92: 2, 93: 2, 94: 2, 260: 3}),
    "aarch64": SystemCalls(0xC00000B7, 277, range(5, 17), {54: 3, 55: 2}),
    "riscv64": SystemCalls(0xC00000F3, 277, range(5, 17), {54: 3, 55: 2}),
    "ppc64le": SystemCalls(0xC0000015, 358, range(209, 221), {16: 2, 95: 2, 181: 2, 289: 3}),
}


def tolerate_foreign_ids(folders: Iterable[Path]) -> None:
    """For the calling thread and all that it starts, and only as far as these folders call for it."""
    calls, folders = CALLS.get(os.uname().machine), list(folders)
    if calls is None:
        return
    nobody = int(Path("/proc/sys/kernel/overflowgid").read_text())
    checks: list[Instruction] = []
    if any(map(_has_acl, folders)):
        for number in (*calls.xattr, *XATTR_AT_CALLS):
            checks += _if_equal(number, [_give(FAIL_WITH | errno.EOPNOTSUPP)])
    if nobody != os.getegid() and any(_passes_on_group(folder, nobody) for folder in folders):
        for number, position in calls.chown.items():
            group = _load(ARGUMENTS + 8 * position + 4 * (sys.byteorder == "big"))
            checks += _if_equal(number, [group, *_if_equal(nobody, [_give(FAIL_WITH | 0)]), _give(ALLOW)])
    if checks:
        program = [_load(ARCHITECTURE), *_if_equal(calls.architecture, [_load(CALL_NUMBER), *checks]), _give(ALLOW)]
        linux.filter_system_calls(calls.seccomp, b"".join(struct.pack("HBBI", *step) for step in program))


def _has_acl(folder: Path) -> bool:
    with suppress(OSError):
        return not ACLS.isdisjoint(os.listxattr(folder))
    return False


def _passes_on_group(folder: Path, group: int) -> bool:
    with suppress(OSError):
        status = folder.stat()
        return status.st_gid == group and (bool(status.st_mode & stat.S_ISGID) or status.st_uid == os.geteuid())
    return False


def _load(offset: int) -> Instruction:
    return LOAD, 0, 0, offset


def _give(verdict: int) -> Instruction:
    return RETURN, 0, 0, verdict


def _if_equal(value: int, then: Sequence[Instruction]) -> list[Instruction]:
    return [(JUMP_IF_EQUAL, 0, len(then), value), *then]
