"""Refuse a builder that forgets to yield."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType

from stoker.actions import Actions
from stoker.builders.base import Builder
from stoker.errors import StokerError
from stoker.lifecycle.yields.source import Gives, ModuleSource, home_of, is_generator, nodes_of, source_of
from stoker.lifecycle.yields.uses import Followed

_PHASES = frozenset(name for name, method in vars(Builder).items() if inspect.isgeneratorfunction(method))


def refuse_forgotten_yields(kind: type[Builder]) -> None:
    """In the modules of a builder and of its bases, and in those of a site that they take helpers from."""
    names = dict.fromkeys(base.__module__ for base in kind.__mro__ if base not in Builder.__mro__)
    for module in filter(None, map(sys.modules.get, list(names))):
        names |= {name: None for name in map(home_of, vars(module).values()) if name.partition(".")[0] != "stoker"}
    for module in filter(None, map(sys.modules.get, names)):
        for fault in forgotten_yields(module):
            raise fault


@cache
def forgotten_yields(module: ModuleType) -> list[StokerError]:
    if (source := source_of(module)) is None:
        return []
    found = (fault for function in source.functions for fault in _faults_in(source, function))
    return [StokerError(cause, file=module.__file__, line=line, hint=hint) for line, cause, hint in found]


def _faults_in(source: ModuleSource, function: ast.FunctionDef) -> Iterator[tuple[int, str, str]]:
    owner = source.class_of(function) if isinstance(source.parents[function], ast.ClassDef) else None
    is_phase = function.name in _PHASES and owner is not None and issubclass(owner, Builder)
    has_result = is_phase and getattr(Builder, function.name).__annotations__["return"] != Actions
    nodes = list(nodes_of(function))
    for call in sorted((node for node in nodes if isinstance(node, ast.Call)), key=lambda call: call.lineno):
        gives = source.gives(call)
        if gives and Followed(source, function, is_phase and not has_result, gives).is_lost(call):
            name, word = ast.unparse(call.func), "yield" if gives is Gives.ACTION else "yield from"
            hint = f"write `{word} {name}(...)`, in parentheses where its answer is used"
            yield call.lineno, f"the builder's `{name}(...)` does nothing without `{word}`", hint
    leaves = (isinstance(node, ast.Raise) or (isinstance(node, ast.Return) and node.value) for node in nodes)
    if is_phase and not (is_generator(function) or function.decorator_list or any(leaves)):
        cause = f"the builder's `{function.name}` yields nothing, so it is no generator"
        yield function.lineno, cause, "yield its actions; for a phase with none, write `yield from ()`"
