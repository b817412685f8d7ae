"""What a site's code may catch, and what it may not."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from stoker.errors import StokerError

Place = tuple[str | None, int | None]

_STOKER = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + "/"
_PYTHON = os.path.dirname(os.__file__) + "/"


class EasyBuildError(Exception):
    def __init__(self, msg: Any, *args: object, exit_code: int = 1) -> None:
        self.msg = msg % args if args else msg
        self.exit_code = exit_code
        super().__init__(self.msg)


class NotOffered(BaseException):
    """No `Exception`, so that it passes through most handlers. Make it with `not_offered`."""

    def __init__(self, what: str, place: Place) -> None:
        super().__init__(what)
        self.what = what
        self.place = place


class UnofferedUse(StokerError):
    """A site's code used a part of EasyBuild that stoker lacks."""

    exit_status = 2

    def __init__(self, what: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(f"stoker does not offer EasyBuild's {what}", file=file, line=line)
        self.what = what


raised: list[NotOffered] = []
"""Also those that a bare `except` caught. `serving` takes them out."""


def not_offered(what: str) -> NotOffered:
    raised.append(NotOffered(what, place_now()))
    return raised[-1]


def place_now() -> Place:
    return _first_of_site(traceback.walk_stack(sys._getframe()))


def place_of(error: BaseException) -> Place:
    """The innermost line of the site's code that it passed."""
    if isinstance(error, NotOffered):
        return error.place
    if isinstance(error, SyntaxError) and error.filename:
        return error.filename, error.lineno
    return _first_of_site(reversed(list(traceback.walk_tb(error.__traceback__))))


def _first_of_site(frames: Iterable[tuple[FrameType, int]]) -> Place:
    places = ((frame.f_code.co_filename, line) for frame, line in frames)
    return next(((file, line) for file, line in places if _is_the_sites(file)), (None, None))


def _is_the_sites(file: str) -> bool:
    """Its hooks may be installed as a package, below Python's own folder."""
    return not file.startswith(("<", _STOKER)) and ("-packages/" in file or not file.startswith(_PYTHON))


@contextmanager
def failing_to(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EasyBuildError(f"Failed to {what}: {error}") from error
