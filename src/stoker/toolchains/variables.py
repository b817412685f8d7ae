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


def compiler_variables(toolset: Toolset, options: ToolchainOptions, optarch: str, machine: str) -> dict[str, str]:
    compiler = toolset.compiler
    options = dict.fromkeys(compiler.on_by_default, True) | {k: v for k, v in options.items() if v is not None}

    def accepted(*flags: str) -> str:
        return _without(() if machine == "x86_64" else compiler.x86_only, *flags)

    optimisation = _optimisation(compiler, options, compiler.target_flags(options, optarch, machine))
    precision = accepted(compiler.precisions[_first_set(compiler.precisions, options, "defaultprec")])
    common = _join(optimisation, precision, accepted(*_chosen(compiler.flags, options)))
    threaded = toolset.mpi and options.get("usempi") and options.get("openmp") and toolset.mpi.threaded_flag
    standard = options.get("cstd") and compiler.standard.format(options["cstd"])
    c_like = _join(common, standard, *_chosen(compiler.c_flags, options))
    fortran = _join(_without(compiler.not_for_fortran, common), *_chosen(compiler.fortran_flags, options))
    flags = {"CFLAGS": c_like, "CXXFLAGS": c_like, "FFLAGS": fortran, "F90FLAGS": fortran, "FCFLAGS": fortran}
    flags = {name: _join(value, options.get(f"extra_{name.lower()}")) for name, value in flags.items()}
    if toolset.blas and "_ilp64" in toolset.blas.libraries[0]:
        flags["CFLAGS"] += " -DMKL_ILP64"
    flags = {name: _join(value, threaded) for name, value in flags.items()}
    variables = {
        **compiler.commands(options),
        **flags,
        "OPTFLAGS": optimisation,
        "PRECFLAGS": precision,
        "FLIBS": _link_flags((), compiler.fortran_runtime, {}),
        "LIBS": _link_flags((), compiler.usual_libraries, {}),
    }
    return {name: value for name, value in variables.items() if value}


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


def _optimisation(compiler: Compiler, options: ToolchainOptions, target: str) -> str:
    level = _first_set(compiler.levels, options, "defaultopt")
    openmp = compiler.openmp if options.get("openmp") else compiler.no_openmp
    if (vectorize := options.get("vectorize")) is None:
        return _join(compiler.levels[level], level in compiler.vectorized_levels and compiler.vectorize, openmp, target)
    return _join(compiler.levels[level], openmp, compiler.vectorize if vectorize else compiler.no_vectorize, target)


def _mpi(mpi: Mpi, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    serial, wrappers = compiler.commands(options), mpi.commands(options)
    variables = _folders(["MPI"], roots.get(mpi.package, _SYSTEM))
    variables |= {f"MPI{name}": command for name, command in wrappers.items()}
    variables |= {form.format(name): command for form in mpi.wrapped_variables for name, command in serial.items()}
    if options.get("usempi"):
        variables |= wrappers | {f"{name}_SEQ": command for name, command in serial.items()}
    return variables


def _blas(blas: Blas, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    variables = _folders(_BLAS_KINDS, roots.get(blas.package, _SYSTEM), blas.include_dir, blas.library_dir)
    if blas.lapack_package:
        variables |= _folders(["LAPACK"], roots.get(blas.lapack_package, _SYSTEM))
        for end in ("INC_DIR", "LIB_DIR"):
            variables[f"BLAS_LAPACK_{end}"] = _join(*dict.fromkeys(variables[f"{k}_{end}"] for k in ("BLAS", "LAPACK")))
    for threads, libraries, runtime in _threadings(blas, compiler):
        both = blas.lapack_libraries + libraries
        lines = {"LIBBLAS{}": libraries, "LIBLAPACK{}": both, "LIBLAPACK{}_ONLY": libraries}
        for variable, linked in lines.items():
            variables[variable.format(threads)] = _link_flags(linked, runtime, options, blas.link_line)
        if blas.lapack_libraries:
            variables[f"LIBLAPACK{threads}_ONLY"] = _link_flags(blas.lapack_libraries, (), options)
        for kind in _BLAS_KINDS:
            variables |= _file_names(f"{kind}{threads}_{{}}_LIBS", (libraries if kind == "BLAS" else both) + runtime)
    return variables


def _scalapack(blas: Blas, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    kinds = ["SCALAPACK", "BLACS"] if blas.blacs_libraries else ["SCALAPACK"]
    library_dir = blas.library_dir if blas.scalapack_package == blas.package else "lib"
    variables = _folders(kinds, roots.get(blas.scalapack_package, _SYSTEM), library=library_dir)
    for threads, serial, runtime in _threadings(blas, compiler):
        libraries = blas.scalapack_libraries + blas.blacs_libraries + blas.lapack_libraries + serial
        alone = (compiler.thread_runtime if threads and blas.blacs_libraries else ()) + compiler.fortran_runtime
        variables[f"LIBSCALAPACK{threads}"] = _link_flags(libraries, runtime, options, blas.link_line)
        variables[f"LIBSCALAPACK{threads}_ONLY"] = _link_flags(blas.scalapack_libraries, alone, options, blas.link_line)
        variables |= _file_names(f"SCALAPACK{threads}_{{}}_LIBS", libraries + runtime)
        if blas.blacs_libraries:
            variables[f"LIBBLACS{threads}"] = _link_flags(blas.blacs_libraries, (), options, blas.link_line)
            variables[f"BLACS{threads}_STATIC_LIBS"] = ",".join(f"lib{name}.a" for name in blas.blacs_libraries)
    return variables


def _fft(fft: Fft, compiler: Compiler, roots: Roots, options: ToolchainOptions) -> dict[str, str]:
    plain, threaded, threads = fft.libraries, fft.threaded_libraries or fft.libraries, compiler.thread_runtime
    variables = _folders(["FFT", "FFTW"], roots.get(fft.package, _SYSTEM), fft.include_dir, fft.library_dir)
    if options.get("usempi"):
        plain = fft.mpi_libraries + plain
        if fft.mpi_package in roots:
            own = _folders(["FFT", "FFTW"], roots[fft.mpi_package])
            has_headers = bool(fft.mpi_libraries)  # MKL's wrappers bring none
            variables |= {name: folder for name, folder in own.items() if has_headers or "_LIB_" in name}
    if options.get("openmp"):
        threaded = fft.openmp_libraries + threaded
    variables["LIBFFT"] = _link_flags(plain, (), options, fft.link_line)
    variables["LIBFFT_MT"] = _link_flags(threaded, threads, options, fft.link_line)
    for kind in ("FFT", "FFTW"):
        variables |= _file_names(f"{kind}_{{}}_LIBS", plain) | _file_names(f"{kind}_{{}}_LIBS_MT", threaded + threads)
    return variables


def _threadings(blas: Blas, compiler: Compiler) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    """For one thread and for several: the ending of the variables, the libraries, and the runtime that they need."""
    yield "", blas.libraries, compiler.fortran_runtime
    yield "_MT", blas.threaded_libraries or blas.libraries, compiler.fortran_runtime + compiler.thread_runtime


def _folders(kinds: Sequence[str], root: Path, include: str = "include", library: str = "lib") -> dict[str, str]:
    places = {"INC": root / include, "LIB": root / library}
    return {f"{kind}_{what}_DIR": str(folder) for kind in kinds for what, folder in places.items()}


def _link_flags(libraries: Sequence[str], runtime: Sequence[str], options: ToolchainOptions, line: str = "{}") -> str:
    own = line.format(_join(*(f"-l{name}" for name in libraries)))
    if options.get("packed-linker-options"):
        own = ",".join(["-Wl", *(word.removeprefix("-Wl,") for word in own.split())])
    return _join(own, *(f"-l{name}" for name in runtime))


def _without(refused: Sequence[str], *flags: str) -> str:
    text = _join(*flags)
    return _join(*(flag for flag in text.split() if flag not in refused)) if refused else text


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
