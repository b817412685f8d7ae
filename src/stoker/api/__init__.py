"""What stoker does, with a module for each subject. The commands turn arguments into calls of these.

Only a build is offered here: `api.build(api.select(names, settings), settings, stream)`, and its dry run `rehearse`.
All else is imported from its module, as in `stoker.api.prefix.why`, so that no command pays for another's imports.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stoker.api.building import build, rehearse
    from stoker.api.selecting import select

__all__ = ["build", "rehearse", "select"]

_HOMES = {"build": "building", "rehearse": "building", "select": "selecting"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
