"""The operators, functions and methods that a recipe may use. Each pays for its result before making it."""

import ast
import operator
import re
from collections.abc import Callable
from string import Formatter
from typing import Any

from stoker.errors import did_you_mean
from stoker.recipe.language.limits import ITEM_SIZE, MAX_INTEGER, Budget, RefusedError, bounded

NOT_A_PROGRAM = "a recipe is data: it can't open files or run programs while it is read"

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
}
UNARY: dict[type, Callable[[Any], Any]] = {
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(abs, all, any, bool, chr, dict, divmod, enumerate, filter, float, format, hex, int, isinstance, len, list),
        *(map, max, min, oct, ord, range, repr, reversed, round, set, sorted, str, sum, tuple, zip),
    )
}
_METHOD_NAMES = {
    str: "capitalize casefold center count endswith find format index isalnum isalpha isdecimal isdigit islower "
    "isnumeric isspace isupper join ljust lower lstrip partition removeprefix removesuffix replace rfind rindex rjust "
    "rpartition rsplit rstrip split splitlines startswith strip swapcase title upper zfill",
    list: "append clear copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "clear copy get items keys pop setdefault update values",
    set: "add copy difference discard intersection issubset issuperset remove union update",
}
METHODS: dict[type, frozenset[str]] = {kind: frozenset(names.split()) for kind, names in _METHOD_NAMES.items()}
CHEAP_METHODS = frozenset({"append", "extend", "add", "get", "setdefault", "update"})  # they don't walk their owner
PERCENT_FIELD = re.compile(r"%(?:\([^()]*\))?[-+ #0]*(\d*)(?:\.(\d*))?(.?)", re.DOTALL)
PLAIN = (str, int, float, bool, type(None), list, tuple, dict, set)


def binary(kind: type, left: Any, right: Any, budget: Budget) -> Any:
    if kind is ast.Mod and isinstance(left, str):
        _pay_for_percent(left, right, budget)
    elif kind is ast.Mult and isinstance(right, int):
        budget.copy(left, right)
    elif kind is ast.Mult and isinstance(left, int):
        budget.copy(right, left)
    elif kind in (ast.Pow, ast.LShift) and isinstance(right, int) and right > 64:
        bounded(MAX_INTEGER + 1)
    elif kind is ast.Add:
        budget.copy(left)
        budget.copy(right)
    else:
        budget.visit((left, right))
    if kind not in OPERATORS:
        raise RefusedError("a recipe can't use this operator")
    return _data(OPERATORS[kind](left, right), budget)


def _pay_for_percent(text: str, values: Any, budget: Budget) -> None:
    size = budget.visit(values)
    budget.copy(text)
    if isinstance(values, dict):  # one value may fill many fields
        largest = max((budget.visit(value) for value in values.values()), default=0)
        budget.spend(min(size, largest) * text.count("%"))
    for width, precision, conversion in PERCENT_FIELD.findall(text):
        if conversion in ("*", "("):
            raise RefusedError(f"a recipe can't use {conversion!r} in a % field", "write the field out, as in %5s")
        budget.spend(int(width or 0) + int(precision or 0) + ITEM_SIZE)


def formatted(value: Any, spec: str, budget: Budget) -> str:
    budget.visit(value)
    if spec:
        budget.spend(sum(map(int, re.findall(r"\d+", spec))) + len(spec))
    return format(value, spec)


class _Formatter(Formatter):
    """`str.format` without its way to any attribute of any object."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        if "." in re.sub(r"\[[^][]*\]", "", field_name):
            raise RefusedError(f"the format field {{{field_name}}} reads an attribute", NOT_A_PROGRAM)
        self.budget.step(2)
        value, key = super().get_field(field_name, args, kwargs)
        self.budget.visit(value)
        return value, key

    def format_field(self, value: Any, format_spec: str) -> str:
        return formatted(value, format_spec, self.budget)


def items_of(value: Any, budget: Budget) -> Any:
    """What a loop goes through. A set is sorted, so that a recipe means the same in every run."""
    if isinstance(value, set):
        budget.visit(value)
        return sorted(value, key=repr)
    if isinstance(value, str):
        budget.spend(len(value) * ITEM_SIZE)
    return value


def _data(result: Any, budget: Budget) -> Any:
    """Ranges, views and iterators become lists at once, so that all values are plain data of known size."""
    if isinstance(result, PLAIN) or callable(result):
        return bounded(result)
    items = []
    for item in result:
        budget.step()
        budget.spend(ITEM_SIZE * (len(item) if isinstance(item, tuple) else 1))
        items.append(item)
    return items


class Builtin:
    """One of FUNCTIONS as a value. It keeps paying when `map` or `sorted` calls it."""

    def __init__(self, name: str, budget: Budget) -> None:
        self.name = name
        self._budget = budget

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        name, budget = self.name, self._budget
        budget.step()
        if name == "len":
            return len(*arguments)
        if name == "isinstance":
            value, kinds = arguments
            kinds = kinds if isinstance(kinds, tuple) else (kinds,)
            budget.copy(kinds)
            return any(type(value).__name__ == kind.name for kind in kinds if isinstance(kind, Builtin))
        if name == "format":
            return formatted(arguments[0], "".join(arguments[1:]), budget)
        size = budget.visit((arguments, keywords))
        if name == "sum" and any(isinstance(start, list | tuple) for start in (*arguments[1:], *keywords.values())):
            budget.spend(size * len(arguments[0]) // ITEM_SIZE)
        if name == "round":
            budget.spend(sum(abs(n) ** 2 for n in (*arguments[1:], *keywords.values()) if isinstance(n, int)))
        arguments = tuple(items_of(item, budget) if name != "str" else item for item in arguments)
        result = _data(FUNCTIONS[name](*arguments, **keywords), budget)
        budget.copy(result)
        return result


def call_method(owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any], budget: Budget) -> Any:
    allowed = METHODS.get(type(owner), frozenset())
    if name not in allowed:
        kind = type(owner).__name__ if isinstance(owner, PLAIN) else "function"
        raise RefusedError(f"a recipe can't call .{name}() on a {kind}", did_you_mean(name, allowed) or NOT_A_PROGRAM)
    budget.visit((arguments, keywords))
    if name not in CHEAP_METHODS:
        budget.visit(owner)
    if name == "format":
        return _Formatter(budget).vformat(owner, arguments, keywords)
    if name in ("join", "extend", "update", "union"):
        arguments = [items_of(argument, budget) for argument in arguments]
    if isinstance(owner, str) and arguments:
        budget.spend(_growth(owner, name, arguments))
    result = _data(getattr(owner, name)(*arguments, **keywords), budget)
    budget.copy(result)
    return result


def _growth(text: str, method: str, arguments: list[Any]) -> int:
    """A bound on what a string method makes or does beyond the size of its arguments."""
    if method == "join":
        return len(text) * len(arguments[0])
    if method == "replace" and len(arguments) > 1:
        return text.count(arguments[0]) * len(arguments[1])
    if method in ("center", "ljust", "rjust", "zfill"):
        return operator.index(arguments[0])
    if method in ("strip", "lstrip", "rstrip", "rfind", "rindex", "rsplit", "rpartition"):  # quadratic at worst
        return len(text) * len(arguments[0] or "") // ITEM_SIZE
    return 0
