"""An install that only a group may read stays so in a cache, and after it is restored."""

import os
from pathlib import Path

from stoker.errors import InputError
from stoker.settings import Settings
from stoker.store.cache.entry import CacheError
from stoker.store.manifest import Manifest
from stoker.store.permissions import group_id, restricting_group


def restricted_to(root: Path, manifest: Manifest, settings: Settings) -> str | None:
    """The folder has the last word, as an administrator may have shut it. A site's umask is no restriction."""
    return None if _umask_shuts(settings) and not (manifest.group or settings.group) else restricting_group(root)


def group_after_restore(recorded: str | None, manifest: Manifest, was_open: bool, settings: Settings) -> str | None:
    """An entry from before records named a group may have been shut too. Then it stays so, to the user's own."""
    is_shut_to_an_unknown_group = not (was_open or manifest.has_full_key or _umask_shuts(settings))
    return settings.group or recorded or (str(os.getegid()) if is_shut_to_an_unknown_group else None)


def check_membership(group: str) -> None:
    """One must be in a group to give it the restored files."""
    try:
        group_id(group)
    except InputError:
        raise CacheError(f"the cache entry is only for the group {group}, which you are not in") from None


def _umask_shuts(settings: Settings) -> bool:
    return settings.umask is not None and settings.umask & 0o007 == 0o007
