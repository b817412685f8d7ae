"""Finding one of stoker's builders by its name, without importing any other.

`CMakeMake` is the class of that name in generic/cmake_make.py. Case and punctuation don't count.
"""

import os
import re
from functools import cache
from importlib import import_module
from typing import Literal

from stoker.builders.base import Builder

Folder = Literal["generic", "packages"]


@cache
def find_builder(folder: Folder, name: str) -> type[Builder] | None:
    wanted = _plain(name)
    if (file := _files(folder).get(wanted)) is None:
        return None
    members = vars(import_module(f"stoker.builders.{folder}.{file}")).items()
    classes = (member for name, member in members if isinstance(member, type) and _plain(name) == wanted)
    return next((member for member in classes if issubclass(member, Builder)), None)


@cache
def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


@cache
def _files(folder: Folder) -> dict[str, str]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), folder))
    stems = (name.removesuffix(".py") for name in names if name.endswith(".py") and name != "__init__.py")
    return {_plain(stem): stem for stem in stems}
