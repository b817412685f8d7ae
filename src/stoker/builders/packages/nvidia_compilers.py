"""The compilers of NVIDIA's HPC SDK, without its MPI and libraries."""

from stoker.builders import NvidiaBase


class NvidiaCompilers(NvidiaBase):
    def offered(self) -> set[str]:
        offered = super().offered()
        if others := sorted(offered - {"compilers", "cuda"}):
            hint = "NVHPC adds the rest of the SDK"
            raise self.error(f"nvidia-compilers has only the compilers and CUDA, and not {others[0]}", hint=hint)
        return offered
