"""What the files of --include-toolchains say of a site's toolchains. They are read, and never run."""

import ast
import glob
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stoker.errors import InputError
from stoker.toolchains.table import SUBTOOLCHAINS

# A file with one of these names takes the place of a part of the toolchains that stoker drives itself.
_PARTS_OF_OURS = ("gcc", "gcccore", "gompi", "gfbf", "golf", "foss", "openmpi", "flexiblas", "fftw", "scalapack")


class SiteToolchains(NamedTuple):
    files: tuple[Path, ...]
    subtoolchains: dict[str, tuple[str, ...]]  # of those whose classes say it plainly

    @property
    def replacing_ours(self) -> Path | None:
        return next((file for file in self.files if file.stem in _PARTS_OF_OURS), None)


@cache
def read_toolchains(patterns: tuple[str, ...]) -> SiteToolchains:
    found = (file for pattern in patterns for file in sorted(glob.glob(pattern, recursive=True)))
    files = tuple(Path(file) for file in found if file.endswith(".py") and os.path.isfile(file))
    classes = {name: values for file in files for name, values in _classes_in(file)}
    names = {kind: name for kind, values in classes.items() if (name := _text(values.get("NAME")))}
    subtoolchains = {}
    for kind, name in names.items():
        if written := classes[kind].get("SUBTOOLCHAIN"):
            below = list(_named_by(written, names))
            if None not in below:
                subtoolchains[name] = tuple(each for each in below if each and each != "system")
    return SiteToolchains(files, subtoolchains)


def _classes_in(file: Path) -> Iterator[tuple[str, dict[str, ast.expr]]]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"--include-toolchains: {error}", file=file) from None
    for kind in tree.body:
        if isinstance(kind, ast.ClassDef):
            assignments = (line for line in kind.body if isinstance(line, ast.Assign))
            yield kind.name, {ast.unparse(line.targets[0]): line.value for line in assignments}


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _named_by(node: ast.expr, own: dict[str, str]) -> Iterator[str | None]:
    """None stands for what only running the file would tell."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            for item in items:
                yield from _named_by(item, own)
        case ast.Name(id="SYSTEM_TOOLCHAIN_NAME") | ast.Constant(value=None):
            yield "system"
        case ast.Attribute(value=ast.Name(id=kind), attr="NAME"):
            public = {name.lower().replace("-", ""): name for name in SUBTOOLCHAINS}
            yield own.get(kind) or public.get(kind.lower().removesuffix("toolchain"))
        case _:
            yield _text(node)
