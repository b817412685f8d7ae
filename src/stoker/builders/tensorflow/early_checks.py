"""Seconds of checks for faults that would otherwise show after hours of compiling."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from stoker.builders import (
    Actions,
    Builder,
    Completed,
    Loaded,
    MakeDir,
    Note,
    Run,
    RunTogether,
    cuda_capabilities,
    gencode_flags,
    words,
)
from stoker.builders.python.interpreter import Interpreter
from stoker.builders.tensorflow.python_packages import declared
from stoker.builders.tensorflow.system_libs import SystemLib, provider_of

NO_CAPABILITIES = "TensorFlow with CUDA must be told which GPUs to build for, and this machine has none"
NAME_CAPABILITIES = "name them, as in --cuda-compute-capabilities 8.0,9.0"
_ASK_NUMPY = "import numpy; print('numpy', numpy.__version__, 'at', numpy.__path__[0])"


def check_numpy(builder: Builder, python: Interpreter) -> Actions:
    """TensorFlow compiles against the headers of whichever numpy imports."""
    done = yield Run(f"{python.command} -c {shlex.quote(_ASK_NUMPY)}", check=False)
    if builder.context.dry_run:
        return
    found = re.search(r"(?m)^numpy (\S+) at (.+)", done.output)
    if done.exit_code or not found:
        hint = "add SciPy-bundle to `dependencies`, or build it again"
        raise builder.error(f"numpy does not import: {_last_line(done)}", "dependencies", hint)
    version, place = found[1], Path(found[2])
    wanted = declared(builder, "numpy")
    if not wanted:
        yield Note(f"no dependency declares numpy; TensorFlow is built against {version} in {place}", warning=True)
    elif not any(place.is_relative_to(each.root) and version.partition("+")[0] == each.version for each in wanted):
        raise builder.error(
            f"numpy {version} in {place} is imported, but {wanted[-1].owner} declares numpy {wanted[-1].version}",
            "dependencies",
            hint="remove that copy, or the dependency or --keep-env variable that brings it",
        )


def check_system_libs(builder: Builder, libs: list[SystemLib], tools: Path) -> Actions:
    """Headers of one version with the library of another link well, and fail only when Python loads the result."""
    compiled = [lib for lib in libs if lib.dependency]
    if not compiled:
        return
    folder = builder.context.scratch_dir / "early-checks"
    yield MakeDir(folder)
    results = yield RunTogether(
        tuple(Run(_trial(lib, tools / builder.toolchain.compiler.c), folder, check=False) for lib in compiled)
    )
    if builder.context.dry_run:
        return
    faults = [
        f"{lib.provider or lib.dependency}: {fault}"
        for lib, done in zip(compiled, results, strict=True)
        for fault in _faults(lib, provider_of(builder, lib), done.output)
    ]
    if faults:
        hint = "build that dependency again with --rebuild, or drop it so that TensorFlow builds its own copy"
        cause = f"system libraries do not resolve inside the stack: {'; '.join(faults)}"
        raise builder.error(cause, "dependencies", hint)


def _trial(lib: SystemLib, compiler: Path) -> str:
    """The compiler is called as Bazel would call it, with no environment."""
    cc, steps = f"env -i {compiler}", []
    if lib.header:
        steps.append(f"echo '#include <{lib.header}>' | {cc} -x c++ -E -H - 2>&1 >/dev/null | grep -m1 '^\\. '")
    if lib.library:
        link = f"{cc} -shared -Wl,--trace,--no-as-needed -l{lib.library} -o {lib.name}.so"
        steps.append(f"{link} 2>&1 | grep -E 'lib{lib.library}\\.(so|a)' && ldd ./{lib.name}.so")
    if lib.program:
        steps.append(f'echo "program $(type -P {lib.program})"')
    return "; ".join(steps)


def _faults(lib: SystemLib, provider: Loaded | None, output: str) -> Iterator[str]:
    library = re.escape(lib.library)
    patterns = {
        f"the header {lib.header}": lib.header and r"^\. (/.+)",
        f"the library -l{lib.library}": lib.library and rf"^(?:-l\S+ \()?(/\S*/lib{library}\.(?:so|a))",
        f"the program {lib.program}": lib.program and r"^program (/.+)",
    }
    for what, pattern in patterns.items():
        if pattern and not (found := re.search(pattern, output, re.MULTILINE)):
            yield f"{what} is not found"
        elif pattern and found and not _belongs(found[1], provider):
            yield f"{what} is taken from {os.path.normpath(found[1])}"
    for name, path in re.findall(r"(?m)^\s+(\S+) => (/\S+|not found)", output):
        if path == "not found":
            yield f"{name} is not found at run time"
        elif re.match(rf"lib{library}[\d.]*\.so", name) and not _belongs(path, provider):
            yield f"{name} is loaded from {path}"


def _belongs(path: str, provider: Loaded | None) -> bool:
    """The site may have left a package to the host."""
    return provider is None or provider.is_host or Path(os.path.normpath(path)).is_relative_to(provider.root)


def check_cuda(builder: Builder, tools: Path) -> Actions:
    """Each release of CUDA drops old GPUs, and the first kernel is compiled late."""
    if (cuda := builder.dependency("CUDA")) is None:
        return
    if not (capabilities := cuda_capabilities(builder.context)):
        if builder.context.dry_run:
            return
        raise builder.error(NO_CAPABILITIES, "dependencies", NAME_CAPABILITIES)
    host = builder.toolchain.compiler.c
    nvcc = words(
        f"{cuda.root}/bin/nvcc -allow-unsupported-compiler -ccbin {tools / host}", *gencode_flags(capabilities)
    )
    done = yield Run(f"{nvcc} -x cu -c /dev/null -o {builder.context.scratch_dir}/empty-kernel.o", check=False)
    if done.exit_code:
        cause = f"CUDA {cuda.version} can't compile for {','.join(capabilities)} with this {host}: {_last_line(done)}"
        raise builder.error(cause, "dependencies", hint="`nvcc --list-gpu-code` lists the GPUs that it knows")


def _last_line(done: Completed) -> str:
    return done.output.strip().rpartition("\n")[2]
