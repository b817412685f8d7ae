"""The expected values are those of EasyBuild 5.4.1. test_against_easybuild.py asks it about many more."""

import pytest

from stoker.toolchains.table import NATIVE, SUBTOOLCHAINS
from stoker.toolchains.variables import compiler_variables, library_variables

STATIC = "-Wl,-Bstatic -Wl,--start-group {} -Wl,--end-group -Wl,-Bdynamic"
SERIAL_MKL = "-lmkl_intel_lp64 -lmkl_sequential -lmkl_core"


def variables(toolchain, versions=(), **options):
    toolset = NATIVE[toolchain].settled(dict(versions), options)
    return compiler_variables(toolset, options, "", "x86_64") | library_variables(toolset, {}, options)


def expect(found, **wanted):
    assert {name: found.get(name) for name in wanted} == wanted


def test_mpich():
    expect(variables("gmpflf", usempi=True), F77="mpif77", MPIF77="mpif77", F90="mpifort", MPICH_F77="gfortran")


def test_flang_gets_only_the_flags_that_it_takes():
    expect(
        variables("lfoss", precise=True, no_unused_args=False),
        CFLAGS="-O2 -march=native -fno-unsafe-math-optimizations -Wno-error=int-conversion",
        FFLAGS="-O2 -march=native",
        LIBBLAS_MT="-lflexiblas -lpthread",
    )


@pytest.mark.parametrize(
    ("version", "options", "commands", "model"),
    [
        ("2022.1.0", {}, "icc ifort", "source"),
        ("2022.1.0", {"oneapi": True}, "icx ifx", "precise"),
        ("2022.2.0", {}, "icx ifort", "precise"),
        ("2023.1.0", {"oneapi_c_cxx": False, "oneapi_fortran": True}, "icc ifx", "precise"),
        ("2024.0.0", {}, "icx ifx", "precise"),
        ("2025.2.0", {"oneapi": False}, "icc ifort", "source"),
    ],
)
def test_intel_s_commands_follow_version_and_options(version, options, commands, model):
    found = variables("intel-compilers", {"intel-compilers": version}, **options)
    assert f"{found['CC']} {found['FC']}" == commands
    assert found["PRECFLAGS"].endswith(f"-fp-model {model}")


def test_intel_with_mkl():
    wrappers = "-lfftw3xc_intel_pic -lfftw3x_cdft_lp64_pic"
    expect(
        variables("intel", usempi=True, pic=True),
        CC="mpiicc",
        I_MPI_CC="icx",
        LIBS="-liomp5 -lpthread",
        LIBBLAS_MT=STATIC.format("-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core") + " -liomp5 -lpthread",
        LIBSCALAPACK=STATIC.format(f"-lmkl_scalapack_lp64 -lmkl_blacs_intelmpi_lp64 {SERIAL_MKL}"),
        LIBFFT=STATIC.format(f"{wrappers} -lmkl_cdft_core -lmkl_blacs_intelmpi_lp64 {SERIAL_MKL}"),
    )


def test_mkl_suits_gfortran_open_mpi_and_wide_integers():
    found = variables("gomkl", i8=True)
    expect(
        found,
        BLAS_STATIC_LIBS="libmkl_gf_ilp64.a,libmkl_sequential.a,libmkl_core.a,libgfortran.a",
        LIBBLACS="-Wl,--start-group -lmkl_blacs_openmpi_ilp64 -Wl,--end-group",
    )
    assert found["CFLAGS"].endswith(" -DMKL_ILP64")


def test_nvhpc_has_libraries_only_above_nvidia_compilers():
    expect(variables("NVHPC", {"NVHPC": "24.9"}), CFLAGS="-O2 -nomp -tp=host -Mflushz", MPICC=None, LIBBLAS=None)
    expect(
        variables("NVHPC", {"NVHPC": "25.3", "nvidia-compilers": "25.3"}), OMPI_CC="nvc", LIBLAPACK="-llapack -lblas"
    )


def test_a_toolchain_has_the_compiler_of_those_below_it():
    for name, toolset in NATIVE.items():
        below = [NATIVE[each] for each in SUBTOOLCHAINS[name] if each != "GCCcore"]
        assert all(each.compiler is toolset.compiler for each in below), name
