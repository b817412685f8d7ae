"""A toolchain's records as the variables that a build sees."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stoker.toolchains.compilers import Compiler, Flags, ToolchainOptions
from stoker.toolchains.libraries import Blas, Fft
from stoker.toolchains.mpi import Mpi
from stoker.toolchains.toolset import Toolset

Roots = Mapping[str, Path]  # by package

_SYSTEM = Path("/usr")  # a package that is not loaded was filtered out
_BLAS_KINDS = ("BLAS", "LAPACK", "BLAS_LAPACK")


def compiler_variables(compiler: Compiler, options: ToolchainOptions, optarch: str, machine: str) -> dict[str, str]:
    def accepted(*flags: str) -> str:
        return _join(*(flag for flag in _join(*flags).split() if machine == "x86_64" or flag not in compiler.x86_only))

    openmp = options.get("openmp") and compiler.openmp
    optimisation = _join(_level(compiler, options), openmp, compiler.target_flags(options, optarch, machine))
    precision = accepted(compiler.precisions[_first_set(compiler.precisions, options, "defaultprec")])
    common = _join(optimisation, precision, accepted(*_chosen(compiler.flags, options)))
    c_like = _join(common, options.get("cstd") and compiler.standard.format(options["cstd"]), compiler.always_for_c)
    fortran = _join(common, *_chosen(compiler.fortran_flags, options))
    flags = {"CFLAGS": c_like, "CXXFLAGS": c_like, "FFLAGS": fortran, "F90FLAGS": fortran, "FCFLAGS": fortran}
    return {
        **compiler.commands(options),
        **{name: _join(value, options.get(f"extra_{name.lower()}")) for name, value in flags.items()},
        "OPTFLAGS": optimisation,
        "PRECFLAGS": precision,
        "FLIBS": _link_flags((), compiler.fortran_runtime, {}),
        "LIBS": _link_flags((), compiler.usual_libraries, {}),
    }


def library_variables(toolset: Toolset, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    variables: dict[str, str] = {}
    if toolset.mpi:
        variables |= _mpi(toolset.mpi, toolset.compiler, roots, options)
    if toolset.blas:
        variables |= _blas(toolset.blas, toolset.compiler, roots, options)
    if toolset.blas and toolset.mpi:
        variables |= _scalapack(toolset.blas, toolset.compiler, roots, options)
    if toolset.fft:
        variables |= _fft(toolset.fft, toolset.compiler, roots, options)
    return variables


def _level(compiler: Compiler, options: ToolchainOptions) -> str:
    level = _first_set(compiler.levels, options, "defaultopt")
    if (vectorize := options.get("vectorize")) is None:
        return _join(compiler.levels[level], level in compiler.vectorized_levels and compiler.vectorize)
    return _join(compiler.levels[level], compiler.vectorize if vectorize else compiler.no_vectorize)


def _mpi(mpi: Mpi, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    serial, wrappers = compiler.commands(options), mpi.commands(options)
    variables = _folders(["MPI"], roots.get(mpi.package, _SYSTEM))
    variables |= {f"MPI{name}": command for name, command in wrappers.items()}
    variables |= {form.format(name): command for form in mpi.wrapped_variables for name, command in serial.items()}
    if options.get("usempi"):
        variables |= wrappers | {f"{name}_SEQ": command for name, command in serial.items()}
    return variables


def _blas(blas: Blas, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    variables = _folders(_BLAS_KINDS, roots.get(blas.package, _SYSTEM), blas.include_dir)
    for threads, libraries, runtime in _threadings(blas, compiler):
        for variable in (f"LIBBLAS{threads}", f"LIBLAPACK{threads}", f"LIBLAPACK{threads}_ONLY"):
            variables[variable] = _link_flags(libraries, runtime, options, blas.link_line)
        for kind in _BLAS_KINDS:
            variables |= _file_names(f"{kind}{threads}_{{}}_LIBS", libraries + runtime)
    return variables


def _scalapack(blas: Blas, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    variables = _folders(["SCALAPACK"], roots.get(blas.scalapack_package, _SYSTEM))
    alone = _link_flags(blas.scalapack_libraries, compiler.fortran_runtime, options, blas.link_line)
    for threads, serial, runtime in _threadings(blas, compiler):
        libraries = blas.scalapack_libraries + serial
        variables[f"LIBSCALAPACK{threads}"] = _link_flags(libraries, runtime, options, blas.link_line)
        variables[f"LIBSCALAPACK{threads}_ONLY"] = alone
        variables |= _file_names(f"SCALAPACK{threads}_{{}}_LIBS", libraries + runtime)
    return variables


def _fft(fft: Fft, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    root, plain, threaded = roots.get(fft.package, _SYSTEM), fft.libraries, fft.libraries
    if options.get("usempi"):
        root, plain = roots.get(fft.mpi_package, root), fft.mpi_libraries + plain
    if options.get("openmp"):
        threaded = fft.openmp_libraries + threaded
    variables, threads = _folders(["FFT", "FFTW"], root), compiler.thread_runtime
    variables |= {"LIBFFT": _link_flags(plain, (), options), "LIBFFT_MT": _link_flags(threaded, threads, options)}
    for kind in ("FFT", "FFTW"):
        variables |= _file_names(f"{kind}_{{}}_LIBS", plain) | _file_names(f"{kind}_{{}}_LIBS_MT", threaded + threads)
    return variables


def _threadings(blas: Blas, compiler: Compiler) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    """For one thread and for several: the ending of the variables, the libraries, and the runtime that they need."""
    yield "", blas.libraries, compiler.fortran_runtime
    yield "_MT", blas.threaded_libraries or blas.libraries, compiler.fortran_runtime + compiler.thread_runtime


def _folders(kinds: Sequence[str], root: Path, include: str = "include") -> dict[str, str]:
    places = {"INC": root / include, "LIB": root / "lib"}
    return {f"{kind}_{what}_DIR": str(folder) for kind in kinds for what, folder in places.items()}


def _link_flags(libraries: Sequence[str], runtime: Sequence[str], options: ToolchainOptions, line: str = "{}") -> str:
    own = [f"-l{name}" for name in libraries]
    if options.get("packed-linker-options"):
        own = [",".join(["-Wl", *own])]
    return _join(line.format(_join(*own)), *(f"-l{name}" for name in runtime))


def _file_names(pattern: str, libraries: Sequence[str]) -> dict[str, str]:
    return {
        pattern.format(kind): ",".join(f"lib{name}.{suffix}" for name in libraries)
        for kind, suffix in (("SHARED", "so"), ("STATIC", "a"))
    }


def _first_set(table: Flags, options: ToolchainOptions, default: str) -> str:
    return next(filter(options.get, table), default)


def _chosen(table: Flags, options: ToolchainOptions) -> list[str]:
    return [flags for name, flags in table.items() if options.get(name)]


def _join(*flags: object) -> str:
    return " ".join(str(flag) for flag in flags if flag)
