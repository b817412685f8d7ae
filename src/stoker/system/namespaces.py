"""Mount, PID and network namespaces, for root and for ordinary users."""

import fcntl
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.system import linux

SIOCSIFFLAGS = 0x8914
SIOCSIFADDR = 0x8916
IFF_UP_LOOPBACK_RUNNING = 0x1 | 0x8 | 0x40


class Isolation(Struct, frozen=True):
    """Which namespaces to use. The other two need the first."""

    mount: bool = False
    network: bool = False
    pid: bool = False


def enter_mount_namespace() -> None:
    try:
        linux.unshare(linux.CLONE_NEWNS)
    except PermissionError:
        # Users keep their own ids inside, since tar and mpirun behave differently for root.
        user, group = os.geteuid(), os.getegid()
        linux.unshare(linux.CLONE_NEWUSER | linux.CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    # Not private: a site's automounts must still come in.
    linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)


def bind(folder: Path, onto: Path) -> None:
    linux.mount(folder, onto, linux.MS_BIND)


def mount_own_proc() -> None:
    linux.mount("proc", "/proc", linux.MS_NOSUID_NODEV_NOEXEC, "proc")


def leave_network() -> None:
    """Give the calling thread, and the processes that it starts, loopback only."""
    linux.unshare(linux.CLONE_NEWNET)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP_LOOPBACK_RUNNING))
        # getaddrinfo finds no localhost unless there is an address besides 127.0.0.1.
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        fcntl.ioctl(control, SIOCSIFADDR, address)


def available(folder: Path) -> Isolation:
    """Try each kind in a child process. Containers and hardened kernels allow some, all or none."""
    child = os.fork()
    if child == 0:
        works = 0
        with suppress(OSError):
            enter_mount_namespace()
            bind(folder, folder)
            works = 1
            with suppress(OSError):
                leave_network()
                works |= 2
            works |= 4 * _pid_namespace_works()
        os._exit(works)
    works = max(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0)
    return Isolation(mount=bool(works & 1), network=bool(works & 2), pid=bool(works & 4))


def _pid_namespace_works() -> bool:
    linux.unshare(linux.CLONE_NEWPID)
    child = os.fork()
    if child == 0:
        try:
            mount_own_proc()
        except OSError:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0
