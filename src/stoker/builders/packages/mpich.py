"""MPICH."""

from stoker.builders import Actions, ConfigureMake, Options, Parameter, SanityPaths, SetEnv, words
from stoker.toolchains.mpi import MPICH as MPICH_COMMANDS

_FLAGS = ("CFLAGS", "CPPFLAGS", "CXXFLAGS", "FCFLAGS", "FFLAGS", "LDFLAGS", "LIBS")


class MPICH(ConfigureMake):
    debug = Parameter[bool](False)
    device = Parameter[str]("ch4")
    mpi_abi = Parameter[bool](False)

    oldest = "4.0"

    def configure(self) -> Actions:
        """What stands in CFLAGS would end up in mpicc, and so in every user's build. configure refuses F90."""
        given = [name for name in _FLAGS if self.env.get(name)]
        own = {f"MPICHLIB_{name}": words(self.env.get(f"MPICHLIB_{name}"), self.env[name]) for name in given}
        yield SetEnv({**own, **dict.fromkeys((*_FLAGS, "F90", "F90FLAGS"))})
        yield from super().configure()

    def configure_options(self) -> Options:
        ucx = self.dependency("UCX")
        if ucx and not self.device.startswith("ch4"):
            raise self.error(f"the device {self.device} can't use UCX", "device", "choose ch4, or drop the dependency")
        return {
            "--enable-debuginfo": self.debug or None,
            "--enable-error-checking": "all" if self.debug else "no",
            "--enable-timing": "runtime" if self.debug else "none",
            "--with-ucx": ucx,
            "--with-hwloc": self.dependency("hwloc") or False,  # or it takes the host's
            "--enable-mpi-abi": self.mpi_abi or None,
            "--with-cuda": self.dependency("CUDA"),
            "--enable-shared": True,
            "--enable-static": True,
            "--enable-fortran": "all",
            "--enable-cxx": True,
            "--with-device": "ch4:ucx" if ucx and self.device == "ch4" else self.device,
        }

    def test(self) -> Actions:
        if self.option("runtest"):
            yield SetEnv({**MPICH_COMMANDS.test_environment})
        yield from super().test()

    def sanity_paths(self) -> SanityPaths:
        programs = ("mpicc", "mpicxx", "mpiexec", "mpiexec.hydra", "mpif77", "mpif90", "mpirun")
        libraries = ["mpi", "mpicxx", "mpifort", *["mpi_abi"] * self.mpi_abi]
        return [
            *(f"bin/{name}" for name in programs),
            *(f"include/{name}" for name in ("mpi.h", "mpicxx.h", "mpif.h")),
            *(f"lib/lib{name}.{suffix}" for name in libraries for suffix in ("a", "so")),
        ], ["bin", "include", "lib"]
