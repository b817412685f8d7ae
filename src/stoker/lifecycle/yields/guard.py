"""What no reading of the source can rule out: a builder yields something that is no action, or an ill-made one."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePath
from traceback import walk_tb
from types import FrameType, UnionType
from typing import Any, Literal, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields, replace

from stoker.actions import Action, Actions
from stoker.builders.base import Builder
from stoker.errors import StokerError

_HINT = "write `yield from` before a generator or a list of actions, and `yield` before one action"


def checked(yielded: object, generator: Any) -> Action:
    """The action with its fields as their types have them, so that a dry run takes just what a build takes."""
    if not isinstance(yielded, Action):
        raise _error_in(generator, f"the builder yields {yielded!r:.80}, which is no action", _HINT)
    try:
        return _fitted(yielded)
    except TypeError as error:
        raise _error_in(generator, f"in the builder's {type(yielded).__name__}, {error}") from None


def blaming_the_site(actions: Actions) -> Actions:
    """An exception that comes from a site's own code is no bug in stoker, so the error names that code's line."""
    try:
        yield from actions
    except StokerError:
        raise
    except Exception as error:
        for frame, line in reversed(list(walk_tb(error.__traceback__))):
            if _is_sites(frame):
                cause = f"the builder failed with {type(error).__name__}: {error}"
                raise StokerError(cause, file=frame.f_code.co_filename, line=line) from error
        raise


def _is_sites(frame: FrameType) -> bool:
    """Whether it is a method of a builder that is not stoker's."""
    is_stokers = frame.f_globals.get("__name__", "").startswith("stoker.")
    return not is_stokers and isinstance(frame.f_locals.get("self"), Builder)


def _fitted(action: Action) -> Action:
    changes = {}
    for name, kind in _fields_of(type(action)):
        given = getattr(action, name)
        try:
            fitted = _as(given, kind)
        except ValueError:
            wanted = kind.__name__ if isinstance(kind, type) else re.sub(r"\b[a-z_.]+\.(?=[A-Z])", "", str(kind))
            raise TypeError(f"{name} must be {wanted}, not {given!r:.80}") from None
        if fitted != given:
            changes[name] = fitted
    return replace(action, **changes) if changes else action


@cache
def _fields_of(kind: type[Action]) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in fields(kind)]


def _as(value: Any, kind: Any) -> Any:
    """Text does for a path, a path or a number for text, and a list for a tuple. ValueError for what doesn't fit."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:  # with None
        return None if value is None else _as(value, inner[0])
    if kind is Path and isinstance(value, str | PurePath):
        return value if isinstance(value, Path) else Path(value)
    if kind is str and isinstance(value, str | PurePath | int) and not isinstance(value, bool):
        return str(value)
    if origin is dict and isinstance(value, Mapping):
        return {_as(key, inner[0]): _as(item, inner[1]) for key, item in value.items()}
    if kind == tuple[str, str] and isinstance(value, list | tuple) and any(map(_is_for_re, value)):
        return value
    if origin is tuple and hasattr(value, "__iter__") and not isinstance(value, str | Mapping):
        items = tuple(value)
        kinds = inner[:1] * len(items) if inner[-1] is ... else inner
        return tuple(_as(item, each) for item, each in zip(items, kinds, strict=True))
    if isinstance(value, Action) and isinstance(value, kind if origin is None else ()):
        return _fitted(value)
    if kind is bool or (value in inner if origin is Literal else origin is None and _is_a(value, kind)):
        return value
    raise ValueError(value)


def _is_for_re(value: Any) -> bool:
    return isinstance(value, re.Pattern) or callable(value)


def _is_a(value: Any, kind: Any) -> bool:
    return (kind is int or issubclass(kind, Struct)) and isinstance(value, kind)


def _error_in(generator: Any, cause: str, hint: str | None = None) -> StokerError:
    """At the line where the generator, or the last that it called, has stopped."""
    while hasattr(generator.gi_yieldfrom, "gi_frame"):
        generator = generator.gi_yieldfrom
    return StokerError(cause, file=generator.gi_code.co_filename, line=generator.gi_frame.f_lineno, hint=hint)
