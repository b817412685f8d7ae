"""The MPI libraries, each a record of its commands and settings. A new one goes here, and into `table.py`."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from stoker.toolchains.compilers import ToolchainOptions, by_variable


class Mpi(Struct, frozen=True, kw_only=True):
    family: str  # OpenMPI, IntelMPI, MPICH, MVAPICH2 and so on
    package: str
    library: str = "mpi"
    root_variable: str = ""  # its module's name for the folder that holds `lib` and `include`, if that is not its root
    c: str  # its wrappers of the compilers
    cxx: str
    fortran: str
    fortran_77: str | None = None  # if that has its own
    wrapped_variables: tuple[str, ...]  # they tell a wrapper which compiler to call; {} is CC, CXX and so on
    threaded_flag: str = ""  # for the wrappers, with `usempi` and `openmp`
    launcher: str  # {} is the number of ranks
    no_network: Mapping[str, str] = {}  # variables that keep the ranks to shared memory
    on_build_machine: Mapping[str, str] = {}  # and those that start them with few cores, as root and without ssh

    def commands(self, options: ToolchainOptions) -> dict[str, str]:
        """By the variable of the compiler that each wraps."""
        return by_variable(self.c, self.cxx, self.fortran, options) | {"F77": self.fortran_77 or self.fortran}

    def launch(self, ranks: int | str) -> str:
        """What stands before a program to start it."""
        return self.launcher.format(ranks)

    @property
    def test_environment(self) -> dict[str, str]:
        """All that a test's ranks need on a build machine."""
        return {**self.no_network, **self.on_build_machine}


OPEN_MPI = Mpi(
    family="OpenMPI",
    package="OpenMPI",
    c="mpicc",
    cxx="mpicxx",
    fortran="mpifort",
    wrapped_variables=("OMPI_{}",),
    launcher="mpirun -n {}",
    no_network={
        "OMPI_MCA_oob_tcp_if_include": "lo",  # or Open MPI 4 finds no interface
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "^ofi,openib,uct,usnic",  # libfabric can hang or abort on a card that it can't open
    },
    on_build_machine={
        "OMPI_MCA_rmaps_base_oversubscribe": "true",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_hwloc_base_binding_policy": "none",  # or builds that run side by side share the first cores
        "PRTE_MCA_hwloc_default_binding_policy": "none",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_plm_rsh_agent": "false",
    },
)

MPICH = Mpi(
    family="MPICH",
    package="MPICH",
    library="mpich",
    c="mpicc",
    cxx="mpicxx",
    fortran="mpifort",
    fortran_77="mpif77",
    wrapped_variables=("MPICH_{}",),
    launcher="mpirun -n {}",
    on_build_machine={"HYDRA_LAUNCHER": "fork"},  # or, in a batch job, it asks the scheduler for ranks
)

INTEL_MPI = Mpi(
    family="IntelMPI",
    package="impi",
    root_variable="I_MPI_ROOT",
    c="mpiicc",
    cxx="mpiicpc",
    fortran="mpiifort",
    wrapped_variables=("I_MPI_{}", "MPICH_{}"),
    threaded_flag="-mt_mpi",
    launcher="mpirun -n {}",
    no_network={"I_MPI_FABRICS": "shm"},
    on_build_machine={"I_MPI_HYDRA_BOOTSTRAP": "fork", "I_MPI_PIN": "off"},
)

INTEL_MPI_FOR_GCC = replace(INTEL_MPI, c="mpicc", cxx="mpicxx", fortran="mpif90", fortran_77="mpif77")
MVAPICH2 = replace(MPICH, family="MVAPICH2", package="MVAPICH2", fortran="mpif90")
PARASTATION_MPI = replace(MPICH, package="psmpi", fortran="mpif90", on_build_machine={})
MPI_TRAMPOLINE = replace(
    MPICH,
    family="MPItrampoline",
    package="MPItrampoline",
    library="mpi",
    fortran_77=None,
    wrapped_variables=("MPITRAMPOLINE_{}",),
    launcher="mpiexec -n {}",
    on_build_machine={},
)
NVIDIA_HPCX = replace(OPEN_MPI, package="NVHPC")

MPIS = (OPEN_MPI, INTEL_MPI, MPICH, MVAPICH2, PARASTATION_MPI, MPI_TRAMPOLINE)
"""Those that are known by their package, among a recipe's dependencies."""

NO_NETWORK = {name: value for mpi in MPIS for name, value in mpi.no_network.items()}
"""For every command without a network, since any package may depend on an MPI library."""
