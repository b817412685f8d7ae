"""The numerical libraries, each a record of its names. A new one goes here, and into `table.py`."""

from msgspec import Struct
from msgspec.structs import replace


class Blas(Struct, frozen=True, kw_only=True):
    """BLAS with LAPACK, and the ScaLAPACK that goes with them where there is MPI."""

    package: str
    libraries: tuple[str, ...]  # as the linker knows them
    threaded_libraries: tuple[str, ...] = ()  # if they are others
    link_line: str = "{}"  # what stands around their flags
    root_variable: str = ""  # its module's name for the folder that holds the next two, if that is not its root
    include_dir: str = "include"
    library_dir: str = "lib"
    lapack_package: str = ""  # if LAPACK is not in `libraries`
    lapack_libraries: tuple[str, ...] = ()
    blacs_libraries: tuple[str, ...] = ()  # if BLACS is not in ScaLAPACK's
    scalapack_package: str = "ScaLAPACK"
    scalapack_libraries: tuple[str, ...] = ("scalapack",)
    predecessor: "Blas | None" = None  # what older generations of a toolchain have in its place


class Fft(Struct, frozen=True, kw_only=True):
    package: str
    libraries: tuple[str, ...]
    threaded_libraries: tuple[str, ...] = ()  # if they are others
    link_line: str = "{}"
    include_dir: str = "include"
    library_dir: str = "lib"
    openmp_libraries: tuple[str, ...] = ()  # these and the next are linked before `libraries`
    mpi_libraries: tuple[str, ...] = ()
    mpi_package: str  # in older generations, `package` holds the MPI libraries too


OPENBLAS = Blas(package="OpenBLAS", libraries=("openblas",))
FLEXIBLAS = Blas(package="FlexiBLAS", libraries=("flexiblas",), include_dir="include/flexiblas", predecessor=OPENBLAS)

BLIS_WITH_FLAME = Blas(
    package="BLIS",
    libraries=("blis",),
    threaded_libraries=("blis-mt",),
    lapack_package="libFLAME",
    lapack_libraries=("flame",),
)
BLIS_WITH_LAPACK = replace(BLIS_WITH_FLAME, lapack_package="LAPACK", lapack_libraries=("lapack",))
NVIDIA_BLAS = Blas(
    package="NVHPC",
    libraries=("blas",),
    lapack_package="NVHPC",
    lapack_libraries=("lapack",),
    scalapack_package="NVHPC",
    scalapack_libraries=("scalapack_lp64", "lapack_lp64", "blas_lp64"),
)

BLASES = (FLEXIBLAS, OPENBLAS)
"""Of several that are loaded, the first is meant: FlexiBLAS loads its back ends."""

FFTW = Fft(
    package="FFTW",
    libraries=("fftw3",),
    openmp_libraries=("fftw3_omp",),
    mpi_libraries=("fftw3_mpi",),
    mpi_package="FFTW.MPI",
)
