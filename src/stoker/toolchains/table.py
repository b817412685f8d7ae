"""The toolchains that recipes can name: what each stands on, and which of them stoker drives itself."""

from stoker.toolchains.compilers import GCC, Compiler
from stoker.toolchains.libraries import FFTW, FLEXIBLAS
from stoker.toolchains.mpi import OPEN_MPI
from stoker.toolchains.toolset import Toolset

NATIVE: dict[str, Toolset] = {
    "system": Toolset(GCC),
    "GCCcore": Toolset(GCC),
    "GCC": Toolset(GCC),
    "gompi": Toolset(GCC, OPEN_MPI),
    "gfbf": Toolset(GCC, None, FLEXIBLAS, FFTW),
    "foss": Toolset(GCC, OPEN_MPI, FLEXIBLAS, FFTW),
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
