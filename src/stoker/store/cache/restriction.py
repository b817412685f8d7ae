"""An install that only a group may read stays so in a cache, and after it is restored."""

import grp
import os
from pathlib import Path

from stoker.settings import Settings
from stoker.store.cache.entry import CacheError
from stoker.store.manifest import Manifest


def restricted_to(root: Path, manifest: Manifest, settings: Settings) -> int | None:
    """The folder has the last word, as an administrator may have shut it. A site's umask is no restriction."""
    status = root.stat()
    if status.st_mode & 0o007 or (umask_shuts(settings) and not (manifest.group or settings.group)):
        return None
    return status.st_gid


def umask_shuts(settings: Settings) -> bool:
    return settings.umask is not None and settings.umask & 0o007 == 0o007


def group_name(number: int) -> str:
    """By name, as another machine may give it another number."""
    try:
        return grp.getgrgid(number).gr_name
    except KeyError:
        return str(number)


def check_membership(group: str) -> None:
    """One must be in a group to give it the restored files."""
    try:
        number = int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except (KeyError, ValueError):
        raise CacheError(f"the cache entry is only for the group {group}, which this machine lacks") from None
    if os.geteuid() != 0 and number not in (os.getegid(), *os.getgroups()):
        raise CacheError(f"the cache entry is only for the group {group}, which you are not in")
