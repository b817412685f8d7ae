"""The small, signed record that describes one archive in a cache."""

import re
from pathlib import PurePosixPath

from msgspec import Raw, Struct

from stoker.errors import StokerError
from stoker.naming import PackageId
from stoker.store.manifest import Machine

ENTRY_FORMAT = 1
INSTALLS = "installs"
JOBS = "jobs"  # what pipelines keep: KEY.json, and perhaps KEY.HASH.tar.zst
RECORD_SUFFIX = ".json"
ARCHIVE_SUFFIX = ".tar.zst"
MAX_RECORD_SIZE = 1 << 20


class CacheError(StokerError):
    """An entry can't be used, so its package is built instead."""


class DamagedEntryError(CacheError):
    """An entry is not what was pushed, or not by whom it should be."""


class NotRelocatableError(CacheError):
    """An entry is sound, but can't be made to work in this prefix."""


class Folders(Struct, frozen=True):
    """Where the prefix lay for which an install was built."""

    software: str
    real_software: str  # with links resolved, as some build systems record it
    modules: str


class Baked(Struct, frozen=True):
    """A path inside a binary file, where it can't grow."""

    file: str
    text: str
    pinned: bool = False  # nor can it be rewritten at all


class Record(Struct, frozen=True, kw_only=True):
    module: str
    key: str
    needs: tuple[str, ...]
    machine: Machine
    target: str  # the oldest CPU that runs it, by archspec's name
    variant: str = ""  # the target again, if an entry for another kind of CPU came first
    folders: Folders
    baked: Baked | None = None  # the first that matters
    group: str | None = None  # only its members may read the archive, and the install
    shortcuts: tuple[str, ...] | None = None  # as `shortcuts_of` gives them; None: only the manifest knows
    sha256: str  # of the archive
    size: int
    unpacked_size: int
    members: int
    pushed: str

    @property
    def path(self) -> str:
        return record_path(self.machine, self.module, self.key, self.variant)

    @property
    def archive_path(self) -> str:
        """Named by its content, so that two pushes at once can't pair one's record with the other's archive."""
        return f"{self.path.removesuffix(RECORD_SUFFIX)}.{_safe(self.sha256[:16])}{ARCHIVE_SUFFIX}"


class Signature(Struct, frozen=True):
    key: str
    value: str


class Envelope(Struct, frozen=True, kw_only=True):
    format: int = ENTRY_FORMAT
    record: Raw  # the very bytes that are signed
    signature: Signature | None = None


def record_path(machine: Machine, module: str, key: str, variant: str = "") -> str:
    """A binary is shared only between machines of one architecture and one major release of a distribution."""
    distribution, _, release = machine.system.partition(" ")
    release = release if distribution == "ubuntu" else release.partition(".")[0]
    name, version, _ = PackageId.checked(module)
    file = (f"{key}-{variant}" if variant else key) + RECORD_SUFFIX
    parts = (f"{machine.architecture}-{distribution or 'linux'}{release}", name, version, file)
    return str(PurePosixPath(INSTALLS, *map(_safe, parts)))


def _safe(part: str) -> str:
    """Object stores and web servers disagree about other characters, such as a plus."""
    return re.sub(r"^\.|[^A-Za-z0-9._-]", "_", part)
