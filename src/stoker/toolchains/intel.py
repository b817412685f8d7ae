"""Intel's compilers and MKL, whose commands and libraries depend on the version, the options and each other."""

from msgspec.structs import replace

from stoker.toolchains.compilers import GCC, USUAL_FLAGS, Compiler, CpuFlags, ToolchainOptions
from stoker.toolchains.libraries import Blas, Fft
from stoker.toolchains.mpi import Mpi
from stoker.versions import version_key

INTEL = Compiler(
    family="Intel",
    packages=("GCCcore", "iccifort", "intel-compilers"),
    c="icx",
    cxx="icpx",
    fortran="ifx",
    other_commands=("icc", "icpc", "ifort", "icx", "icpx", "ifx", "dpcpp"),
    fortran_runtime=(),
    thread_runtime=("iomp5", "pthread"),
    usual_libraries=("iomp5", "pthread"),
    linker_query="icx -print-prog-name=ld",
    levels=GCC.levels,
    precisions={
        "strict": "-fp-speculation=strict -fp-model strict",
        "precise": "-fp-model precise",
        "defaultprec": "-ftz -fp-speculation=safe -fp-model precise",
        "loose": "-fp-model fast",
        "veryloose": "-fp-model fast",
    },
    flags={
        "debug": "-g",
        "ieee": "-fltconsistency",
        **USUAL_FLAGS,
        "unroll": "-unroll",
        "verbose": "-v",
        "error-unknown-option": "",  # EasyBuild takes it, and sets no flag
    },
    fortran_flags={"i8": "-i8", "r8": "-r8", "intel-static": "-static-intel"},
    c_flags={"intel-static": "-static-intel", "no-icc": "-no-icc"},
    choices=("oneapi", "oneapi_c_cxx", "oneapi_fortran"),
    vectorize="-vec",
    no_vectorize="-no-vec",
    openmp="-qopenmp",
    cpus={"x86_64": CpuFlags("-xHost", "-march=x86-64 -mtune=generic")},
)

_CLASSIC = replace(
    INTEL,
    precisions={
        **INTEL.precisions,
        "defaultprec": "-ftz -fp-speculation=safe -fp-model source",
        "loose": "-fp-model fast=1",
        "veryloose": "-fp-model fast=2",
    },
    openmp="-fopenmp",
    cpus={"x86_64": CpuFlags("-xHost", "-xSSE2")},
)

MKL = Blas(
    package="imkl",
    libraries=("mkl_intel_lp64", "mkl_sequential", "mkl_core"),
    threaded_libraries=("mkl_intel_lp64", "mkl_intel_thread", "mkl_core"),
    link_line="-Wl,--start-group {} -Wl,--end-group",
    root_variable="MKLROOT",
    library_dir="lib/intel64",
    scalapack_package="imkl",
    scalapack_libraries=("mkl_scalapack_lp64",),
)

MKL_FFT = Fft(
    package="imkl",
    libraries=MKL.libraries,
    include_dir="include/fftw",
    library_dir=MKL.library_dir,
    mpi_package="imkl-FFTW",
)


def intel_compiler(version: str, options: ToolchainOptions) -> Compiler:
    """oneAPI's icx took the place of icc in 2022.2, and ifx that of ifort in 2024."""

    def is_oneapi(option: str, since: str) -> bool:
        chosen = (options.get(name) for name in ("oneapi", option))
        return bool(next((each for each in chosen if each is not None), version_key(version) >= version_key(since)))

    for_c, for_fortran = is_oneapi("oneapi_c_cxx", "2022.2"), is_oneapi("oneapi_fortran", "2024")
    return replace(
        INTEL if for_c or for_fortran else _CLASSIC,
        c="icx" if for_c else "icc",
        cxx="icpx" if for_c else "icpc",
        linker_query=INTEL.linker_query if for_c else "",
        fortran="ifx" if for_fortran else "ifort",
    )


def mkl_for(compiler: Compiler, mpi: Mpi | None) -> Blas:
    """MKL has an interface and a threading layer for each compiler, and a BLACS for each kind of MPI."""
    blas = MKL
    if compiler.family == "GCC":
        serial, threaded = (("mkl_gf_lp64", layer, "mkl_core") for layer in ("mkl_sequential", "mkl_gnu_thread"))
        blas = replace(blas, libraries=serial, threaded_libraries=threaded)
    else:
        blas = replace(blas, link_line=f"-Wl,-Bstatic {blas.link_line} -Wl,-Bdynamic")
    if mpi:
        kind = "openmpi" if mpi.family == "OpenMPI" else "intelmpi"
        blas = replace(blas, blacs_libraries=(f"mkl_blacs_{kind}_lp64",))
    return blas


def mkl_fft_for(compiler: Compiler, blas: Blas, options: ToolchainOptions) -> Fft:
    pic = "_pic" if options.get("pic") else ""
    first: tuple[str, ...] = (f"fftw3xc_{'gnu' if compiler.family == 'GCC' else 'intel'}{pic}",)
    if options.get("usempi"):
        first += (f"fftw3x_cdft_lp64{pic}", "mkl_cdft_core", *blas.blacs_libraries)
    return replace(
        MKL_FFT,
        libraries=first + blas.libraries + compiler.fortran_runtime,
        threaded_libraries=first + blas.threaded_libraries,
        link_line=blas.link_line,
    )
