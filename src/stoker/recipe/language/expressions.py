"""Evaluate the expressions of a recipe. A kind of node that has no entry in RULES is refused."""

import ast
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

from stoker.errors import did_you_mean
from stoker.recipe.language.constants import FIXED, FROM_HOST
from stoker.recipe.language.functions import Function
from stoker.recipe.language.limits import Budget, RefusedError, bounded
from stoker.recipe.language.operations import (
    COMPARISONS,
    FUNCTIONS,
    NOT_A_PROGRAM,
    UNARY,
    Builtin,
    binary,
    call_method,
    formatted,
    items_of,
)
from stoker.recipe.language.outside import Library, LibraryFunction

CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
OUTSIDE_WORLD = frozenset({"open", "exec", "eval", "compile", "input", "__import__", "getattr", "sys", "globals"})
MOST_PRINTED = 20


class Evaluator:
    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.budget = Budget()
        self.variables: dict[str, Any] = {}
        self.inner: dict[str, Any] = {}  # the variables of the comprehensions and function being evaluated
        self.read: set[str] = set()
        self.origins: dict[int, tuple[ast.expr, Any]] = {}  # by id(); holding the value keeps its id its own
        self.written_order: dict[int, list[Any]] = {}  # of sets, by id()
        self.printed: list[tuple[int, str]] = []  # with the line of each call
        self.line = 0

    def value(self, node: ast.expr) -> Any:
        if type(node) is ast.Constant and type(node.value) is str:  # most are; what holds them has paid a step
            return node.value
        self.line = node.lineno
        self.budget.step()
        rule = RULES.get(type(node))
        if rule is None:
            raise RefusedError(f"a recipe can't use `{ast.unparse(node)[:60]}`", NOT_A_PROGRAM)
        return rule(self, node)

    def values(self, nodes: list[ast.expr]) -> list[Any]:
        self.budget.step(len(nodes))
        items = []
        for node in nodes:
            if type(node) is ast.Constant and type(node.value) is str:
                items.append(node.value)
            elif type(node) is ast.Starred:
                more = items_of(self.value(node.value), self.budget)
                self.budget.copy(more)
                items.extend(more)
            else:
                items.append(self.value(node))
        return items

    def key(self, node: ast.expr) -> Any:
        """A value that is about to be hashed or compared."""
        key = self.value(node)
        if type(key) is not str:
            self.budget.visit(key)
        return key

    def bind(self, target: ast.expr, value: Any, scope: dict[str, Any]) -> None:
        self.budget.step()
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif isinstance(target, ast.Subscript):
            self.budget.copy(value)
            owner, key = self.value(target.value), self.key(target.slice)
            if isinstance(key, slice):
                self.budget.copy(owner)
                value = items_of(value, self.budget)
            owner[key] = value
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value, scope)
        else:
            raise RefusedError(f"a recipe can't assign to `{ast.unparse(target)[:60]}`", NOT_A_PROGRAM)

    def _unpack(self, targets: list[ast.expr], value: Any, scope: dict[str, Any]) -> None:
        self.budget.copy(value)
        items = list(items_of(value, self.budget))
        for at, target in enumerate(targets):
            if isinstance(target, ast.Starred) and len(items) >= len(targets) - 1:
                end = at + len(items) - len(targets) + 1
                items[at:end] = [items[at:end]]
        if len(items) != len(targets):
            raise RefusedError(f"{len(items)} values can't be unpacked into {len(targets)} names")
        for target, item in zip(targets, items, strict=True):
            self.bind(target.value if isinstance(target, ast.Starred) else target, item, scope)

    def _constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, bytes | complex) or node.value is ...:
            raise RefusedError(f"a recipe can't use the value {node.value!r:.60}", "use text, numbers, lists or dicts")
        return bounded(node.value)

    def _name(self, node: ast.Name) -> Any:
        name = node.id
        if name in self.inner:
            return self.inner[name]
        self.read.add(name)
        if name in self.variables:
            return self.variables[name]
        if name in FIXED:
            return copy(FIXED[name])
        if name == "ARCH":
            return self.arch
        if name in FROM_HOST:
            return FROM_HOST[name]()
        if name in FUNCTIONS:
            return Builtin(name, self.budget)
        if name == "print":
            return LibraryFunction(name, self._print, self.budget)
        if name == "os":
            raise RefusedError("'os' is not defined", "add `import os` above")
        if name in OUTSIDE_WORLD:
            raise RefusedError(f"a recipe can't use `{name}`", NOT_A_PROGRAM)
        known = [*self.variables, *self.inner, *FIXED, *FROM_HOST, "ARCH", "True", "False", "None"][-1000:]
        hint = did_you_mean(name[:100], known) or "set it on an earlier line, or put it in quotes if it is text"
        raise RefusedError(f"{name!r} is not defined", hint)

    def _print(self, *values: Any, sep: str | None = " ", end: Any = None, flush: Any = None) -> None:
        if len(self.printed) < MOST_PRINTED:
            self.printed.append((self.line, str(sep or " ")[:80].join(map(str, values[:200]))))

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.value(node.value)
        if not isinstance(owner, Library):
            raise RefusedError(f"a recipe can't use `{ast.unparse(node)[:60]}`", NOT_A_PROGRAM)
        return owner.member(node.attr)

    def _sequence(self, node: ast.List | ast.Tuple) -> Any:
        items = self.values(node.elts)
        result = items if type(node) is ast.List else tuple(items)
        self.origins[id(result)] = (node, result)
        return result

    def _set(self, node: ast.Set) -> set[Any]:
        items = self.values(node.elts)
        self.budget.visit(items)
        result = set(items)
        self.origins[id(result)] = (node, result)
        self.written_order[id(result)] = items
        return result

    def _dict(self, node: ast.Dict) -> dict[Any, Any]:
        self.budget.step(len(node.keys))
        result = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                more = self.value(value)
                self.budget.copy(more)
                result.update({**more})
            else:
                name = key.value if type(key) is ast.Constant and type(key.value) is str else self.key(key)
                result[name] = self.value(value)
        self.origins[id(result)] = (node, result)
        return result

    def _binary(self, node: ast.BinOp) -> Any:
        steps = []
        first: ast.expr = node
        while isinstance(first, ast.BinOp):  # a long sum leans left, and needs no recursion
            steps.append(first)
            first = first.left
        result = self.value(first)
        for step in reversed(steps):
            self.budget.step()
            result = binary(type(step.op), result, self.value(step.right), self.budget)
        return result

    def _unary(self, node: ast.UnaryOp) -> Any:
        return bounded(UNARY[type(node.op)](self.value(node.operand)))

    def _boolean(self, node: ast.BoolOp) -> Any:
        self.budget.step(len(node.values))
        for operand in node.values:
            result = self.value(operand)
            if bool(result) == isinstance(node.op, ast.Or):
                break
        return result

    def _compare(self, node: ast.Compare) -> bool:
        self.budget.step(len(node.ops))
        left = self.value(node.left)
        for kind, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand)
            self.budget.visit((left, None if isinstance(right, dict | set) and isinstance(left, str) else right))
            if not COMPARISONS[type(kind)](left, right):
                return False
            left = right
        return True

    def _conditional(self, node: ast.IfExp) -> Any:
        return self.value(node.body if self.value(node.test) else node.orelse)

    def _subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.value(node.value), self.key(node.slice)
        result = owner[key]
        if isinstance(key, slice):
            self.budget.copy(result)
        return result

    def _slice(self, node: ast.Slice) -> slice:
        bounds = [part and self.value(part) for part in (node.lower, node.upper, node.step)]
        if not all(bound is None or isinstance(bound, int) for bound in bounds):
            raise RefusedError("the bounds of a slice must be whole numbers")
        return slice(*bounds)

    def _f_string(self, node: ast.JoinedStr) -> str:
        pieces = self.values(node.values)
        self.budget.visit(pieces)
        return "".join(pieces)

    def _field(self, node: ast.FormattedValue) -> str:
        value = self.value(node.value)
        if node.conversion in CONVERSIONS:
            self.budget.visit(value)
            value = CONVERSIONS[node.conversion](value)
        return formatted(value, self.value(node.format_spec) if node.format_spec else "", self.budget)

    def _call(self, node: ast.Call) -> Any:
        called = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        arguments = self.values(node.args)
        keywords: dict[str, Any] = {}
        self.budget.step(len(node.keywords))
        for keyword in node.keywords:
            value = self.value(keyword.value)
            self.budget.copy(value)
            keywords.update({keyword.arg: value} if keyword.arg else {**value})
        self.line = node.lineno
        if isinstance(node.func, ast.Attribute):
            if not isinstance(called, Library):
                return call_method(called, node.func.attr, arguments, keywords, self.budget)
            called = called.member(node.func.attr)
        if not callable(called):
            raise RefusedError(f"a {type(called).__name__} can't be called", "is a comma missing before a bracket?")
        return called(*arguments, **keywords)

    def _rounds(self, loops: list[ast.comprehension]) -> Iterator[None]:
        if not loops:
            yield
            return
        for item in items_of(self.value(loops[0].iter), self.budget):
            self.budget.step(len(loops[0].ifs))
            self.bind(loops[0].target, item, self.inner)
            if all(self.value(condition) for condition in loops[0].ifs):
                yield from self._rounds(loops[1:])

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp) -> Any:
        self.budget.copy(self.inner)
        outer, self.inner = self.inner, dict(self.inner)
        rounds = self._rounds(node.generators)
        result: Any
        if isinstance(node, ast.DictComp):
            result = {self.key(node.key): self.value(node.value) for _ in rounds}
        elif isinstance(node, ast.SetComp):
            result = {self.key(node.elt) for _ in rounds}
        else:
            result = [self.value(node.elt) for _ in rounds]
        self.inner = outer
        return result

    def _lambda(self, node: ast.Lambda) -> Function:
        return Function(self, node, lambda: self.value(node.body))


RULES: dict[type, Callable[[Evaluator, Any], Any]] = {
    ast.Constant: Evaluator._constant,
    ast.Name: Evaluator._name,
    ast.Attribute: Evaluator._attribute,
    ast.List: Evaluator._sequence,
    ast.Tuple: Evaluator._sequence,
    ast.Set: Evaluator._set,
    ast.Dict: Evaluator._dict,
    ast.BinOp: Evaluator._binary,
    ast.UnaryOp: Evaluator._unary,
    ast.BoolOp: Evaluator._boolean,
    ast.Compare: Evaluator._compare,
    ast.IfExp: Evaluator._conditional,
    ast.Subscript: Evaluator._subscript,
    ast.Slice: Evaluator._slice,
    ast.JoinedStr: Evaluator._f_string,
    ast.FormattedValue: Evaluator._field,
    ast.Call: Evaluator._call,
    ast.ListComp: Evaluator._comprehension,
    ast.GeneratorExp: Evaluator._comprehension,
    ast.SetComp: Evaluator._comprehension,
    ast.DictComp: Evaluator._comprehension,
    ast.Lambda: Evaluator._lambda,
}
