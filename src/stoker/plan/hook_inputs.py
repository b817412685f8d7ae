"""The files and variables that a site's hooks ask for, as far as reading the code shows their names."""

import ast
import glob
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, product
from pathlib import Path

from stoker.hooks.reading import RUNNERS, of_kind

_NAME = "\0"  # stands for the package's
_READERS = frozenset({"read_file", "copy", "copy2", "copyfile", "copy_file", "copy_files", "copy_dir", "copytree"})
_SAME_PATH = frozenset({"abspath", "realpath", "normpath", "str"})
_OF_A_BUILD = ("EBROOT", "TMPDIR", "SLURM_", "PWD")
_MOST_FORMS, _DEEPEST = 32, 12


def files_read(tree: ast.Module, file: Path, names: Iterable[str]) -> set[Path]:
    """Those that the code reads, copies or runs for packages of these names."""
    patterns = {each.replace(_NAME, glob.escape(name)) for each in _patterns(tree, file) for name in names}
    found = {Path(path) for pattern in patterns for path in glob.glob(pattern)}
    own_folders = [path for path in found if path.is_dir() and file.resolve().parent in path.resolve().parents]
    found.update(path for folder in own_folders for path in folder.rglob("*"))
    return {path.resolve() for path in found if os.path.isfile(path) and os.access(path, os.R_OK)}


@cache
def variables_asked_for(tree: ast.Module) -> set[str]:
    return set[str]().union(*map(_variables_in, tree.body))


@cache
def _variables_in(statement: ast.stmt) -> set[str]:
    nodes = (node for kind in (ast.Call, ast.Subscript, ast.Compare) for node in of_kind(statement, kind))
    return {name for node in nodes if (name := _variable(node))}


def _variable(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=asked, args=[ast.Constant(value=str(name)), *_]):
            return name if ast.unparse(asked).endswith(("getenv", "environ.get")) else None
        case (
            ast.Subscript(value=asked, slice=ast.Constant(value=str(name)), ctx=ast.Load())
            | ast.Compare(left=ast.Constant(value=str(name)), comparators=[asked])
        ):
            return name if ast.unparse(asked).endswith("environ") else None
    return None


@cache
def _patterns(tree: ast.Module, file: Path) -> set[str]:
    """What the code also writes is its own note. A wildcard elsewhere than in its folder could match anything."""
    paths, read, written = _Paths(tree, file), set[str](), set[str]()
    for node in of_kind(tree, ast.Call):
        match node:
            case ast.Call(func=ast.Attribute(attr="read_text" | "read_bytes", value=path)):
                read.update(paths.of(path))
            case (
                ast.Call(func=ast.Attribute(attr="write_text", value=path))
                | ast.Call(func=ast.Name(id="write_file"), args=[path, *_])
            ):
                written.update(paths.of(path))
            case (
                ast.Call(func=ast.Name(id="open"), args=[path, *rest])
                | ast.Call(func=ast.Attribute(attr="open", value=path), args=rest)
            ):
                modes = [*rest[:1], *(keyword.value for keyword in node.keywords if keyword.arg == "mode")]
                writes = any(set("wax+") & set(ast.unparse(mode)) for mode in modes)
                (written if writes else read).update(paths.of(path))
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=[first, *_]):
                if called in _READERS:
                    read.update(paths.of(first))
                elif called in RUNNERS:
                    words = (word.strip("'\";") for command in paths.of(first) for word in command.split())
                    read.update(word for word in words if word.endswith((".sh", ".py")))
    folder = glob.escape(f"{file.resolve().parent}/")
    absolute = (each for each in read - written if each.startswith("/") and not each.startswith(("/proc/", "/sys/")))
    return {
        each for each in absolute if "*" not in each or (each.startswith(folder) and each[len(folder) :].strip("*/"))
    }


class _Paths:
    """What an expression may come to, with `*` for each part that only running it would tell."""

    def __init__(self, tree: ast.Module, file: Path) -> None:
        self._file = file.resolve()
        self._values: dict[str, list[ast.expr]] = {}
        for node in (*of_kind(tree, ast.Assign), *of_kind(tree, ast.For)):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.For(target=ast.Name(id=name), iter=value)
                ):
                    self._values.setdefault(name, []).append(value)

    def of(self, node: ast.expr, through: tuple[str, ...] = ()) -> list[str]:
        return list(islice(self._forms(node, through), _MOST_FORMS)) or ["*"]

    def _each(self, through: tuple[str, ...], *parts: ast.expr) -> Iterator[tuple[str, ...]]:
        return product(*(self.of(part, through) for part in parts))

    def _forms(self, node: ast.expr, through: tuple[str, ...]) -> Iterator[str]:
        match node:
            case ast.Call() | ast.Subscript() if (name := _variable(node)) and not name.startswith(_OF_A_BUILD):
                if name in os.environ:
                    yield glob.escape(os.environ[name])
                elif isinstance(node, ast.Call) and node.args[1:]:
                    yield from self.of(node.args[1], through)
            case ast.Constant(value=str(text)):
                yield glob.escape(text).replace(_NAME, "")
            case ast.Name(id="__file__"):
                yield glob.escape(str(self._file))
            case ast.Name(id=name) if name not in through and len(through) < _DEEPEST:
                yield from (form for value in self._values.get(name, ()) for form in self.of(value, (*through, name)))
            case ast.Attribute(attr="name") | ast.Subscript(slice=ast.Constant(value="name")):
                yield _NAME if ast.unparse(node).startswith(("self.name", "self.cfg[", "ec.name", "ec[")) else "*"
            case ast.Call():
                yield from self._returned(node, through)
            case _:
                yield from self._combined(node, through)

    def _combined(self, node: ast.expr, through: tuple[str, ...]) -> Iterator[str]:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                yield from (form for item in items for form in self.of(item, through))
            case ast.FormattedValue(value=inner):
                yield from self.of(inner, through)
            case ast.Attribute(attr="parent", value=inner):
                yield from map(os.path.dirname, self.of(inner, through))
            case ast.JoinedStr(values=parts):
                yield from map("".join, self._each(through, *parts))
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                yield from map(("" if isinstance(operator, ast.Add) else "/").join, self._each(through, left, right))
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                yield from (_filled(*forms) for forms in self._each(through, left, *getattr(right, "elts", [right])))

    def _returned(self, call: ast.Call, through: tuple[str, ...]) -> Iterator[str]:
        match call:
            case ast.Call(func=ast.Attribute(attr="resolve" | "absolute", value=inner)):
                yield from self.of(inner, through)
            case ast.Call(func=ast.Attribute(attr="format", value=left), args=parts):
                yield from (_filled(*forms) for forms in self._each(through, left, *parts))
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=[first, *rest]):
                if called == "Path" or ast.unparse(call.func) in ("join", "path.join", "os.path.join"):
                    yield from (os.path.join(*forms) for forms in self._each(through, first, *rest))
                elif called in ("dirname", "expanduser"):
                    yield from map(getattr(os.path, called), self.of(first, through))
                elif called in _SAME_PATH:
                    yield from self.of(first, through)


def _filled(form: str, *values: str) -> str:
    left = iter(values)
    return re.sub(r"(%[sd]|\{\})|%\(\w+\)s|\{\w+\}", lambda gap: next(left, "*") if gap[1] else "*", form)
