"""A compiler that brings its environment along, since Bazel runs many of its commands with none."""

import shlex
from pathlib import Path

from stoker.actions import Asking, Link, Probe, Write
from stoker.builders.base import Builder
from stoker.builders.helpers import wrapper_dir
from stoker.toolchains.wrappers import LINKERS

_COMPILERS = ("gcc", "g++")
_BINUTILS = (*LINKERS, "ar", "as", "cpp", "dwp", "gcov", "nm", "objcopy", "objdump", "strip")

# Bazel names the folder of the host's linker with -B. The first -B wins.
_WRAPPER = """\
#!/bin/sh
export {variables}
exec {real} -B{folder}/ "$@"
"""


def wrap_compilers(builder: Builder, search_paths: dict[str, str]) -> Asking[Path]:
    """Gives a folder with gcc, g++ and the stack's binutils, among them the linkers that add the RPATH."""
    folder = builder.context.scratch_dir / "bazel-tools"
    guess = "\n".join(["/usr/bin/gcc", "/usr/bin/g++", str(wrapper_dir(builder.context) / "ld")])
    answer = yield Probe(f"type -P {' '.join((*_COMPILERS, *_BINUTILS))} || true", placeholder=guess)
    programs = {Path(path).name: path for path in answer.splitlines()}
    if not programs.keys() >= set(_COMPILERS):
        raise builder.error("TensorFlow needs gcc and g++, which are not on PATH", "toolchain")
    values = {name: builder.env.get(name) for name in ("PATH", "LD_LIBRARY_PATH", "COMPILER_PATH")} | search_paths
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items() if value)
    for name, path in programs.items():
        if name in _COMPILERS:
            script = _WRAPPER.format(variables=variables, real=shlex.quote(path), folder=folder)
            yield Write(folder / name, script, executable=True, quiet=name != "gcc")
        else:
            yield Link(folder / name, path)
    return folder
