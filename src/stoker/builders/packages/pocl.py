"""pocl, an OpenCL on LLVM."""

from stoker.builders import Actions, CMakeNinja, Options, Probe, SanityPaths


class Pocl(CMakeNinja):
    knows_cpu = True

    def definitions(self) -> Options:
        clang = self.dependency("Clang")
        return {
            "ENABLE_ICD": 0,  # so it is the libOpenCL.so itself
            "INSTALL_OPENCL_HEADERS": 1,
            "ENABLE_CUDA": self.dependency("CUDA") and 1,
            "WITH_LLVM_CONFIG": clang and clang.root / "bin/llvm-config",
            "STATIC_LLVM": clang and True,
            "LLC_HOST_CPU": None if self.knows_cpu else "native",
        }

    def configure(self) -> Actions:
        """LLVM can't name a CPU that is newer than itself."""
        found = yield Probe("llc --version | sed -n 's/.*Host CPU: *//p'", "known")
        self.knows_cpu = found not in ("(unknown)", "generic")
        yield from super().configure()

    def sanity_paths(self) -> SanityPaths:
        return ["bin/poclcc", "lib/libOpenCL.so"], ["include/CL", "lib/pkgconfig"]

    def sanity_commands(self) -> list[str]:
        return ["poclcc -h"]
