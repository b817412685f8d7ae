"""The functions that a recipe defines for itself."""

import ast
from collections.abc import Callable
from typing import Any, Protocol

from stoker.recipe.language.limits import Budget, RefusedError


class Caller(Protocol):
    """What a function needs of the evaluator."""

    budget: Budget
    inner: dict[str, Any]

    def values(self, nodes: list[ast.expr]) -> list[Any]: ...


class Function:
    """A `lambda` or `def` of the recipe, with plain parameters."""

    def __init__(self, evaluator: Caller, node: ast.Lambda | ast.FunctionDef, body: Callable[[], Any]) -> None:
        signature = node.args
        if signature.vararg or signature.kwarg or signature.kwonlyargs or signature.posonlyargs:
            raise RefusedError("a recipe's function can only have plain parameters", "name each of them")
        evaluator.budget.step(len(signature.args))
        self._evaluator = evaluator
        self._body = body
        self._closure = evaluator.inner
        self._names = [argument.arg for argument in signature.args]
        self._defaults = dict(zip(reversed(self._names), reversed(evaluator.values(signature.defaults)), strict=False))
        self.node = node

    def __repr__(self) -> str:
        return "function"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        evaluator = self._evaluator
        evaluator.budget.step(1 + len(self._names) + len(self._closure))
        given = {**self._defaults, **dict(zip(self._names, arguments, strict=False)), **keywords}
        if len(arguments) > len(self._names) or given.keys() != set(self._names):
            raise RefusedError(f"the function of line {self.node.lineno} takes ({', '.join(self._names)})")
        outer, evaluator.inner = evaluator.inner, {**self._closure, **given}
        result = self._body()
        evaluator.inner = outer
        evaluator.budget.visit(result)  # as a sort key, it is about to be compared
        return result
