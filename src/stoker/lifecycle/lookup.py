"""Finding the class for an easyblock by its name, without importing any other.

`CMakeMake` is in builders/generic/, and `EB_bzip2` is Bzip2 in builders/packages/. A site's entry points in the group
`stoker.builders` go first.
"""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from stoker.builders.base import Builder
from stoker.builders.finding import Folder, find_builder
from stoker.errors import StokerError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "stoker.builders"

_PUNCTUATION = re.compile(r"_(minus|period|space|colon|slash|underscore)_")  # as easyblocks spell it


@cache
def builder_class(easyblock: str) -> type[Builder] | None:
    if entry := _entry_points().get(easyblock):
        return _load(entry)
    folder: Folder = "packages" if easyblock.startswith("EB_") else "generic"
    return find_builder(folder, _PUNCTUATION.sub("", easyblock.removeprefix("EB_")))


@cache
def _entry_points() -> "dict[str, EntryPoint]":
    """importlib.metadata costs more than a whole plan, so it is only asked if some package mentions the group."""
    if not any(map(_mentions_group, sys.path)):
        return {}
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=GROUP)}


def _mentions_group(folder: str) -> bool:
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    if f"[{GROUP}]".encode() in file.read():
                        return True
    return False


def _load(entry: "EntryPoint") -> type[Builder]:
    from stoker.lifecycle.yields.check import refuse_forgotten_yields

    hint = f"it is registered as `{entry.name} = {entry.value}` in the entry points {GROUP}"
    try:
        loaded = entry.load()
    except Exception as error:  # a site's code can fail in any way
        raise StokerError(f"the builder {entry.name} can't be loaded: {error!r}", hint=hint) from error
    if not (isinstance(loaded, type) and issubclass(loaded, Builder)):
        raise StokerError(f"the builder {entry.name} does not extend stoker.builders.Builder", hint=hint)
    refuse_forgotten_yields(loaded)
    return loaded
