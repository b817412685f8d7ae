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
from stoker.lifecycle.yields.uses import lost_by

Fault = tuple[int, str, str]  # line, cause, hint

_GENERATORS = {  # the methods that the lifecycle drives, with what they give
    name: method.__annotations__["return"]
    for name, method in vars(Builder).items()
    if inspect.isgeneratorfunction(method)
}
_OPTIONS = ("configure_options", "build_options", "install_options", "definitions")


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


def _faults_in(source: ModuleSource, function: ast.FunctionDef) -> Iterator[Fault]:
    owner = source.class_of(function) if isinstance(source.parents[function], ast.ClassDef) else None
    role = function.name if owner and issubclass(owner, Builder) and not function.decorator_list else ""
    calls = (node for node in nodes_of(function) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: call.lineno):
        if lost := lost_by(call, source, function, in_phase=_GENERATORS.get(role) == Actions):
            name, word = ast.unparse(lost[0]), "yield" if lost[1] is Gives.ACTION else "yield from"
            hint = f"write `{word} {name}(...)`, in parentheses where its answer is used"
            yield call.lineno, f"the builder's `{name}(...)` does nothing without `{word}`", hint
    if role in _GENERATORS and not (is_generator(function) or _has_result(function)):
        hint = "yield its actions; for a phase with none, write `yield from ()`"
        yield function.lineno, f"the builder's `{role}` yields nothing, so it is no generator", hint
    if role in _OPTIONS and source.result_of(function) is Gives.QUESTION:
        hint = "ask in the phase, and keep the answer in an attribute"
        yield function.lineno, f"the builder's `{role}` is a generator, so what it returns would be lost", hint


def _has_result(function: ast.FunctionDef) -> bool:
    """It may hand on another's generator, or refuse the work."""
    nodes = nodes_of(function)
    return any(isinstance(node, ast.Raise) or (isinstance(node, ast.Return) and node.value) for node in nodes)
