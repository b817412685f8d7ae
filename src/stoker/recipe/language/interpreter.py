"""Follow the statements of a recipe without running it: text to the values that it sets."""

import ast
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, Literal

from stoker.errors import InputError
from stoker.recipe.language.constants import architecture
from stoker.recipe.language.expressions import Evaluator
from stoker.recipe.language.functions import Function
from stoker.recipe.language.limits import MAX_BRACES, MAX_DEPTH, MAX_LINES, SCALARS, Budget, RefusedError
from stoker.recipe.language.operations import NOT_A_PROGRAM, binary, items_of
from stoker.recipe.language.outside import Library, Outside, UnsetVariableError
from stoker.recipe.language.script import Script
from stoker.recipe.parameters import COMMON
from stoker.recipe.templates import plain_text

Jump = Literal["break", "continue", "return"] | None
PYTHON_ERRORS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)
CATCHABLE = {kind.__name__: kind for kind in (Exception, IndexError, KeyError, LookupError, TypeError, ValueError)}
MOST_SHOWN = 1000  # characters of one `print`


class RecipeInterpreter(Evaluator):
    def __init__(self, overrides: Mapping[str, Any], arch: str) -> None:
        super().__init__(arch)
        self.overrides = overrides
        self.lines: dict[str, int] = {}
        self.output = Budget()
        self.outside = Outside(self.budget)
        self.calls = 0
        self.returned: Any = None

    @property
    def scope(self) -> dict[str, Any]:
        return self.inner if self.calls else self.variables

    def follow(self, statements: list[ast.stmt]) -> Jump:
        for statement in statements:
            self.line = statement.lineno
            self.budget.step()
            if jump := self._statement(statement):
                return jump
        return None

    def _statement(self, node: ast.stmt) -> Jump:
        if isinstance(node, ast.Assign):
            value = self.value(node.value)
            for target in node.targets:
                self.bind(target, value, self.scope)
        elif isinstance(node, ast.AugAssign):
            self._augment(node)
        elif isinstance(node, ast.Expr):
            self.value(node.value)
        elif isinstance(node, ast.If):
            return self.follow(node.body if self.value(node.test) else node.orelse)
        elif isinstance(node, ast.For | ast.While):
            return self._loop(node)
        elif isinstance(node, ast.Delete):
            self._delete(node.targets)
        else:
            return self._rare_statement(node)
        return None

    def _rare_statement(self, node: ast.stmt) -> Jump:
        match node:
            case ast.Break():
                return "break"
            case ast.Continue():
                return "continue"
            case ast.Return() if self.calls:
                self.returned = node.value and self.value(node.value)
                return "return"
            case ast.FunctionDef(decorator_list=[]):
                self.scope[node.name] = Function(self, node, lambda: self._function_body(node.body))
                self.read.add(node.name)
            case ast.AnnAssign(value=ast.expr() as value):
                self.bind(node.target, self.value(value), self.scope)
            case ast.Assert():
                if not self.value(node.test):
                    raise RefusedError(f"the recipe's own check fails: {ast.unparse(node)[:200]}")
            case ast.Import() | ast.ImportFrom(level=0):
                self._import(node)
            case ast.Try(finalbody=[]) if not any(handler.name for handler in node.handlers):
                return self._try(node)
            case ast.Pass():
                pass
            case _:
                raise RefusedError(f"a recipe can't use `{ast.unparse(node).splitlines()[0][:60]}`", NOT_A_PROGRAM)
        return None

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            self.budget.step(50)
            if isinstance(node, ast.ImportFrom):
                name, value = alias.name, self.outside.module(node.module or "").member(alias.name)
            elif alias.asname or alias.name != "os.path":
                name, value = alias.name, self.outside.module(alias.name)
            else:
                name, value = "os", self.outside.module("os")
            self.scope[alias.asname or name] = value
            self.read.add(alias.asname or name)

    def _try(self, node: ast.Try) -> Jump:
        """What the interpreter refuses can't be caught."""
        inner, calls = self.inner, self.calls
        try:
            jump = self.follow(node.body)
        except (LookupError, TypeError, ValueError) as error:
            self.inner, self.calls = inner, calls
            for handler in node.handlers:
                names = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
                kinds = (CATCHABLE.get(ast.unparse(name), ()) if name else Exception for name in names)
                self.budget.step(len(names))
                if isinstance(error, tuple(kinds)):
                    return self.follow(handler.body)
            raise
        return jump or self.follow(node.orelse)

    def bind(self, target: ast.expr, value: Any, scope: dict[str, Any]) -> None:
        if scope is self.variables and isinstance(target, ast.Name):
            scope[target.id] = self.overrides.get(target.id, value)
            self.lines[target.id] = target.lineno
        else:
            super().bind(target, value, scope)

    def _augment(self, node: ast.AugAssign) -> None:
        name = node.target.id if isinstance(node.target, ast.Name) else ""
        old = self.scope[name] if name in self.scope else self.value(node.target)
        more = self.value(node.value)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            if isinstance(more, str) and name in COMMON:
                raise RefusedError("`+=` would add this text to the list letter by letter", "put it in [ ]")
            self.budget.copy(more)
            old += items_of(more, self.budget)
            return
        first_line = self.lines.get(name)
        self.bind(node.target, binary(type(node.op), old, more, self.budget), self.scope)
        if first_line:
            self.lines[name] = first_line

    def _loop(self, node: ast.For | ast.While) -> Jump:
        if isinstance(node, ast.For):
            rounds = items_of(self.value(node.iter), self.budget)
            names = [name.id for name in ast.walk(node.target) if isinstance(name, ast.Name)]
            self.budget.step(len(names))
            self.read.update(names)
        else:
            rounds = iter(lambda: bool(self.value(node.test)), False)
        for item in rounds:
            if isinstance(node, ast.For):
                self.bind(node.target, item, self.scope)
            jump = self.follow(node.body)
            if jump in ("break", "return"):
                return None if jump == "break" else jump
        return self.follow(node.orelse)

    def _delete(self, targets: list[ast.expr]) -> None:
        for target in targets:
            if isinstance(target, ast.Subscript):
                owner = self.value(target.value)
                self.budget.copy(owner)
                del owner[self.key(target.slice)]
            elif isinstance(target, ast.Name):
                del self.scope[target.id]
            elif isinstance(target, ast.Tuple | ast.List):
                self._delete(target.elts)
            else:
                self.value(target)

    def _function_body(self, body: list[ast.stmt]) -> Any:
        self.calls += 1
        jump = self.follow(body)
        self.calls -= 1
        return self.returned if jump == "return" else None

    def results(self) -> dict[str, Any]:
        """The variables that may be parameters, proved to be plain data of bounded size."""
        results = {}
        for name, value in {**self.variables, **self.overrides}.items():
            if name.startswith(("local_", "_")) or len(name) == 1 or (callable(value) and name != "exts_formatter"):
                continue
            if isinstance(value, Library) and name not in COMMON:
                continue
            self.line = self.lines.get(name, 1)
            self.output.met_other = False
            self.output.visit(value)
            results[name] = self._plain(value) if self.output.met_other else value
        return results

    def _plain(self, value: Any) -> Any:
        if isinstance(value, set):  # some recipes write their dependencies in braces
            written = [item for item in dict.fromkeys(self.written_order.get(id(value), ())) if item in value]
            return self._plain(written + sorted(value.difference(written), key=repr))
        if isinstance(value, dict):
            return {self._plain(key): self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._plain, value))
        if isinstance(value, Function):
            text = ast.unparse(value.node)
            self.output.copy(text)
            return text
        if isinstance(value, str) and (odd := re.search("[\0\ud800-\udfff]", value)):
            hint = "for a backslash, write two, or put r before the quotes"
            raise RefusedError(f"a text holds {odd[0]!r}, which no command or file name can", hint)
        if not isinstance(value, SCALARS):
            raise RefusedError(f"the function {value!r} stands where a value should", "call it, or put it in quotes")
        return value


def parse(text: str, path: str) -> ast.Module:
    for sign, limit, what in (("\n", MAX_LINES, "lines"), ("{", MAX_BRACES, "opening braces")):
        if text.count(sign) > limit:
            raise InputError(f"the recipe has more than {limit:,} {what}", file=path, line=1, hint="split it in two")
    try:
        with warnings.catch_warnings(action="ignore"):  # recipes hold regular expressions with bare backslashes
            try:
                return ast.parse(text, "<recipe>")
            except TabError:
                return ast.parse(re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(), text), "<recipe>")
    except SyntaxError as error:
        hint = "a recipe is written in Python 3 syntax; check the quotes, commas and brackets here and just above"
        raise InputError(error.msg, file=path, line=error.lineno or 1, hint=hint) from None
    except (RecursionError, MemoryError, ValueError):
        hint = f"values may nest {MAX_DEPTH} deep"
        raise InputError("an expression is too long or too deeply nested", file=path, line=1, hint=hint) from None


def interpret(text: str, path: str, overrides: Mapping[str, Any] | None = None, arch: str | None = None) -> Script:
    """`overrides` replace what the recipe assigns to those names, also where later lines use them."""
    tree = parse(text, path)
    interpreter = RecipeInterpreter(overrides or {}, arch or architecture())
    try:
        if jump := interpreter.follow(tree.body):
            raise RefusedError(f"`{jump}` stands outside a loop")
        values = interpreter.results()
    except RefusedError as error:
        raise InputError(str(error), file=path, line=interpreter.line, hint=error.hint) from None
    except (*PYTHON_ERRORS, OSError) as error:
        cause, hint = _explain(error)
        if "NoneType" in cause and (unset := sorted(interpreter.outside.variables.difference(os.environ))):
            hint = f"the recipe reads variables that are not set: {plain_text(', '.join(unset)):.200}"
        raise InputError(cause, file=path, line=interpreter.line, hint=hint) from None
    script = Script(
        path,
        interpreter.arch,
        values,
        interpreter.lines,
        interpreter.read,
        interpreter.origins,
        interpreter.output,
        variables=tuple(sorted(interpreter.outside.variables)),
        saw_files=interpreter.outside.saw_files,
    )
    for line, words in interpreter.printed:
        script.warn(line, f"the recipe says: {plain_text(' '.join(_hidden(words).split()))[:MOST_SHOWN]}")
    return script


def _hidden(text: str) -> str:
    from stoker.system.secrets import Secrets

    return Secrets().hide(text)


def script_of(values: Mapping[str, Any], path: str, lines: Mapping[str, int]) -> Script:
    """As if a recipe had set these values, on those lines."""
    script = interpret("", path, values)
    script.lines.update(lines)
    return script


def _explain(error: Exception) -> tuple[str, str]:
    if isinstance(error, RecursionError):
        return "an expression or a function call is too deeply nested", "look for a function that calls itself"
    if isinstance(error, UnsetVariableError):
        return f"the recipe reads the variable {error!s:.80}, which is not set", "set it, as the site's scripts do"
    if isinstance(error, KeyError):
        return f"there is no key {error!s:.80}", "in text that `%` formats, write a template as %%(name)s"
    if "format" in str(error):
        return str(error)[:200], "in text that `%` formats, write a template as %%(name)s and a percent sign as %%"
    return str(error)[:200], "check the types of the values on this line"
