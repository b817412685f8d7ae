"""Open MPI."""

from stoker.builders import (
    WITH_LIBRARIES,
    Actions,
    Asking,
    ConfigureMake,
    Options,
    Probe,
    SanityPaths,
    Write,
    at_least,
    switch_in,
)
from stoker.toolchains.mpi import OPEN_MPI

# By dependency: configure's name for it, and the first version of Open MPI that has the option.
_DEPENDENCIES = {
    "CUDA": ("cuda", "0"),
    "hwloc": ("hwloc", "0"),
    "libevent": ("libevent", "0"),
    "libfabric": ("ofi", "3"),
    "PMIx": ("pmix", "0"),
    "UCX": ("ucx", "0"),
    "UCC": ("ucc", "4.1.4"),
    "PRRTE": ("prrte", "5"),
}
_BUNDLED = ("hwloc", "libevent", "PMIx", "PRRTE")
_BANNERS = {  # what --version prints, where that is not the command
    "gfortran": "GNU Fortran",
    **dict.fromkeys(("clang++", "amdclang", "amdclang++"), "clang"),
    **dict.fromkeys(("icx", "icpx"), "Intel"),
    "amdflang": "flang",
}

_C = """#include <mpi.h>
int main(int argc, char **argv) {
    int one = 1, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return ranks != 2;
}
"""
_FORTRAN = """program ranks_meet
    use mpi
    integer :: one = 1, ranks, status
    call MPI_Init(status)
    call MPI_Allreduce(one, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
    call MPI_Finalize(status)
    if (ranks /= 2) stop 1
end program
"""


class OpenMPI(ConfigureMake):
    """Its configure takes whatever it finds on the host, so every optional library is named or turned off."""

    parameters = {"runtest": "check"}
    verbs: bool | None = None

    def configure(self) -> Actions:
        self.verbs = yield from self._verbs()
        yield from super().configure()

    def configure_options(self) -> Options:
        known = {name: option for name, (option, since) in _DEPENDENCIES.items() if at_least(self.version, since)}
        return {
            "--enable-mpirun-prefix-by-default": True,
            "--enable-shared": True,
            **{f"--with-{option}": self._place_of(name) for name, option in known.items()},
            "--with-verbs": self.verbs,
        }

    def _chosen(self, option: str) -> bool:
        return switch_in(self.option("configopts"), option) is not None

    def _place_of(self, name: str) -> str:
        if not (dependency := self.dependency(name)):
            return "internal" if name in _BUNDLED else "no"
        if dependency.is_host and name != "CUDA":  # a stand-in has no headers; the compiler finds the host's
            return "external" if name in _BUNDLED else "yes"
        return str(dependency.root)

    def _verbs(self) -> Asking[bool | None]:
        """UCX drives InfiniBand itself, and the two get in each other's way. Version 5 has only UCX."""
        if self._chosen("verbs") or at_least(self.version, "5"):
            return None
        look = "echo '#include <infiniband/verbs.h>' | $CC -E - >/dev/null"
        return not self.dependency("UCX") and (yield Probe(look, placeholder=None)) is not None

    @property
    def has_fortran(self) -> bool:
        return switch_in(self.option("configopts"), "mpi-fortran") is not False

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/mpicc", "bin/mpicxx", "bin/mpirun", "bin/ompi_info", "bin/opal_wrapper", "lib/libmpi.so"]
        files += ["lib/libopen-pal.so", "include/mpi.h", "include/mpi-ext.h", "include/mpi_portable_platform.h"]
        if self.has_fortran:
            files += ["bin/mpif90", "bin/mpifort", "lib/libmpi_mpifh.so", "include/mpif.h", "include/mpif-config.h"]
        if not at_least(self.version, "5"):
            files += ["bin/orterun", "lib/libompitrace.so", "lib/libopen-rte.so"]
        elif not (self.dependency("PRRTE") or self._chosen("prrte")):
            files += ["bin/prterun", "lib/libprrte.so", "include/prte.h"]
        return files, []

    def sanity_commands(self) -> list[str]:
        compiler = self.toolchain.compiler
        wrapped = {"mpicc": compiler.c, "mpicxx": compiler.cxx}
        if self.has_fortran:
            wrapped |= dict.fromkeys(("mpifort", "mpif90"), compiler.fortran)
        return [f"{wrapper} --version | grep -F '{_BANNERS.get(name, name)}'" for wrapper, name in wrapped.items()]

    def sanity(self) -> Actions:
        """Two ranks must find each other. The sources' examples would do, but an install from a cache has none."""
        programs = [("mpicc", "ranks.c", _C), ("mpifort", "ranks.f90", _FORTRAN)]
        for compiler, name, text in programs if self.has_fortran else programs[:1]:
            source = self.context.scratch_dir / "sanity" / name
            yield Write(source, text, quiet=True)
            command = f"{compiler} {name} -o ranks && {WITH_LIBRARIES} mpirun -n 2 ./ranks"
            yield self.run(command, cwd=source.parent, env=OPEN_MPI.test_environment)
