"""NVIDIA's HPC SDK. With nvidia-compilers as a dependency, it adds MPI and the libraries to those."""

import os

from stoker.builders import Actions, Link, NvidiaBase, Remove


class NVHPC(NvidiaBase):
    def offered(self) -> set[str]:
        if not self.dependency("nvidia-compilers"):
            return super().offered()
        return (super().offered() & {"profilers"}) | {"mpi", "math_libs", "nccl", "nvshmem"}

    def install(self) -> Actions:
        compilers = self.dependency("nvidia-compilers")
        if compilers and compilers.version != self.version:
            raise self.error(
                f"NVHPC {self.version} can't stand on nvidia-compilers {compilers.version}", "dependencies"
            )
        yield from super().install()
        if compilers:
            home = self.install_dir / self.home
            yield Remove(home / "compilers")
            yield Link(home / "compilers", os.path.relpath(compilers.root / self.home / "compilers", home))
