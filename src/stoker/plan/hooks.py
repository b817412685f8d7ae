"""What is left of a site's hooks for one package, as reading them shows.

A branch such as `if ec.name == "GCC":` is cut for every other package, so an edit inside it changes one key.
Whatever is not understood stays, and counts for all.
"""

import ast
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from typing import TypeGuard

from stoker.hooks import names as hook_names
from stoker.hooks.reading import leaves_state, names_used, nodes_in, of_kind, sets_variables

_SUFFIX = "_hook"
_BY_ANY_NAME = frozenset({"globals", "vars", "eval", "__name__"})


def sliced(tree: ast.Module, names: Collection[str]) -> ast.Module:
    """`names` are those of a package and its parts. The result is empty if the hooks do nothing to it."""
    body, tables, by_name = [], _tables(tree), set[ast.expr]()
    called = names_used(tree.body)  # perhaps for another package
    for statement in tree.body:
        if _is_hook(statement) and statement.name not in called:
            if statement.args.args and not _is_rebound(statement):
                cutter = _Cutter(statement.args.args[0].arg, names, tables)
                statement = copy(statement)
                statement.body = cutter.block(statement.body)
                by_name.update(cutter.look_ups(statement))
            if all(map(_is_idle, statement.body)):
                continue
        if not is_inert(statement):
            body.append(statement)
    return ast.Module(_without_unused(_without_other_rows(body, by_name, names)), [])


def _without_other_rows(body: list[ast.stmt], by_name: set[ast.expr], names: Collection[str]) -> list[ast.stmt]:
    """Of a dict in which only the package's name is looked up, only the package's entries count."""
    mentions = of_kind(body, ast.Name)
    other_uses = Counter(node.id for node in mentions if node not in by_name)
    for place, statement in () if other_uses.keys() & _BY_ANY_NAME else enumerate(body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name) as target], value=ast.Dict(keys=keys, values=values)):
                texts = [key.value for key in keys if isinstance(key, ast.Constant)]
                if other_uses[name] == 1 and len(texts) == len(keys) and not _calls(statement):
                    rows = [at for at, text in enumerate(texts) if text in names]
                    table = ast.Dict([keys[at] for at in rows], [values[at] for at in rows])
                    body[place] = ast.copy_location(ast.Assign([target], table), statement)
    return body


def takes_names_apart(tree: ast.Module) -> bool:
    """Then a branch may concern a package whose name the code does not spell out."""
    methods = of_kind(tree, ast.Attribute)
    owners = (ast.unparse(node.value) for node in methods if node.attr in ("lower", "startswith"))
    return any(owner.endswith((".name", "['name']")) for owner in owners)


def for_a_build(left: ast.Module) -> ast.Module:
    """What of a slice counts where stoker runs the hooks. What `parse_hook` does to a recipe shows in the recipe."""
    called = names_used(left.body)
    stateless = {name for name in hook_names.BEFORE_A_BUILD if not leaves_state(left, name)}
    imports: list[ast.Import | ast.ImportFrom] = [*of_kind(left, ast.Import), *of_kind(left, ast.ImportFrom)]
    has_own_modules = not all(map(_is_of_a_library, imports))
    spare = (hook_names.AFTER_A_RUN | (set() if has_own_modules else stateless)) - called
    body = _without_unused([each for each in left.body if not (_is_hook(each) and each.name in spare)])
    acts = _may_define(body, hook_names.IN_A_BUILD | hook_names.AROUND_COMMANDS) or sets_variables(body)
    return ast.Module(body if acts or has_own_modules else [], [])


def hooks_defined(tree: ast.Module) -> set[str]:
    return {statement.name for statement in tree.body if _is_hook(statement)}


def _may_define(body: list[ast.stmt], hooks: Collection[str]) -> bool:
    for node in (node for statement in body for node in nodes_in(statement)):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name) | ast.alias(asname=str(name)) | ast.alias(name=name):
                if name in hooks or name in ("*", "globals", "locals", "vars", "exec", "__name__"):
                    return True
    return False


def _is_hook(statement: ast.stmt) -> TypeGuard[ast.FunctionDef]:
    return isinstance(statement, ast.FunctionDef) and statement.name.endswith(_SUFFIX) and not statement.decorator_list


def _is_rebound(hook: ast.FunctionDef) -> bool:
    """Whether the name of its first argument ever means something else in it."""
    subject = hook.args.args[0]
    return any(
        (isinstance(node, ast.Name) and node.id == subject.arg and not isinstance(node.ctx, ast.Load))
        or (isinstance(node, ast.arg) and node.arg == subject.arg and node is not subject)
        for node in nodes_in(hook)
    )


def is_inert(statement: object) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _is_idle(statement: ast.stmt) -> bool:
    return is_inert(statement) or (isinstance(statement, ast.Return) and statement.value is None)


def _calls(node: ast.AST) -> bool:
    return any(of_kind(node, ast.Call))


@cache
def _tables(tree: ast.Module) -> dict[str, ast.expr]:
    """The constants of the file that are only ever asked `in` or indexed, such as a dict of functions by package."""
    mentions: Counter[str] = Counter()
    for node in nodes_in(tree):
        match node:
            case ast.Name(id=name) | ast.arg(arg=name):
                mentions[name] += 1
            case ast.Compare(comparators=[ast.Name(id=name)]) | ast.Subscript(value=ast.Name(id=name), ctx=ast.Load()):
                mentions[name] -= 1
    assignments = (statement for statement in tree.body if isinstance(statement, ast.Assign))
    return {name: each.value for each in assignments for name in _defined_by(each) if mentions[name] == 1}


def _without_unused(body: list[ast.stmt]) -> list[ast.stmt]:
    """Drop the helpers, constants and imports that only the branches that were cut had a use for."""
    if names_used(body) & _BY_ANY_NAME:
        return body  # anything may be looked up by its name
    kept = {statement for statement in body if not _defined_by(statement)}
    used, unread = set[str](), list(kept)
    while unread:
        used |= names_used(unread)
        unread = [statement for statement in body if statement not in kept and used & _defined_by(statement)]
        kept.update(unread)
    return [statement for statement in body if statement in kept]


@cache
def _defined_by(statement: ast.stmt) -> set[str]:
    """Empty unless the statement does nothing but define these names."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]):
            names = {name}
        case ast.Assign(targets=[ast.Name(id=name)]) if not _calls(statement):
            names = {name}
        case ast.Import() | ast.ImportFrom() if _is_of_a_library(statement):
            names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        case _:
            names = set()
    return set() if any(name == "*" or name.endswith(_SUFFIX) for name in names) else names


def _is_of_a_library(statement: ast.Import | ast.ImportFrom) -> bool:
    """A module of the site's own may act when it is imported."""
    modules = [statement.module or ""] if isinstance(statement, ast.ImportFrom) else [a.name for a in statement.names]
    return all(module.partition(".")[0] in {"easybuild", *sys.stdlib_module_names} for module in modules)


class _Cutter:
    """Cuts the branches that the package's name rules out. `subject` is the hook's recipe or easyblock."""

    def __init__(self, subject: str, names: Collection[str], tables: Mapping[str, ast.expr]) -> None:
        self._names = names
        self._tables = tables
        self._the_name = {form.format(subject) for form in ("{}.name", "{}['name']", "{}.cfg.name", "{}.cfg['name']")}

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in statements:
            if not isinstance(statement, ast.If):
                kept.append(statement)
            elif (outcome := self._outcome(statement.test)) is None:
                kept.append(ast.If(statement.test, self.block(statement.body), self.block(statement.orelse)))
            else:
                kept += self.block(statement.body if outcome else statement.orelse)
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def _outcome(self, test: ast.expr) -> bool | None:
        match test:
            case ast.BoolOp(op=operator, values=values):
                return self._combination(values, decisive=isinstance(operator, ast.Or))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return None if (outcome := self._outcome(operand)) is None else not outcome
            case ast.Compare(left=left, ops=[operator], comparators=[right]) if ast.unparse(left) in self._the_name:
                return self._comparison(self._names, operator, right)
            case ast.Compare(left=ast.Call(func=ast.Attribute(value=left, attr="lower")), ops=[operator]) if (
                ast.unparse(left) in self._the_name
            ):
                return self._comparison([name.lower() for name in self._names], operator, test.comparators[0])
            case ast.Call(func=ast.Attribute(value=left, attr="startswith"), args=[ast.Constant(value=str(start))]) if (
                ast.unparse(left) in self._the_name
            ):
                outcomes = {name.startswith(start) for name in self._names}
                return outcomes.pop() if len(outcomes) == 1 else None
        return None

    def look_ups(self, hook: ast.FunctionDef) -> Iterator[ast.expr]:
        """The tables in which it looks up the package's name."""
        for node in nodes_in(hook):
            match node:
                case (
                    ast.Subscript(value=table, slice=key, ctx=ast.Load())
                    | ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key, *_])
                    | ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[table])
                ) if ast.unparse(key) in self._the_name:
                    yield table

    def _combination(self, operands: list[ast.expr], decisive: bool) -> bool | None:
        outcomes = []
        for operand in operands:
            outcomes.append(self._outcome(operand))
            if outcomes[-1] is decisive:
                return decisive
            if outcomes[-1] is None and _calls(operand):  # a call may do something, whatever follows it
                return None
        return None if None in outcomes else not decisive

    def _comparison(self, names: Collection[str], operator: ast.cmpop, right: ast.expr) -> bool | None:
        if isinstance(right, ast.Name):
            right = self._tables.get(right.id, right)
        items: Sequence[ast.expr | None]
        if isinstance(operator, ast.Eq | ast.NotEq):
            items = [right]
        elif isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple | ast.Set | ast.Dict):
            items = right.keys if isinstance(right, ast.Dict) else right.elts
        else:
            return None
        listed = [item.value for item in items if isinstance(item, ast.Constant)]
        outcomes = {(name in listed) == isinstance(operator, ast.Eq | ast.In) for name in names}
        return outcomes.pop() if len(outcomes) == 1 and len(listed) == len(items) else None
