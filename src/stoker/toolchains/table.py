"""The toolchains that recipes can name: what each stands on, and which of them stoker drives itself."""

from stoker.toolchains.compilers import GCC, LLVM, NVHPC, ROCM, Compiler
from stoker.toolchains.intel import INTEL, MKL, MKL_FFT
from stoker.toolchains.libraries import BLIS_WITH_FLAME, BLIS_WITH_LAPACK, FFTW, FLEXIBLAS, NVIDIA_BLAS, OPENBLAS
from stoker.toolchains.mpi import (
    INTEL_MPI,
    INTEL_MPI_FOR_GCC,
    MPI_TRAMPOLINE,
    MPICH,
    MVAPICH2,
    NVIDIA_HPCX,
    OPEN_MPI,
    PARASTATION_MPI,
)
from stoker.toolchains.toolset import Toolset

NATIVE: dict[str, Toolset] = {
    "system": Toolset(GCC),
    "GCCcore": Toolset(GCC),
    "GCC": Toolset(GCC),
    "gompi": Toolset(GCC, OPEN_MPI),
    "gfbf": Toolset(GCC, None, FLEXIBLAS, FFTW),
    "foss": Toolset(GCC, OPEN_MPI, FLEXIBLAS, FFTW),
    "golf": Toolset(GCC, None, OPENBLAS, FFTW),
    "goolf": Toolset(GCC, OPEN_MPI, OPENBLAS, FFTW),
    "gofbf": Toolset(GCC, OPEN_MPI, FLEXIBLAS, FFTW),
    "gobff": Toolset(GCC, OPEN_MPI, BLIS_WITH_FLAME, FFTW),
    "goblf": Toolset(GCC, OPEN_MPI, BLIS_WITH_LAPACK, FFTW),
    "gmkl": Toolset(GCC, None, MKL, MKL_FFT),
    "gomkl": Toolset(GCC, OPEN_MPI, MKL, MKL_FFT),
    "gimpi": Toolset(GCC, INTEL_MPI_FOR_GCC),
    "gimkl": Toolset(GCC, INTEL_MPI_FOR_GCC, MKL, MKL_FFT),
    "giolf": Toolset(GCC, INTEL_MPI_FOR_GCC, OPENBLAS, FFTW),
    "gmpich": Toolset(GCC, MPICH),
    "gmpflf": Toolset(GCC, MPICH, FLEXIBLAS, FFTW),
    "gmpolf": Toolset(GCC, MPICH, OPENBLAS, FFTW),
    "gmpit": Toolset(GCC, MPI_TRAMPOLINE),
    "gmvapich2": Toolset(GCC, MVAPICH2),
    "gmvolf": Toolset(GCC, MVAPICH2, OPENBLAS, FFTW),
    "gpsmpi": Toolset(GCC, PARASTATION_MPI),
    "gpsolf": Toolset(GCC, PARASTATION_MPI, OPENBLAS, FFTW),
    # Intel
    "intel-compilers": Toolset(INTEL),
    "iccifort": Toolset(INTEL),
    "iimpi": Toolset(INTEL, INTEL_MPI),
    "iimkl": Toolset(INTEL, None, MKL, MKL_FFT),
    "intel": Toolset(INTEL, INTEL_MPI, MKL, MKL_FFT),
    "iibff": Toolset(INTEL, INTEL_MPI, BLIS_WITH_FLAME, FFTW),
    "ifbf": Toolset(INTEL, None, FLEXIBLAS, FFTW),
    "iompi": Toolset(INTEL, OPEN_MPI),
    "iomkl": Toolset(INTEL, OPEN_MPI, MKL, MKL_FFT),
    "iofbf": Toolset(INTEL, OPEN_MPI, FLEXIBLAS, FFTW),
    "impich": Toolset(INTEL, MPICH),
    "impmkl": Toolset(INTEL, MPICH, MKL, MKL_FFT),
    "ipsmpi": Toolset(INTEL, PARASTATION_MPI),
    "intel-para": Toolset(INTEL, PARASTATION_MPI, MKL, MKL_FFT),
    # LLVM and ROCm
    "llvm-compilers": Toolset(LLVM),
    "lfbf": Toolset(LLVM, None, FLEXIBLAS, FFTW),
    "lompi": Toolset(LLVM, OPEN_MPI),
    "lfoss": Toolset(LLVM, OPEN_MPI, FLEXIBLAS, FFTW),
    "lmpich": Toolset(LLVM, MPICH),
    "lmpflf": Toolset(LLVM, MPICH, FLEXIBLAS, FFTW),
    "lpsmpi": Toolset(LLVM, PARASTATION_MPI),
    "lpsflf": Toolset(LLVM, PARASTATION_MPI, FLEXIBLAS, FFTW),
    "rocm-compilers": Toolset(ROCM),
    "rfbf": Toolset(ROCM, None, FLEXIBLAS, FFTW),
    "rompi": Toolset(ROCM, OPEN_MPI),
    "rfoss": Toolset(ROCM, OPEN_MPI, FLEXIBLAS, FFTW),
    # NVIDIA
    "nvidia-compilers": Toolset(NVHPC),
    "NVHPC": Toolset(NVHPC, NVIDIA_HPCX, NVIDIA_BLAS),
    "nvompi": Toolset(NVHPC, OPEN_MPI),
    "nvofbf": Toolset(NVHPC, OPEN_MPI, FLEXIBLAS, FFTW),
    "nvpsmpi": Toolset(NVHPC, PARASTATION_MPI),
}
"""The toolchains that stoker drives itself. Recipes for the others go to `eb`."""

# Each toolchain's direct subtoolchains, the preferred one first. One whose version can't be found is passed over.
_FAMILIES: dict[str, str] = {
    "system GCCcore FCC CrayCCE CrayGNU CrayIntel CrayPGI xlcxlf": "",
    "GCC PGI iccifort intel-compilers llvm-compilers nvidia-compilers rocm-compilers": "GCCcore",
    # GCC
    "GNU ClangGCC gcccuda gfbf golf gmkl gompi gimpi gmpich gmpich2 gmpit gmvapich2 gpsmpi gsmpi gqacml": "GCC",
    "foss": "gompi golf gfbf",
    "gofbf": "gompi gfbf",
    "goolf": "gompi golf",
    "goalf gobff goblf": "gompi",
    "gomkl": "gompi gmkl",
    "gimkl": "gimpi gmkl",
    "giolf": "gimpi golf",
    "gmpflf": "gmpich gfbf",
    "gmpolf": "gmpich golf",
    "gmvolf": "gmvapich2 golf",
    "gmacml": "gmvapich2",
    "gpsolf": "gpsmpi golf",
    "gsolf": "gsmpi golf",
    # GCC with CUDA
    "gompic gimpic": "gcccuda",
    "golfc": "gcccuda golf",
    "gmklc": "gcccuda gmkl",
    "fosscuda goolfc": "gompic golfc",
    "giolfc": "gimpic golfc",
    "gomklc": "gompic gmklc",
    # Intel
    "iimpi iimkl iompi ipsmpi impich": "intel-compilers iccifort",
    "ifbf": "intel-compilers",
    "iccifortcuda iiqmpi iqacml ismkl": "iccifort",
    "intel ictce": "iimpi iimkl",
    "iibff": "iimpi",
    "iomkl": "iompi iimkl",
    "iofbf": "iompi ifbf",
    "impmkl": "impich iimkl",
    "intel-para": "ipsmpi iimkl",
    "iimpic iompic iimklc": "iccifortcuda",
    "intelcuda": "iimpic iimklc",
    "iomklc": "iompic iimklc",
    # LLVM and ROCm
    "lfbf lompi lmpich lpsmpi": "llvm-compilers",
    "lfoss": "lompi lfbf",
    "lmpflf": "lmpich lfbf",
    "lpsflf": "lpsmpi lfbf",
    "rfbf rompi": "rocm-compilers",
    "rfoss": "rompi rfbf",
    "cgmpich cgmvapich2 cgompi": "ClangGCC",
    "cgmpolf": "cgmpich",
    "cgmvolf": "cgmvapich2",
    "cgoolf": "cgompi",
    # NVIDIA and PGI. Up to 25.1, NVHPC was the compiler alone.
    "NVHPC": "nvidia-compilers GCCcore",
    "nvompi nvompic nvpsmpi nvpsmpic": "NVHPC nvidia-compilers",
    "nvofbf": "nvompi",
    "pompi pmkl": "PGI",
    "pomkl": "pompi pmkl",
    # Fujitsu and IBM
    "ffmpi": "FCC",
    "Fujitsu": "ffmpi",
    "xlmpich xlmpich2 xlmvapich2 xlompi": "xlcxlf",
}

SUBTOOLCHAINS: dict[str, tuple[str, ...]] = {
    name: tuple(below.split()) for names, below in _FAMILIES.items() for name in names.split()
}

COMPILERS = frozenset(
    {"GCCcore", "GCC", "PGI", "FCC", "NVHPC", "iccifort", *(name for name in SUBTOOLCHAINS if "-compilers" in name)}
)
"""These carry a compiler's version. The others carry that of a generation, such as 2024a."""


def is_native(name: str) -> bool:
    return name in NATIVE


def compiler_of(name: str) -> Compiler | None:
    """The compiler of any toolchain, also of one that goes to `eb`. None: no record describes it."""
    while name not in NATIVE:
        if name in COMPILERS or name == "ClangGCC" or not SUBTOOLCHAINS.get(name):
            return None
        name = SUBTOOLCHAINS[name][0]
    return NATIVE[name].compiler
