"""NVIDIA's library for communication between GPUs."""

from pathlib import Path

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    Options,
    SanityPaths,
    cuda_capabilities,
    gencode_flags,
)


class NCCL(ConfigureMake):
    """It has a makefile alone, which builds for every GPU unless it is told which."""

    ignores = OF_CONFIGURE

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        return {"NVCC_GENCODE": gencode_flags(cuda_capabilities(self.context)) or None, "PREFIX": self.install_dir}

    def install_options(self) -> Options:
        return self.build_options()

    def install(self) -> Actions:
        yield from super().install()
        yield Copy(self.start_dir / "LICENSE.txt", self.install_dir / "LICENSE.txt")

    def module_variables(self) -> dict[str, Path]:
        return {"NCCL_HOME": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return ["include/nccl.h", "lib/libnccl.so", "lib/libnccl_static.a", "lib/pkgconfig/nccl.pc"], []
