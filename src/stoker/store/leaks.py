"""Find the values of secret variables in what a build left."""

import mmap
import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from stoker.modules.model import Module
from stoker.store.inventory import Item
from stoker.system.secrets import Secrets

LICENCE = "a licence"
"""In place of the names of variables, for an install that was set up with a site's licence."""


def kept_secrets(patterns: Iterable[str]) -> Secrets:
    """Those that `--keep-env` lets into a build."""
    return Secrets(
        {name: os.environ[name] for pattern in patterns for name in os.environ if fnmatchcase(name, pattern)}
    )


def secrets_in(secrets: Secrets, root: Path, items: Mapping[str, Item], module: Module) -> tuple[str, ...]:
    """The names of those that stand in an install's files, in their names or links, or in its module."""
    if not secrets.variables:
        return ()
    from stoker.store.cache.disguises import unpacked_windows

    links = [item.content for item in items.values() if item.kind == "link"]
    found = names_in(secrets, os.fsencode("\n".join([*items, *links])) + msgspec.json.encode(module))
    for path, item in items.items():
        if item.size:
            with open(root / path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                found |= names_in(secrets, content)
                found.update(*(names_in(secrets, each) for each in unpacked_windows(str(root / path), content)))
    return tuple(sorted(found))


def names_in(secrets: Secrets, content: bytes | mmap.mmap) -> set[str]:
    return {name for spelling, name in secrets.spellings.items() if content.find(os.fsencode(spelling)) >= 0}
