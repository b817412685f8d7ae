"""Follow an action or a generator from the call that makes it to where it ends up."""

import ast

from msgspec import Struct
from msgspec.structs import replace

from stoker.lifecycle.yields.source import Gives, ModuleSource, is_generator

_OF_AN_ANSWER = ("exit_code", "output", "strip", "split", "splitlines", "startswith")
_TAKE_TRUTH = ("any", "all", "bool")
_TAKE_VALUES = (*_TAKE_TRUTH, "len", "list", "set", "sorted", "str", "tuple", "int", "min", "max", "sum")


def lost_by(
    call: ast.Call, source: ModuleSource, function: ast.FunctionDef, *, in_phase: bool
) -> tuple[ast.expr, Gives] | None:
    """What is called here in vain, and what it gives."""
    match call:
        case ast.Call(ast.Name("filter" | "map" as applier), [callee, *_]) if gives := source.gives(callee):
            is_lost = applier == "filter" or _Followed(source, function, in_phase, gives, True).is_lost(call)
        case ast.Call(callee) if gives := source.gives(callee):
            is_lost = _Followed(source, function, in_phase, gives).is_lost(call)
        case _:
            return None
    return (callee, gives) if is_lost else None


class _Followed(Struct, frozen=True):
    """What one call gave, on its way through a function."""

    source: ModuleSource
    function: ast.FunctionDef
    is_phase: bool
    gives: Gives
    in_collection: bool = False
    names: frozenset[str] = frozenset()  # the variables that it has been through

    def is_lost(self, node: ast.AST) -> bool:
        """Whether it can't be yielded rightly from here. In doubt, it can."""
        parent = self.source.parents[node]
        if self._is_tested(node, parent):
            return not self.in_collection or bool(self.names)
        match parent:
            case ast.Expr():
                return True
            case ast.IfExp() | ast.BoolOp():
                return self.is_lost(parent)
            case ast.List() | ast.Tuple() | ast.Set() | ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return replace(self, in_collection=True).is_lost(parent)
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) | ast.NamedExpr(ast.Name(name)):
                return self._is_lost_in(name) and (isinstance(parent, ast.stmt) or self.is_lost(parent))
            case ast.AugAssign(ast.Name(name)) | ast.Call(ast.Attribute(ast.Name(name), "append" | "extend")):
                return replace(self, in_collection=True)._is_lost_in(name)
            case ast.Dict() | ast.DictComp() if isinstance(self.source.parents[parent], ast.Expr):
                return True
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]) if not self.source.is_read(name):
                return True
            case ast.Return():
                return self._is_lost_by_return()
        return self._is_lost_in_collection(parent) if self.in_collection else self._is_taken_for_its_answer(parent)

    def _is_tested(self, node: ast.AST, parent: ast.AST) -> bool:
        match parent:
            case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test) | ast.UnaryOp(operand=test):
                return node is test
            case ast.BoolOp(operator, values) if node is not values[-1] and not self.names:
                return isinstance(operator, ast.And) or self.gives is Gives.QUESTION
            case ast.comprehension(ifs=tests):
                return node in tests
        return False

    def _is_lost_in(self, name: str) -> bool:
        """A variable loses it if none of its uses is right. One that came from outside may be used there."""
        if name in self.names:
            return True
        outermost = [self.function, *filter(_is_function, self.source.around(self.function))][-1]
        nodes = list(ast.walk(outermost))
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        shared = {each for node in nodes if isinstance(node, ast.Global) for each in node.names}
        shared |= {node.arg for node in nodes if isinstance(node, ast.arg) and self.in_collection}
        if name in shared or not any(isinstance(use.ctx, ast.Store) for use in uses):
            return False
        further = replace(self, names=self.names | {name})
        return all(further.is_lost(use) for use in uses if isinstance(use.ctx, ast.Load))

    def _is_lost_by_return(self) -> bool:
        if self.gives is not Gives.ACTION:
            return is_generator(self.function) and not self.in_collection
        return self.is_phase and (is_generator(self.function) or not self.in_collection)

    def _is_lost_in_collection(self, parent: ast.AST) -> bool:
        match parent:
            case ast.Yield() | ast.Attribute(attr="append" | "extend"):
                return True
            case ast.YieldFrom():
                return self.gives is not Gives.ACTION
            case ast.Call(ast.Name("list" | "tuple")):
                return self.is_lost(parent)
            case ast.Call(ast.Name(name)):
                return name in _TAKE_TRUTH and self.gives is not Gives.STEPS
        return False

    def _is_taken_for_its_answer(self, parent: ast.AST) -> bool:
        match parent:
            case ast.Yield():
                return self.gives is not Gives.ACTION
            case ast.YieldFrom():
                return self.gives is Gives.ACTION
            case ast.Attribute(attr=name):
                return name in _OF_AN_ANSWER
            case ast.Call(ast.Name("list" | "tuple")) if self.gives is Gives.STEPS:
                return isinstance(self.source.parents[parent], ast.Expr)
            case ast.Call(ast.Name(name)):
                return name in _TAKE_VALUES and self.gives is not Gives.STEPS
            case ast.Assign([ast.Attribute()]):
                return self.gives is Gives.QUESTION
            case ast.Compare() | ast.FormattedValue() | ast.BinOp() | ast.For() | ast.comprehension() | ast.Starred():
                return self.gives is not Gives.STEPS
        return False


def _is_function(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef)
