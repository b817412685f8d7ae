"""What the bytecode of a module without source tells of its calls, as a syntax tree.

`done = self.run("make")`, where `done` is never read, becomes `self.run()`. A call with any other use is left out.
"""

import ast
import dis
import inspect
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType, ModuleType

_USES = {  # by the start of the instruction that follows the call
    "POP_TOP": "{}",
    "POP_JUMP": "if {}: pass",
    "UNARY_NOT": "not {}",
    "GET_ITER": "for _ in {}: pass",
    "YIELD_VALUE": "yield {}",
    "GET_YIELD_FROM_ITER": "yield from {}",
    "RETURN_VALUE": "return {}",
}
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_VARIABLES = ("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")


def outline_of(module: ModuleType) -> ast.Module:
    return ast.Module(list(_definitions(module, module.__name__)), [])


def _definitions(holder: ModuleType | type, home: str) -> Iterator[ast.stmt]:
    for name, member in vars(holder).items():
        if inspect.isfunction(member) and member.__module__ == home and not hasattr(member, "__wrapped__"):
            yield _function(member.__code__)
        elif isinstance(member, type) and member.__module__ == home and isinstance(holder, ModuleType):
            outline = _statement(f"class {name}: pass", 1)
            vars(outline)["body"] += _definitions(member, home)
            yield outline


def _function(code: CodeType) -> ast.stmt:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    variables = dict.fromkeys(filter(str.isidentifier, (*code.co_varnames, *code.co_cellvars, *code.co_freevars)))
    name, body = code.co_name.strip("<>").replace("lambda", "_"), "yield" * bool(code.co_flags & inspect.CO_GENERATOR)
    outline = _statement(f"def {name}({', '.join(variables)}): {body or 'pass'}", code.co_firstlineno)
    vars(outline)["body"] += [*(_function(each) for each in inner if each.co_name != "<genexpr>"), *_statements(code)]
    return outline


def _statements(code: CodeType) -> Iterator[ast.stmt]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("TO_BOOL", "EXTENDED_ARG")]
    imported = {after.argval for step, after in pairwise(steps) if step.opname in ("IMPORT_NAME", "IMPORT_FROM")}
    yield from (_statement(f"import {name}", 1) for name in imported if isinstance(name, str))
    loads = (step.argval for step in steps if "LOAD_FAST" in step.opname)
    read = {name for names in loads for name in (names if isinstance(names, tuple) else [names])}
    for position, (step, following) in enumerate(pairwise(steps)):
        line = (step.positions and step.positions.lineno) or code.co_firstlineno
        use = next((text for start, text in _USES.items() if following.opname.startswith(start)), None)
        if following.opname == "STORE_FAST" and following.argval not in read:
            use = "{}"
        if use and step.opname in _CALLS and (callee := _callee(steps[:position], step)):
            yield _statement(use.format(f"{callee}()"), line)
        elif following.opname == "RAISE_VARARGS":
            yield _statement("raise", line)
        elif _returns_a_value(step, following):
            yield _statement("return ...", line)


def _returns_a_value(step: dis.Instruction, following: dis.Instruction) -> bool:
    if following.opname == "RETURN_CONST":
        return following.argval is not None
    return following.opname == "RETURN_VALUE" and (step.opname, step.argval) != ("LOAD_CONST", None)


def _callee(before: list[dis.Instruction], call: dis.Instruction) -> str | None:
    """Its name is made by the instructions whose text starts where that of the call does."""
    if (start := _start(call)) is None:
        return None
    parts = [step for step in before if _start(step) == start]
    attributes = [step.argval for step in parts if step.opname in _ATTRIBUTES]
    first = next((step.argval for step in parts if step.opname.startswith(_VARIABLES)), None)
    if first == "super":
        return ".".join(["super()", *attributes])
    is_plain = not any(step.opname in _CALLS or step.opname.startswith("BINARY") for step in parts)
    return ".".join([first, *attributes]) if is_plain and isinstance(first, str) and first.isidentifier() else None


def _start(step: dis.Instruction) -> tuple[int | None, int] | None:
    place = step.positions
    return (place.lineno, place.col_offset) if place and place.col_offset is not None else None


def _statement(text: str, line: int) -> ast.stmt:
    return ast.increment_lineno(ast.parse(text).body[0], line - 1)
