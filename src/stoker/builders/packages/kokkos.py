"""Kokkos."""

from stoker.builders import CMakeMake, Options, Parameter, Part, Recipe, SanityPaths, cuda_capabilities
from stoker.builders.cuda import kokkos_gpu


class Kokkos(CMakeMake):
    """A build has one back end for the host, and at most one for one kind of GPU."""

    oldest = "4"
    caution_without_gpus = "Kokkos needs a CUDA compute capability; give --cuda-compute-capabilities"

    enable_multiple_cmake_languages = Parameter[bool](False)
    enable_sycl = Parameter[bool](False)
    kokkos_arch = Parameter[str]("")

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        names = [recipe.toolchain.name, *(needed.name for needed in recipe.dependencies)]
        for_amd = any(name in ("HIP", "rompi", "rfbf", "rfoss") or name.lower().startswith("rocm") for name in names)
        return "no support for the HIP back end of Kokkos" if for_amd else super().unsupported(recipe, part)

    def definitions(self) -> Options:
        if self.enable_sycl and self.toolchain.compiler.family != "Intel":
            raise self.error("the SYCL back end needs Intel's compilers", "enable_sycl")
        is_for_this_cpu = not self.toolchain.compiler.optarch(self.settings.optarch)  # if not, the flags say which
        cpu, hwloc = self.kokkos_arch or (is_for_this_cpu and "NATIVE"), self.dependency("hwloc")
        return {
            **({f"Kokkos_ARCH_{cpu}": True} if cpu else {}),
            "Kokkos_ENABLE_OPENMP" if self.toolchain_option("openmp") else "Kokkos_ENABLE_THREADS": True,
            **self._cuda(),
            **({"Kokkos_ENABLE_SYCL": True, "Kokkos_ENABLE_ONEDPL": False} if self.enable_sycl else {}),
            "Kokkos_ENABLE_HWLOC": hwloc and True,
            "Kokkos_HWLOC_DIR": hwloc,
            "Kokkos_ENABLE_TUNING": True,
            "Kokkos_ENABLE_MULTIPLE_CMAKE_LANGUAGES": self.enable_multiple_cmake_languages or None,
        }

    def _cuda(self) -> Options:
        if not (cuda := self.dependency("CUDA")):
            return {}
        values: dict[str, object] = {"Kokkos_ENABLE_CUDA": True, "Kokkos_CUDA_DIR": cuda}
        if capabilities := cuda_capabilities(self.context):
            values[f"Kokkos_ARCH_{kokkos_gpu(capabilities)}"] = True
        return values

    def module_variables(self) -> dict[str, str]:
        return {"NVCC_WRAPPER_DEFAULT_COMPILER": self.toolchain.compiler.cxx} if self.dependency("CUDA") else {}

    def sanity_paths(self) -> SanityPaths:
        library = ("lib/libkokkoscore.a", "lib/libkokkoscore.so")
        return ["bin/hpcbind", "bin/kokkos_launch_compiler", library], ["lib/cmake/Kokkos"]

    def sanity_commands(self) -> list[str]:
        return ["hpcbind --help"]
