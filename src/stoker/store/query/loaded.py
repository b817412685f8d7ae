"""The modules that are loaded when an install runs, and the search paths that they make."""

import os
from collections.abc import Iterator

from stoker.errors import StokerError
from stoker.modules.model import AddPath, Module
from stoker.naming import visible_name
from stoker.store.layout import RECORDS
from stoker.store.query.survey import Survey


def all_loaded(survey: Survey, module: str, substitute: Module | None = None) -> tuple[list[Module], bool]:
    """A module with all that it loads, upstream too, and whether all of them could be read."""
    names, found, is_whole = [module], [], True
    substitutes = {visible_name(substitute.name): substitute} if substitute else {}
    for name in names:
        try:
            loaded = substitutes.get(visible_name(name)) or survey.loading(name)
        except (StokerError, OSError):
            is_whole = False
            continue
        names += [other for other in (loaded.alias_of, *loaded.loads) if other and other not in names]
        found.append(loaded)
    return found, is_whole


def added_paths(modules: list[Module]) -> Iterator[tuple[str, str]]:
    """Each variable, with a folder that is added to it."""
    changes = (change for module in modules for change in module.changes)
    return ((change.name, change.path) for change in changes if isinstance(change, AddPath))


def library_path(modules: list[Module]) -> str:
    return ":".join(path for name, path in added_paths(modules) if name == "LD_LIBRARY_PATH")


def is_install(root: str) -> bool:
    """A vendor's module may name /usr as its root."""
    return bool(root) and os.path.isdir(f"{root}/{RECORDS}")
