"""What can be told of a site's code by reading it."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

_CHANGERS = frozenset({"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"})
RUNNERS = frozenset({
    "run_shell_cmd", "run_cmd", "system", "run", "call", "check_call", "check_output", "getoutput", "popen", "Popen",
})  # fmt: skip
_SETTERS = frozenset({"setvar", "putenv", "unset_env_vars", "update_build_option"})


def reached_from(tree: ast.Module, hooks: Collection[str]) -> list[ast.stmt]:
    """These functions, and the functions and tables of the file that they lead to."""
    conditional = (inner for each in tree.body if isinstance(each, ast.If) for inner in (*each.body, *each.orelse))
    defined = {name: each for each in (*conditional, *tree.body) for name in _names_bound(each)}
    names = [name for name in defined if name in hooks]
    for name in names:
        used = names_used([defined[name]])
        names += sorted(used.intersection(defined).difference(names))
    return [defined[name] for name in names]


def globals_changed(tree: ast.Module, code: Iterable[ast.stmt]) -> set[str]:
    """The variables of the file that this part of it changes."""
    changed: set[str] = set()
    declared: set[str] = set()
    for node in _nodes(code):
        match node:
            case ast.Global(names=names):
                declared.update(names)
            case ast.Subscript(value=value, ctx=ast.Store() | ast.Del()) | ast.Attribute(value=value, ctx=ast.Store()):
                changed.add(_root(value))
            case ast.Call(func=ast.Attribute(value=value, attr=method)) if method in _CHANGERS:
                changed.add(_root(value))
    outside = (each for each in tree.body if not isinstance(each, ast.FunctionDef))
    bound = {node.id for node in _nodes(outside) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return declared | changed & bound.union(*map(_names_bound, tree.body))


def names_looked_at(code: Iterable[ast.stmt]) -> set[str]:
    """Not those that it only adds to, or only asks for the package's own entry."""
    nodes, blind = list(_nodes(code)), set[ast.AST]()
    for node in nodes:
        match node:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=value, attr="append" | "extend" | "add" | "update"))):
                blind.add(value)
            case (
                ast.Subscript(value=value, ctx=ast.Store())
                | ast.Subscript(value=value, slice=ast.Attribute(attr="name"))
            ):
                blind.add(value)
    return {
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load) and each not in blind
    }


def lines_that_discard(tree: ast.Module) -> set[int]:
    """Those of calls whose answer is not used."""
    calls = (node.value for node in nodes_in(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    plain = (call for call in calls if not any(_last(each.func) in RUNNERS for each in _inner_calls(call)))
    return {line for call in plain for line in range(call.lineno, (call.end_lineno or call.lineno) + 1)}


def _inner_calls(call: ast.Call) -> Iterator[ast.Call]:
    return (node for node in _walked(call) if isinstance(node, ast.Call) and node is not call)


def names_used(code: Iterable[ast.stmt]) -> set[str]:
    return set[str]().union(*map(_names_in, code))


@cache
def _names_in(statement: ast.stmt) -> frozenset[str]:
    return frozenset(node.id for node in of_kind(statement, ast.Name))


def sets_variables(code: Iterable[ast.stmt]) -> bool:
    """Whether it changes the environment."""
    return any(map(_sets_variables, code))


@cache
def _sets_variables(statement: ast.stmt) -> bool:
    for node in _walked(statement):
        match node:
            case ast.Subscript(value=value, ctx=ast.Store() | ast.Del()) if _last(value) == "environ":
                return True
            case ast.Call(func=ast.Attribute(value=value, attr=how)) if how in _CHANGERS and _last(value) == "environ":
                return True
            case ast.Call(func=function) if _last(function) in _SETTERS:
                return True
    return False


def leaves_state(tree: ast.Module, hook: str) -> bool:
    """Whether later hooks may find something of this one, other than in a recipe's parameters."""
    code = reached_from(tree, [hook])
    return sets_variables(code) or bool(globals_changed(tree, code) or _attributes(tree, code)[0])


def own_attributes(tree: ast.Module) -> set[str]:
    """Those that the code both sets and asks for, as notes to itself."""
    stored, read = _attributes(tree, tree.body)
    return stored & read


def _attributes(tree: ast.Module, code: Iterable[ast.stmt]) -> tuple[set[str], set[str]]:
    constants = {name: each.value for each in tree.body if isinstance(each, ast.Assign) for name in _names_bound(each)}
    stored: set[str] = set()
    read: set[str] = set()
    for node in _nodes(code):
        match node:
            case ast.Attribute(attr=name, ctx=use):
                (stored if isinstance(use, ast.Store) else read).add(name)
            case ast.Call(func=ast.Name(id="setattr" | "getattr" | "hasattr" as how), args=[_, named, *_]):
                text = constants.get(named.id) if isinstance(named, ast.Name) else named
                (stored if how == "setattr" else read).add(str(text.value) if isinstance(text, ast.Constant) else "?")
    return stored, read


def nodes_in(tree: ast.AST) -> Iterator[ast.AST]:
    """A large file is gone through once for each package that it names, so its statements' nodes are remembered."""
    return _nodes(tree.body) if isinstance(tree, ast.Module) else iter(_walked(tree))


def of_kind(code: ast.AST | Iterable[ast.stmt], kind: type[Node]) -> Iterator[Node]:
    """Its nodes of one kind, which are remembered too."""
    parts = code.body if isinstance(code, ast.Module) else [code] if isinstance(code, ast.AST) else code
    return chain.from_iterable(_by_kind(part).get(kind, ()) for part in parts)


@cache
def _by_kind(node: ast.AST) -> dict[type, list[Any]]:
    found: dict[type, list[Any]] = {}
    for each in _walked(node):
        found.setdefault(type(each), []).append(each)
    return found


def _nodes(code: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    return chain.from_iterable(map(_walked, code))


@cache
def _walked(node: ast.AST) -> list[ast.AST]:
    return [each for each in ast.walk(node) if not isinstance(each, ast.expr_context)]


def _names_bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
    return []


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _last(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
