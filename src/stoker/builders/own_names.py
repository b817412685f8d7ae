"""A site's builder may name its own attributes as it likes, also where stoker's bases have since taken the name.

Its `self.srcdir` or `self.arch` is then what it put there, and the code of the bases still reads theirs.
"""

import dis
import sys
from functools import cached_property
from inspect import isfunction, unwrap
from types import CodeType
from typing import Any

from stoker.builders.parameters import Parameter

_UNSET: Any = object()


class _Apart:
    """Two attributes of one name. Which is meant follows from whose code asks."""

    def __init__(self, name: str, stokers: Any, sites: Any = _UNSET) -> None:
        self.key = f"the site's {name}"
        self.stokers = property(stokers.func) if isinstance(stokers, cached_property) else stokers
        self.sites = sites

    def __get__(self, builder: Any, kind: type) -> Any:
        value = self.stokers
        if not _is_stokers(sys._getframe(1).f_globals.get("__name__", "")):
            if builder is not None and self.key in vars(builder):
                return vars(builder)[self.key]
            value = value if self.sites is _UNSET else self.sites
        return value.__get__(builder, kind) if hasattr(value, "__get__") else value

    def __set__(self, builder: Any, value: Any) -> None:
        if hasattr(self.sites, "__set__"):
            self.sites.__set__(builder, value)
        else:
            vars(builder)[self.key] = value


def keep_names_apart(kind: Any) -> None:
    """For a new class of a site's: what it defines now, and what its methods assign later."""
    if _is_stokers(kind.__module__):
        return
    own = [base for base in kind.__mro__[:-1] if not _is_stokers(base.__module__)]
    codes = [code for base in own for member in vars(base).values() for code in codes_of(member)]
    used = {name for code in codes for name in code.co_names}
    assigned = {step.argval for code in codes for step in dis.get_instructions(code) if step.opname == "STORE_ATTR"}
    nearest = {name: (base, member) for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    stokers = {name: member for base in kind.__mro__[::-1] if base not in own for name, member in vars(base).items()}
    for name, member in stokers.items():
        holder, defined = nearest[name]
        if not isinstance(member, Parameter | cached_property) and not isfunction(member):
            continue
        if holder not in own or defined is member:
            if name in assigned:
                setattr(kind, name, _Apart(name, member))
        elif _is_its_own(defined, member, is_used=name in used):
            setattr(kind, name, _Apart(name, member, defined))


def _is_its_own(defined: Any, member: Any, *, is_used: bool) -> bool:
    if isinstance(defined, Parameter | _Apart):
        return False
    if isfunction(member):  # any other method is there to be overridden
        return getattr(member, "__final__", False) or not (callable(defined) or isinstance(defined, classmethod))
    is_another_default = isinstance(member, Parameter) and not hasattr(defined, "__get__") and not is_used
    return not is_another_default


def codes_of(member: Any) -> list[CodeType]:
    """The code of a method or a property, and of the functions in it."""
    function = getattr(member, "__wrapped__", None) if isinstance(member, classmethod | staticmethod) else member
    if isinstance(member, property | cached_property):
        function = member.fget if isinstance(member, property) else member.func
    function = unwrap(function) if isfunction(function) else None
    codes = [function.__code__] if isfunction(function) else []
    for code in codes:
        codes += (each for each in code.co_consts if isinstance(each, CodeType))
    return codes


def _is_stokers(module: str) -> bool:
    return module.startswith("stoker.")
