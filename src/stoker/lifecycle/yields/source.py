"""A module of builders as a syntax tree, and what each call in it gives."""

import ast
import inspect
import sys
from collections.abc import Generator, Iterator
from enum import Enum
from functools import cache, cached_property
from inspect import isfunction, unwrap
from types import CodeType, ModuleType
from typing import Any, get_args, get_origin

from stoker import builders
from stoker.actions import Action
from stoker.lifecycle.yields.outline import outline_of

_BUILT_IN_METHODS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind))


class Gives(Enum):
    ACTION = "an action"
    STEPS = "a generator"
    QUESTION = "a generator with an answer"


class ModuleSource:
    def __init__(self, module: ModuleType, tree: ast.Module) -> None:
        self.module = module
        self.parents: dict[ast.AST, ast.AST] = {}
        self.functions: list[ast.FunctionDef] = []
        self._imported: set[str] = set()
        self._gives: dict[ast.FunctionDef, Gives | None] = {}
        for node in ast.walk(tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.FunctionDef):
                self.functions.append(node)
            elif isinstance(node, ast.alias):
                self._imported.add(node.asname or node.name)

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def class_of(self, node: ast.AST) -> type | None:
        name = next((outer.name for outer in self.around(node) if isinstance(outer, ast.ClassDef)), "")
        return found if isinstance(found := vars(self.module).get(name), type) else None

    def is_read(self, attribute: str) -> bool:
        """Here, or by a method of any builder."""
        reads = (node for node in self.parents if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
        classes = {base for kind in _all_builders() for base in kind.__mro__ if home_of(base) != self.module.__name__}
        elsewhere = (code.co_names for kind in classes for member in vars(kind).values() for code in _codes_of(member))
        return any(node.attr == attribute for node in reads) or any(attribute in names for names in elsewhere)

    def gives(self, callee: ast.expr) -> Gives | None:
        """What calling it gives. None if that is something else, or can't be told."""
        kinds = set(map(_result_of, self._callees(callee)))
        return kinds.pop() if len(kinds) == 1 else None

    def result_of(self, function: ast.FunctionDef) -> Gives | None:
        if function not in self._gives:
            self._gives[function] = None  # it may call itself
            returned = [node.value for node in nodes_of(function) if isinstance(node, ast.Return) and node.value]
            if is_generator(function):
                self._gives[function] = Gives.QUESTION if returned else Gives.STEPS
            elif len(kinds := set(map(self._value_of, returned))) == 1:
                self._gives[function] = kinds.pop()
        return self._gives[function]

    def _value_of(self, node: ast.expr) -> Gives | None:
        return self.gives(node.func) if isinstance(node, ast.Call) else None

    def _callees(self, node: ast.expr) -> list[Any]:
        match node:
            case ast.Name(name):
                return self._named(name, node)
            case ast.Attribute(ast.Name("self"), name) if hasattr(owner := self.class_of(node), name):
                return [getattr(owner, name)]
            case ast.Attribute(ast.Call(ast.Name("super")), name) if owner := self.class_of(node):
                return [getattr(super(owner, owner), name, getattr(builders.Builder, name, None))]
            case ast.Attribute(value, name):
                holders = [each for each in self._callees(value) if isinstance(each, ModuleType | type)]
                if holders or (isinstance(value, ast.Name) and value.id in self._imported):
                    return [getattr(holder, name, None) for holder in holders]
                return self._methods_named(name) or self._of_any_builder(value, name)
            case ast.Lambda(body=body):
                return [self._value_of(body)]
            case ast.Call(ast.Name("partial") | ast.Attribute(attr="partial"), [callee, *_]):
                return self._callees(callee)
        return []

    def _named(self, name: str, place: ast.expr) -> list[Any]:
        for function in (outer for outer in self.around(place) if isinstance(outer, ast.FunctionDef)):
            if nested := [each for each in self.functions if each.name == name and function in self.around(each)]:
                return [self.result_of(each) for each in nested if not each.decorator_list]
            if name in _variables_of(function):
                value = _only_value(name, function)
                is_earlier = value and (value.end_lineno, value.end_col_offset) < (place.lineno, place.col_offset)
                return self._callees(value) if value and is_earlier else []
        if name in vars(self.module):
            return [vars(self.module)[name]]
        return [vars(builders).get(name)] if name in self._imported else []  # imported inside a function

    def _methods_named(self, name: str) -> list[Any]:
        """An object of unknown type, such as a helper's argument, is of one of the classes at hand."""
        if name in _BUILT_IN_METHODS:
            return []
        classes = [builders.Builder, *(each for each in vars(self.module).values() if isinstance(each, type))]
        return [getattr(kind, name) for kind in classes if hasattr(kind, name)]

    def _of_any_builder(self, holder: ast.expr, name: str) -> list[Any]:
        """A mixin or a helper doesn't say which builders it serves."""
        if name in _BUILT_IN_METHODS or not (isinstance(holder, ast.Name) and holder.id in ("self", "builder")):
            return []
        return [getattr(kind, name) for kind in _all_builders() if hasattr(kind, name)]


def _all_builders() -> list[type]:
    kinds: list[type] = [builders.Builder]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return kinds


@cache
def source_of(module: ModuleType) -> ModuleSource:
    try:
        return ModuleSource(module, ast.parse(inspect.getsource(module)))
    except (OSError, TypeError, SyntaxError, ValueError):
        return ModuleSource(module, outline_of(module))


def knows_stoker(module: ModuleType) -> bool:
    return any(map(_comes_from_stoker, vars(module).values()))


def _comes_from_stoker(thing: object) -> bool:
    lineage = thing.__mro__ if isinstance(thing, type) else (thing,)
    return any(home_of(each).partition(".")[0] == "stoker" for each in lineage)


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def home_of(thing: object) -> str:
    """The name of the module that a class or a function comes from, or of a module."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    return str(thing.__module__) if isinstance(thing, type) or inspect.isfunction(thing) else ""


def nodes_of(function: ast.AST) -> Iterator[ast.AST]:
    """All of its own code, without that of the functions and classes in it."""
    pending = list(ast.iter_child_nodes(function))
    while pending:
        if not isinstance(node := pending.pop(), ast.FunctionDef | ast.ClassDef):
            yield node
            pending += ast.iter_child_nodes(node)


@cache
def is_generator(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes_of(function))


@cache
def _variables_of(function: ast.FunctionDef) -> set[str]:
    nodes = list(nodes_of(function))
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return assigned | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _only_value(name: str, function: ast.FunctionDef) -> ast.expr | None:
    """Of a variable that is assigned once, as in `make = partial(self.run, "make")`."""
    nodes = list(nodes_of(function))
    stores = [node for node in nodes if isinstance(node, ast.Name) and node.id == name and type(node.ctx) is ast.Store]
    if len(stores) != 1 or any(isinstance(node, ast.arg) and node.arg == name for node in nodes):
        return None
    return next((node.value for node in nodes if isinstance(node, ast.Assign) and node.targets == stores), None)


def _result_of(callee: Any) -> Gives | None:
    if isinstance(callee, Gives):
        return callee
    callee = callee.__func__ if inspect.ismethod(callee) else callee
    result = callee.__annotations__.get("return") if inspect.isfunction(callee) else callee
    if isinstance(result, type) and issubclass(result, Action):
        return Gives.ACTION
    if not inspect.isfunction(callee) or hasattr(callee, "__wrapped__"):
        return None
    if get_origin(result) is Generator and get_args(result)[0] is Action:
        return Gives.STEPS if get_args(result)[-1] in (None, type(None)) else Gives.QUESTION
    is_untyped = result is None or isinstance(result, str)
    if is_untyped and (module := sys.modules.get(callee.__module__)) and not is_standard(module.__name__):
        source = source_of(module)
        for function in source.functions:
            if (
                function.decorator_list[0] if function.decorator_list else function
            ).lineno == callee.__code__.co_firstlineno:
                return source.result_of(function)
    return Gives.STEPS if inspect.isgeneratorfunction(callee) else None


def _codes_of(member: Any) -> list[CodeType]:
    """The code of a method or a property, and of the functions in it."""
    function = getattr(member, "__wrapped__", None) if isinstance(member, classmethod | staticmethod) else member
    if isinstance(member, property | cached_property):
        function = member.fget if isinstance(member, property) else member.func
    function = unwrap(function) if isfunction(function) else None
    codes = [function.__code__] if isfunction(function) else []
    for code in codes:
        codes += (each for each in code.co_consts if isinstance(each, CodeType))
    return codes
