"""The expected values are those that EasyBuild 5.4.1 prints with `eb -x` on x86_64."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from stoker.errors import InputError
from stoker.toolchains.compilers import GCC
from stoker.toolchains.table import NATIVE, SUBTOOLCHAINS, compiler_of
from stoker.toolchains.toolset import Toolset
from stoker.toolchains.variables import compiler_variables, library_variables

USUAL = "-O2 -ftree-vectorize -march=native -fno-math-errno"


@pytest.mark.parametrize(
    ("options", "name", "value"),
    [
        ({}, "CFLAGS", USUAL),
        ({"noopt": True, "opt": True}, "CFLAGS", "-O0 -march=native -fno-math-errno"),
        ({"lowopt": True, "vectorize": True, "optarch": "-mfoo"}, "OPTFLAGS", "-O1 -ftree-vectorize -mfoo"),
        ({"vectorize": False, "optarch": False}, "OPTFLAGS", "-O2 -fno-tree-vectorize"),
        ({"opt": True, "openmp": True}, "OPTFLAGS", "-O3 -fopenmp -march=native"),
        ({"strict": True, "loose": True}, "PRECFLAGS", "-mieee-fp -mno-recip"),
        ({"veryloose": True}, "PRECFLAGS", "-fno-math-errno -mrecip=all -mno-ieee-fp"),
        ({"unroll": True, "pic": True, "debug": True}, "FFLAGS", f"{USUAL} -g -fPIC -funroll-loops"),
        ({"cstd": "c++11", "extra_cxxflags": "-x", "i8": True}, "CXXFLAGS", f"{USUAL} -std=c++11 -x"),
        ({"cstd": "c99", "i8": True, "extra_fcflags": "-y"}, "FCFLAGS", f"{USUAL} -fdefault-integer-8 -y"),
        ({"cciscxx": True}, "CXX", "gcc"),
    ],
)
def test_options_become_flags(options, name, value):
    assert compiler_variables(Toolset(GCC), options, "", "x86_64")[name] == value


@pytest.mark.parametrize(
    ("own", "setting", "flags"),
    [
        (True, "GENERIC", "-march=x86-64 -mtune=generic"),
        (False, "GENERIC", "-march=x86-64 -mtune=generic"),
        ("-mfoo", "GENERIC", "-mfoo"),
        (False, "-mzz", ""),
        (True, "march=foo", "-march=foo"),
        (True, "GCC:-O1 -mx;Intel:xHost", "-O1 -mx"),
        (True, "Intel:xHost", "-march=native"),
    ],
)
def test_optarch(own, setting, flags):
    assert GCC.target_flags({"optarch": own}, setting, "x86_64") == flags


@pytest.mark.parametrize("setting", ["GCC:a;GCC:b", "GCC:a;-mavx"])
def test_a_bad_optarch_is_refused(setting):
    with pytest.raises(InputError, match="--optarch"):
        GCC.target_flags({}, setting, "x86_64")


def test_x86_flags_stay_on_x86():
    assert compiler_variables(Toolset(GCC), {"loose": True}, "", "aarch64")["CFLAGS"] == USUAL.replace("march", "mcpu")


def test_usempi_puts_the_wrappers_in_the_compilers_place():
    assert "CC" not in library_variables(NATIVE["gompi"], {}, {})
    variables = library_variables(NATIVE["gompi"], {}, {"usempi": True})
    assert [variables[name] for name in ("CC", "CC_SEQ", "OMPI_CXX", "F90")] == ["mpicc", "gcc", "g++", "mpifort"]


def test_numerical_libraries():
    blas = library_variables(NATIVE["gfbf"], {"FlexiBLAS": Path("/fb")}, {})
    assert blas["LIBLAPACK_MT"] == "-lflexiblas -lgfortran -lpthread"
    assert blas["BLAS_LAPACK_STATIC_LIBS"] == "libflexiblas.a,libgfortran.a"
    assert blas["BLAS_INC_DIR"] == "/fb/include/flexiblas"
    packed = library_variables(NATIVE["foss"].among({"OpenBLAS"}), {}, {"packed-linker-options": True})
    assert packed["LIBSCALAPACK"] == "-Wl,-lscalapack,-lopenblas -lgfortran"
    roots = {"FFTW": Path("/f"), "FFTW.MPI": Path("/m")}
    fftw = library_variables(NATIVE["foss"], roots, {"usempi": True, "openmp": True})
    assert (fftw["LIBFFT"], fftw["FFTW_LIB_DIR"]) == ("-lfftw3_mpi -lfftw3", "/m/lib")
    assert fftw["FFT_SHARED_LIBS_MT"] == "libfftw3_omp.so,libfftw3.so,libpthread.so"


def test_a_record_is_all_that_another_compiler_and_mpi_need():
    compiler = replace(GCC, family="Other", c="occ", fortran="ofc", openmp="-qopenmp", fortran_runtime=("ocore",))
    foss = NATIVE["foss"]
    toolset = Toolset(compiler, replace(foss.mpi, c="mpiocc", wrapped_variables=("O_MPI_{}",)), foss.blas, foss.fft)
    options = {"openmp": True, "usempi": True, "vectorize": False}
    variables = compiler_variables(Toolset(compiler), options, "GCC:-mgcc;Other:-xown", "x86_64")
    variables |= library_variables(toolset, {}, options)
    assert [variables[name] for name in ("CC", "O_MPI_FC", "LIBBLAS")] == ["mpiocc", "ofc", "-lflexiblas -locore"]
    assert variables["OPTFLAGS"].endswith("-qopenmp -fno-tree-vectorize -xown")
    assert not [name for name, value in variables.items() if "gcc" in value or "gfortran" in value or "OMPI" in name]


def test_a_toolchain_has_the_compiler_that_it_stands_on():
    of_gcc = {name for name in SUBTOOLCHAINS if compiler_of(name) is GCC}
    assert of_gcc >= {"foss", "fosscuda", "gimkl", "gmpich", "GCCcore"}
    assert not of_gcc & {"intel", "NVHPC", "nvompi", "lfoss", "cgompi", "CrayGNU", "pompi"}
    assert compiler_of("gpu-toolchain-of-a-site") is None
