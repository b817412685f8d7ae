"""A compiler that brings its environment along, since Bazel runs many of its commands with none."""

import shlex
from pathlib import Path

from stoker.builders import Asking, Builder, Link, Probe, Write
from stoker.builders.helpers import wrapper_dir
from stoker.toolchains.wrappers import LINKERS

_BINUTILS = (*LINKERS, "ar", "as", "cpp", "dwp", "gcov", "nm", "objcopy", "objdump", "strip")

# Bazel names the folder of the host's linker with -B. The first -B wins.
_WRAPPER = """\
#!/bin/sh
export {variables}
exec {real} -B{folder}/ "$@"
"""


def wrap_compilers(builder: Builder, search_paths: dict[str, str]) -> Asking[Path]:
    """Gives a folder with the compilers and the stack's binutils, among them the linkers that add the RPATH."""
    folder = builder.context.scratch_dir / "bazel-tools"
    compilers = (builder.toolchain.compiler.c, builder.toolchain.compiler.cxx)
    guess = "\n".join([*(f"/usr/bin/{name}" for name in compilers), str(wrapper_dir(builder.context) / "ld")])
    answer = yield Probe(f"type -P {' '.join((*compilers, *_BINUTILS))} || true", placeholder=guess)
    programs = {Path(path).name: path for path in answer.splitlines()}
    if not programs.keys() >= set(compilers):
        raise builder.error(f"TensorFlow needs {' and '.join(compilers)}, which are not on PATH", "toolchain")
    values = {name: builder.env.get(name) for name in ("PATH", "LD_LIBRARY_PATH", "COMPILER_PATH")} | search_paths
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items() if value)
    for name, path in programs.items():
        if name in compilers:
            script = _WRAPPER.format(variables=variables, real=shlex.quote(path), folder=folder)
            yield Write(folder / name, script, executable=True, quiet=name != compilers[0])
        else:
            yield Link(folder / name, path)
    return folder
