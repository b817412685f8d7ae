"""Records alone give the commands, flags and link lines that `eb -x` 5.4.1 shows for other families."""

from msgspec.structs import replace

from stoker.toolchains.compilers import GCC, CpuFlags
from stoker.toolchains.libraries import FFTW, FLEXIBLAS, Blas
from stoker.toolchains.mpi import OPEN_MPI
from stoker.toolchains.toolset import Toolset
from stoker.toolchains.variables import compiler_variables, library_variables


def expect(toolset, **wanted):
    options = {"usempi": True}
    found = compiler_variables(toolset.compiler, options, "", "x86_64") | library_variables(toolset, {}, options)
    assert {name: found[name] for name in wanted} == wanted


def test_mpich():
    mpich = replace(OPEN_MPI, fortran_77="mpif77", wrapped_variables=("MPICH_{}",))
    expect(Toolset(GCC, mpich, FLEXIBLAS, FFTW), F77="mpif77", MPIF77="mpif77", F90="mpifort", MPICH_F77="gfortran")


def test_llvm():
    leniency = "-Wno-error=int-conversion -Wno-unused-command-line-argument"
    llvm = replace(GCC, fortran_runtime=(), precisions={"defaultprec": ""}, vectorized_levels=(), always_for_c=leniency)
    expect(
        Toolset(llvm, OPEN_MPI, FLEXIBLAS, FFTW),
        CFLAGS=f"-O2 -march=native {leniency}",
        FFLAGS="-O2 -march=native",
        LIBBLAS_MT="-lflexiblas -lpthread",
    )


def test_intel_with_mkl():
    intel = replace(
        GCC,
        c="icx",
        fortran_runtime=(),
        thread_runtime=("iomp5", "pthread"),
        usual_libraries=("iomp5", "pthread"),
        precisions={"defaultprec": "-ftz -fp-speculation=safe -fp-model precise"},
        vectorized_levels=(),
        cpus={"x86_64": CpuFlags("-xHost", "")},
    )
    impi = replace(OPEN_MPI, c="mpiicc", wrapped_variables=("I_MPI_{}", "MPICH_{}"))
    group = "-Wl,-Bstatic -Wl,--start-group {} -Wl,--end-group -Wl,-Bdynamic"
    mkl = Blas(
        package="imkl",
        libraries=("mkl_intel_lp64", "mkl_sequential", "mkl_core"),
        threaded_libraries=("mkl_intel_lp64", "mkl_intel_thread", "mkl_core"),
        scalapack_libraries=("mkl_scalapack_lp64", "mkl_blacs_intelmpi_lp64"),
        link_line=group,
    )
    serial = "-lmkl_intel_lp64 -lmkl_sequential -lmkl_core"
    expect(
        Toolset(intel, impi, mkl),
        CC="mpiicc",
        I_MPI_CC="icx",
        MPICH_CC="icx",
        CFLAGS="-O2 -xHost -ftz -fp-speculation=safe -fp-model precise",
        LIBS="-liomp5 -lpthread",
        LIBBLAS=group.format(serial),
        LIBBLAS_MT=group.format("-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core") + " -liomp5 -lpthread",
        LIBSCALAPACK=group.format(f"-lmkl_scalapack_lp64 -lmkl_blacs_intelmpi_lp64 {serial}"),
    )
