"""Who holds a lock, and whether this machine's kernel would know if they died."""

import os
import re
from contextlib import suppress
from enum import StrEnum
from functools import cache
from typing import NamedTuple, Self

from stoker.system.files import read_if_there
from stoker.system.machine import user_name

_DISKS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "ramfs", "overlay"}
_SIGNATURE = re.compile(r"process (\d+) of (.*) on (.*)\n(\S*) (disk|cluster|node|nowhere)\n")


class Reach(StrEnum):
    """How far the record locks of a mount are seen."""

    DISK = "disk"  # by all who use the file system, which is this kernel's own
    CLUSTER = "cluster"  # by every machine whose mount passes them on too
    NODE = "node"  # by this machine alone, for all we know
    NOWHERE = "nowhere"  # the file system grants every lock

    @property
    def is_everywhere(self) -> bool:
        return self in (Reach.DISK, Reach.CLUSTER)


class Holder(NamedTuple):
    process: int
    user: str
    host: str
    boot: str  # containers on one machine have their own host names, but share this
    reach: Reach

    @classmethod
    def this_process(cls, reach: Reach) -> Self:
        return cls(os.getpid(), user_name(), os.uname().nodename, _boot_id(), reach)

    @classmethod
    def read(cls, descriptor: int) -> Self | None:
        found = _SIGNATURE.match(os.pread(descriptor, 1000, 0).decode(errors="replace"))
        return cls(int(found[1]), found[2], found[3], found[4], Reach(found[5])) if found else None

    @staticmethod
    def note_in(content: bytes) -> str:
        return _SIGNATURE.sub("", os.fsdecode(content), count=1)

    def sign(self, descriptor: int, note: str = "") -> None:
        with suppress(OSError):  # a lock must work on a full disk, or nothing could be removed from it
            if os.fstat(descriptor).st_size:
                os.ftruncate(descriptor, 0)
            os.write(descriptor, os.fsencode(f"{self}\n{self.boot} {self.reach}\n{note}"))
            if self.reach is not Reach.DISK:
                os.fsync(descriptor)  # for other machines to read

    def can_be_seen(self, our_reach: Reach) -> bool:
        """Whether a free record lock proves that this holder has ended."""
        is_here = self.host == os.uname().nodename or (self.boot != "" and self.boot == _boot_id())
        reaches = (self.reach, our_reach)
        return Reach.NOWHERE not in reaches and (is_here or all(reach.is_everywhere for reach in reaches))

    def __str__(self) -> str:
        return f"process {self.process} of {self.user} on {self.host}"


def reach_of(descriptor: int) -> Reach:
    """That of the mount which holds an open file."""
    mount = re.search(rb"^mnt_id:\s*(\d+)", read_if_there(f"/proc/self/fdinfo/{descriptor}") or b"", re.MULTILINE)
    return _reach_of_mount(mount[1], os.fstat(descriptor).st_dev) if mount else Reach.NODE


def reach_with(file_system: str, options: list[str]) -> Reach:
    if file_system in _DISKS:
        return Reach.DISK
    if file_system in ("nfs", "nfs4"):
        is_shared = {"nolock", "local_lock=all", "local_lock=posix"}.isdisjoint(options)
    elif file_system == "lustre":
        is_shared = "flock" in options
    else:
        is_shared = file_system in ("gpfs", "ceph")
    return Reach.CLUSTER if is_shared else Reach.NODE


@cache
def _reach_of_mount(number: bytes, device: int) -> Reach:
    """The device is part of the cache's key, since the numbers of mounts are used again."""
    table = read_if_there("/proc/self/mountinfo") or b""
    row = re.search(rb"^%b .* - (\S+) \S* (\S+)$" % number, table, re.MULTILINE)
    return reach_with(os.fsdecode(row[1]), os.fsdecode(row[2]).split(",")) if row else Reach.NODE


@cache
def _boot_id() -> str:
    return (read_if_there("/proc/sys/kernel/random/boot_id") or b"").decode().strip()
