"""What a toolchain is made of."""

from collections.abc import Container, Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from stoker.toolchains.compilers import LLVM, LLVM_21, Compiler, ToolchainOptions
from stoker.toolchains.intel import INTEL, MKL, intel_compiler, mkl_fft_for, mkl_for
from stoker.toolchains.libraries import Blas, Fft
from stoker.toolchains.mpi import Mpi
from stoker.versions import version_key

Record = TypeVar("Record", Blas, Fft)


class Toolset(Struct, frozen=True):
    compiler: Compiler
    mpi: Mpi | None = None
    blas: Blas | None = None
    fft: Fft | None = None

    def among(self, packages: Container[str]) -> "Toolset":
        """As the generation that has these packages makes it up."""
        if self.mpi and self.mpi.package == "NVHPC" and "nvidia-compilers" not in packages:
            return Toolset(self.compiler)  # NVHPC was the compiler alone, before that package
        blas = self.blas
        while blas and blas.package not in packages:
            blas = blas.predecessor
        return replace(self, blas=blas) if blas else self

    def settled(self, versions: Mapping[str, str], options: ToolchainOptions) -> "Toolset":
        """With the commands and libraries that these versions, by package, and these options call for."""
        toolset = self.among(versions)
        compiler, blas, fft = toolset.compiler, toolset.blas, toolset.fft
        if compiler.family == INTEL.family:
            version = versions.get("intel-compilers") or versions.get("iccifort")
            compiler = intel_compiler(version, options) if version else compiler
        if compiler is LLVM and version_key(versions.get("llvm-compilers") or "0") >= version_key("21"):
            compiler = LLVM_21
        if blas and blas.package == MKL.package:
            blas = mkl_for(compiler, toolset.mpi)
            fft = mkl_fft_for(compiler, blas, options)
        if options.get("i8"):
            blas, fft = blas and _widened(blas), fft and _widened(fft)
        return Toolset(compiler, toolset.mpi, blas, fft)

    @property
    def library_packages(self) -> list[str]:
        """The packages besides the compiler's, each before those that it stands on."""
        parallel = [self.blas.scalapack_package] if self.mpi and self.blas else []
        parallel += [self.fft.mpi_package] if self.mpi and self.fft else []
        serial = [self.fft.package] if self.fft else []
        serial += [self.blas.lapack_package, self.blas.package] if self.blas else []
        serial += [self.mpi.package] if self.mpi else []
        return list(dict.fromkeys(name for name in (*parallel, *serial) if name))


def _widened(record: Record) -> Record:
    """Libraries that say lp64 in their name have a twin for integers of 64 bits."""
    lists = {field: names for field, names in asdict(record).items() if field.endswith("libraries")}
    wide: dict[str, Any] = {field: tuple(n.replace("_lp64", "_ilp64") for n in names) for field, names in lists.items()}
    return replace(record, **wide)
