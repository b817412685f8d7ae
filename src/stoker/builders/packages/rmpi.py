"""R's package Rmpi."""

from stoker.builders import Options, RPackage

_TYPES = {"OpenMPI": "OPENMPI", "MPICH": "MPICH2", "IntelMPI": "INTELMPI"}


class Rmpi(RPackage):
    def configure_options(self) -> Options:
        mpi = self.mpi
        if mpi is None or (library := self.dependency(mpi.package)) is None:
            raise self.error("Rmpi needs an MPI library", hint="use a toolchain with MPI")
        return {
            "--with-Rmpi-include": self.env.get("MPI_INC_DIR") or library.root / "include",
            "--with-Rmpi-libpath": self.env.get("MPI_LIB_DIR") or library.root / "lib",
            "--with-mpi": library,
            "--with-Rmpi-type": _TYPES[mpi.family],
        }
