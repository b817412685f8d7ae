"""A name that is not offered may still be imported, so that only the packages whose hooks use it are affected."""

import ast
import linecache
import sys
import warnings
from functools import cache
from types import FrameType
from typing import Any, NoReturn

from stoker.site.interface.errors import not_offered

_USES = """call getattr setattr bool eq ne lt le gt ge hash str repr format fspath iter len contains getitem setitem add
    radd mod or ror and rand index enter instancecheck subclasscheck mro_entries"""


def stand_in(what: str) -> Any:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise not_offered(what)

    def attribute(_: object, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else not_offered(f"{what}.{name}")

    return type("Unoffered", (), {**{f"__{use}__": refuse for use in _USES.split()}, "__getattr__": attribute})()


def is_plain_import() -> bool:
    """Whether the site's code is at an import outside any `try`. In one, it may be asking whether the name exists."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(("stoker.", "importlib", "_frozen_importlib")):
        frame = frame.f_back
    return frame is not None and frame.f_lineno in _plain_imports("".join(_lines(frame.f_code.co_filename)))


def _lines(file: str) -> list[str]:
    linecache.checkcache(file)
    return linecache.getlines(file)


@cache
def _plain_imports(source: str) -> set[int]:
    with warnings.catch_warnings(action="ignore"):
        queue: list[ast.AST] = [ast.parse(source)]
    lines: set[int] = set()
    for node in queue:
        if isinstance(node, ast.Import | ast.ImportFrom):
            lines.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
        elif not isinstance(node, ast.Try | ast.TryStar | ast.With | ast.expr):
            queue += ast.iter_child_nodes(node)
    return lines
