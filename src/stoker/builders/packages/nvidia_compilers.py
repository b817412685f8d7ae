"""The compilers of NVIDIA's HPC SDK, without its MPI and libraries."""

from stoker.builders import NvidiaBase


class NvidiaCompilers(NvidiaBase):
    ignores = [
        f"module_{name}" for name in ("add_math_libs", "add_nccl", "add_nvshmem", "add_profilers", "nvhpc_own_mpi")
    ]

    def offered(self) -> set[str]:
        return super().offered() & {"compilers", "cuda"}
