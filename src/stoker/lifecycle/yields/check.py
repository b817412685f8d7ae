"""Refuse a builder that forgets to yield."""

import ast
import inspect
import os
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType

from stoker.actions import Actions
from stoker.builders.base import Builder
from stoker.errors import StokerError
from stoker.lifecycle.yields.source import (
    Gives,
    ModuleSource,
    home_of,
    is_generator,
    is_standard,
    knows_stoker,
    nodes_of,
    source_of,
)
from stoker.lifecycle.yields.uses import lost_by

Fault = tuple[int, str, str]  # line, cause, hint

_GENERATORS = {  # the methods that the lifecycle drives, with what they give
    name: method.__annotations__["return"]
    for name, method in vars(Builder).items()
    if inspect.isgeneratorfunction(method)
}
_ANSWERED_AT_ONCE = (
    *("configure_options", "build_options", "install_options", "definitions", "variants"),
    *("search_paths", "module_variables", "finish_module", "sanity_paths", "sanity_commands"),
)


def refuse_forgotten_yields(kind: type[Builder]) -> None:
    """In the modules of a builder and of its bases, and in those of a site that they take helpers from."""
    names = dict.fromkeys(base.__module__ for base in kind.__mro__ if base not in Builder.__mro__)
    modules = [module for name in names if not is_standard(name) and (module := sys.modules.get(name))]
    for module in modules:
        for fault in forgotten_yields(module):
            raise fault
        modules += (helper for helper in _helpers_of(module) if helper not in modules)


def _helpers_of(module: ModuleType) -> Iterator[ModuleType]:
    """Of the modules that it imports from, those that use stoker, or belong to the same package."""
    for name in dict.fromkeys(map(home_of, vars(module).values())):
        package = name.partition(".")[0]
        if package != "stoker" and not is_standard(name) and (other := sys.modules.get(name)):
            is_ours = package == module.__name__.partition(".")[0] or _folder(other) == _folder(module)
            if is_ours or knows_stoker(other):
                yield other


def _folder(module: ModuleType) -> object:
    """Modules that lie side by side belong together, unless all that is installed lies there."""
    folder = os.path.dirname(getattr(module, "__file__", None) or "")
    return module if not folder or folder.endswith("-packages") else folder


@cache
def forgotten_yields(module: ModuleType) -> list[StokerError]:
    source, file = source_of(module), getattr(module, "__file__", None) or module.__name__
    found = (fault for function in source.functions for fault in _faults_in(source, function))
    return [StokerError(cause, file=file, line=line, hint=hint) for line, cause, hint in found]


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
    if role in _ANSWERED_AT_ONCE and source.result_of(function) is Gives.QUESTION:
        hint = "ask in the phase, and keep the answer in an attribute"
        yield function.lineno, f"the builder's `{role}` is a generator, so what it returns would be lost", hint


def _has_result(function: ast.FunctionDef) -> bool:
    """It may hand on another's generator, or refuse the work."""
    nodes = nodes_of(function)
    return any(isinstance(node, ast.Raise) or (isinstance(node, ast.Return) and node.value) for node in nodes)
