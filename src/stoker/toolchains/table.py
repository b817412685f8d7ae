"""The toolchains that recipes can name: what each stands on, and which of them stoker drives itself."""

from msgspec import Struct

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


class ToolchainKind(Struct, frozen=True):
    """What a toolchain that stoker drives offers besides GCC."""

    mpi: str | None = None
    math: bool = False  # BLAS, LAPACK and FFTW; with MPI, ScaLAPACK too


NATIVE: dict[str, ToolchainKind] = {
    "system": ToolchainKind(),
    "GCCcore": ToolchainKind(),
    "GCC": ToolchainKind(),
    "gompi": ToolchainKind(mpi="OpenMPI"),
    "gfbf": ToolchainKind(math=True),
    "foss": ToolchainKind(mpi="OpenMPI", math=True),
}


def is_native(name: str) -> bool:
    return name in NATIVE
