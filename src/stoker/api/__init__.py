"""One function for each thing that stoker does. The commands turn arguments into calls of these.

`api.build` is the story of a build. A function is imported at its first use, so no command pays for another.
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
