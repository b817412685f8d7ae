"""What a toolchain is made of."""

from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from stoker.toolchains.compilers import Compiler
from stoker.toolchains.libraries import Blas, Fft
from stoker.toolchains.mpi import Mpi


class Toolset(Struct, frozen=True):
    compiler: Compiler
    mpi: Mpi | None = None
    blas: Blas | None = None
    fft: Fft | None = None

    def among(self, packages: Container[str]) -> "Toolset":
        """As the generation that has these packages makes it up."""
        blas = self.blas
        while blas and blas.package not in packages:
            blas = blas.predecessor
        return replace(self, blas=blas) if blas else self

    @property
    def library_packages(self) -> list[str]:
        """The packages besides the compiler's, each before those that it stands on."""
        parallel = [self.blas.scalapack_package] if self.mpi and self.blas else []
        parallel += [self.fft.mpi_package] if self.mpi and self.fft else []
        return parallel + [part.package for part in (self.fft, self.blas, self.mpi) if part]
