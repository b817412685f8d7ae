"""Finding the class for an easyblock by its name, without importing any other.

`CMakeMake` is in builders/generic/, and `EB_bzip2` is Bzip2 in builders/packages/. A site's entry points in the group
`stoker.builders` go first.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from stoker.builders.base import Builder
from stoker.builders.finding import Folder, find_builder
from stoker.errors import StokerError
from stoker.lifecycle.entry_points import GROUP, site_builders

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_PUNCTUATION = re.compile(r"_(minus|period|space|colon|slash|underscore)_")  # as easyblocks spell it


@cache
def builder_class(easyblock: str) -> type[Builder] | None:
    if entry := site_builders().get(easyblock):
        return _load(entry)
    folder: Folder = "packages" if easyblock.startswith("EB_") else "generic"
    return find_builder(folder, _PUNCTUATION.sub("", easyblock.removeprefix("EB_")))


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
