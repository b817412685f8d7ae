"""Which variables a site's code asks for and sets. Comparing the environment before and after shows neither in full."""

import os
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

_BETWEEN = frozenset({"os", "collections.abc", "_collections_abc", __name__})


@dataclass
class VariableUse:
    read: dict[str, tuple[str, int]] = field(default_factory=dict)  # each with the file and line that asked
    written: set[str] = field(default_factory=set)  # also with the value that they had
    took_all: bool = False  # a copy asks for each, and means none


@contextmanager
def watching(use: VariableUse, site_files: Container[str | None]) -> Iterator[None]:
    usual: Any = type(os.environ)

    class Watched(usual):  # type: ignore[misc]
        def __iter__(self) -> Any:
            use.took_all = True
            return super().__iter__()

        def __getitem__(self, name: str) -> Any:
            frame: FrameType | None = sys._getframe()
            while frame and frame.f_globals.get("__name__") in _BETWEEN:
                frame = frame.f_back
            if frame and frame.f_code.co_filename in site_files and not use.took_all:
                use.read.setdefault(name, (frame.f_code.co_filename, frame.f_lineno))
            return super().__getitem__(name)

        def __setitem__(self, name: str, value: str) -> None:
            use.written.add(name)
            super().__setitem__(name, value)

        def setdefault(self, name: str, value: str) -> Any:
            use.written.add(name)
            return super().setdefault(name, value)

    os.environ.__class__ = Watched
    try:
        yield
    finally:
        os.environ.__class__ = usual
