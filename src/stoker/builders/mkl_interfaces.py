"""The wrappers that give MKL the interfaces of FFTW 2 and 3. Intel ships them as sources."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from stoker.actions import Actions, MakeDir, Move
from stoker.builders.base import Builder
from stoker.builders.helpers import matches, words

_COMPILER_NAMES = {"Intel": "intel", "NVHPC": "pgi"}  # in its makefiles; the others take GCC's flags
_MPI_NAMES = {"OpenMPI": "openmpi", "MPICH": "mpich2", "MVAPICH2": "mpich2"}  # Intel MPI is the default


class Wrapper(NamedTuple):
    folder: str
    options: tuple[str, ...]  # for make
    library: str  # without lib, _pic and .a


def wrappers(builder: Builder) -> Iterator[Wrapper]:
    compiler = _COMPILER_NAMES.get(builder.toolchain.compiler.family, "gnu")
    precisions = {kind: f"PRECISION=MKL_{kind}" for kind in ("DOUBLE", "SINGLE")}
    for folder in ("fftw2xc", "fftw2xf"):
        for kind, precision in precisions.items():
            yield Wrapper(folder, (precision,), f"{folder}_{kind.lower()}_{compiler}")
    for folder in ("fftw3xc", "fftw3xf"):
        yield Wrapper(folder, ('install_to="$INSTALL_DIR"',), f"{folder}_{compiler}")
    if builder.mpi:
        mpi = (f"mpi={_MPI_NAMES[builder.mpi.family]}",) if builder.mpi.family in _MPI_NAMES else ()
        for width in ("lp64", "ilp64"):
            for kind, precision in precisions.items():
                yield Wrapper("fftw2x_cdft", (*mpi, f"interface={width}", precision), f"fftw2x_cdft_{kind}_{width}")
            yield Wrapper("fftw3x_cdft", (*mpi, f"interface={width}"), f"fftw3x_cdft_{width}")


def wrapper_files(builder: Builder) -> list[str]:
    return [f"lib{wrapper.library}{pic}.a" for wrapper in wrappers(builder) for pic in ("", "_pic")]


def build_wrappers(builder: Builder, sources: Path, target: Path) -> Actions:
    """Each is built twice, the second time as position-independent code."""
    compiler = _COMPILER_NAMES.get(builder.toolchain.compiler.family, "gnu")
    folders = dict.fromkeys(wrapper.folder for wrapper in wrappers(builder))
    leniency = builder.toolchain.compiler.c == "icx" and "-Wno-unused-command-line-argument"  # they are for icc
    yield MakeDir(target)
    for number, (folder, flags) in enumerate(product(folders, ("", "-fPIC"))):
        for wrapper in (each for each in wrappers(builder) if each.folder == folder):
            output = builder.build_dir / "wrappers" / str(number)
            yield MakeDir(output)
            env = {"INSTALL_DIR": str(output), "SPEC_OPT": flags, "COPTS": flags, "CFLAGS": words(flags, leniency)}
            command = f"make -f makefile libintel64 compiler={compiler}"
            yield builder.run(command, wrapper.options, cwd=sources / folder, env=env)
            for file in (yield from matches("*.a", output, "file")):
                yield Move(file, target / (f"{file.stem}_pic.a" if flags else file.name))
