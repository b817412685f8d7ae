"""Mount, PID and network namespaces, for root and for ordinary users."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.system import linux
from stoker.system.loopback import leave_network
from stoker.system.mounts import make_read_only, mounts


class Isolation(Struct, frozen=True):
    """Which namespaces to use. All else needs the first."""

    mount: bool = False
    network: bool = False
    pid: bool = False
    read_only: bool = False  # mounts can be made so
    user: bool = False  # it takes a user namespace, in which only one user and one group exist


def enter_mount_namespace() -> bool:
    """Whether that took a user namespace."""
    try:
        linux.unshare(linux.CLONE_NEWNS)
        privileged = True
    except PermissionError:
        # Users keep their own ids inside, since tar and mpirun behave differently for root.
        user, group, privileged = os.geteuid(), os.getegid(), False
        linux.unshare(linux.CLONE_NEWUSER | linux.CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    # Not private: a site's automounts must still come in.
    linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)
    return not privileged


def bind(folder: Path, onto: Path) -> None:
    linux.mount(folder, onto, linux.MS_BIND)


def mount_own_proc() -> None:
    linux.mount("proc", "/proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC, "proc")


def available(folder: Path) -> Isolation:
    """Try each kind in a child process. Containers and hardened kernels allow some, all or none."""
    kinds = Isolation.__struct_fields__
    works = _status_of(lambda: sum(1 << kinds.index(kind) for kind in _try_each(folder.resolve())))
    return Isolation(*(bool(works >> position & 1) for position in range(len(kinds))))


def _try_each(folder: Path) -> Iterator[str]:
    user = enter_mount_namespace()
    bind(folder, folder)
    yield from ("mount", "user") if user else ("mount",)
    with suppress(OSError):
        leave_network()
        yield "network"
    with suppress(OSError, KeyError):
        make_read_only(folder, mounts()[folder])
        yield "read_only"
    with suppress(OSError):
        linux.unshare(linux.CLONE_NEWPID)
        if _status_of(_has_own_proc):
            yield "pid"


def _has_own_proc() -> bool:
    mount_own_proc()
    return True


def _status_of(function: Callable[[], int]) -> int:
    """What it returns in a child process, or 0 if it fails."""
    if (child := os.fork()) == 0:
        status = 0
        try:
            status = function()
        finally:
            os._exit(status)
    return max(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0)
