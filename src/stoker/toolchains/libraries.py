"""The numerical libraries, each a record of its names. A new one goes here, and into `table.NATIVE`."""

from msgspec import Struct


class Blas(Struct, frozen=True, kw_only=True):
    """BLAS with LAPACK, and the ScaLAPACK that goes with them where there is MPI."""

    package: str
    libraries: tuple[str, ...]  # as the linker knows them
    threaded_libraries: tuple[str, ...] = ()  # if they are others
    link_line: str = "{}"  # what stands around their flags
    include_dir: str = "include"
    scalapack_package: str = "ScaLAPACK"
    scalapack_libraries: tuple[str, ...] = ("scalapack",)
    predecessor: "Blas | None" = None  # what older generations of a toolchain have in its place


class Fft(Struct, frozen=True, kw_only=True):
    package: str
    libraries: tuple[str, ...]
    openmp_libraries: tuple[str, ...] = ()  # these and the next are linked before `libraries`
    mpi_libraries: tuple[str, ...] = ()
    mpi_package: str  # in older generations, `package` holds the MPI libraries too


OPENBLAS = Blas(package="OpenBLAS", libraries=("openblas",))
FLEXIBLAS = Blas(package="FlexiBLAS", libraries=("flexiblas",), include_dir="include/flexiblas", predecessor=OPENBLAS)

BLASES = (FLEXIBLAS, OPENBLAS)
"""Of several that are loaded, the first is meant: FlexiBLAS loads its back ends."""

FFTW = Fft(
    package="FFTW",
    libraries=("fftw3",),
    openmp_libraries=("fftw3_omp",),
    mpi_libraries=("fftw3_mpi",),
    mpi_package="FFTW.MPI",
)
