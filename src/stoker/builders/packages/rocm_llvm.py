"""AMD's fork of LLVM, with the device libraries and amdclang."""

from stoker.builders import Actions, Options
from stoker.builders.packages.llvm import LLVM


class ROCmLLVM(LLVM):
    def configure(self) -> Actions:
        if not self.amd_gpus():
            hint = "set amdgcn_capabilities in the recipe, or give --amdgcn-capabilities"
            raise self.error("ROCm-LLVM needs GPUs to build for", hint=hint)
        yield from super().configure()

    def definitions(self) -> Options:
        return {
            **super().definitions(),
            "LLVM_EXTERNAL_PROJECTS": "device-libs",
            "LLVM_EXTERNAL_DEVICE_LIBS_SOURCE_DIR": self.start_dir / "amd/device-libs",
            "LLVM_ENABLE_PER_TARGET_RUNTIME_DIR": True,
            "CLANG_DEFAULT_RTLIB": "compiler-rt",
            "CLANG_DEFAULT_UNWINDLIB": "libgcc",
            "CLANG_ENABLE_AMDCLANG": True,
            "DEFAULT_ROCM_PATH": self.install_dir,
            "LIBOMP_COPY_EXPORTS": False,
            "LIBOMPTARGET_AMDGCN_GFXLIST": self.amd_gpus() if self.stage > 1 or not self.bootstrap else None,
        }

    def for_runtimes(self) -> Options:
        built = self.stage_dir(min(2, self.last_stage())) / "tools/device-libs/lib64/cmake/AMDDeviceLibs"
        return {**super().for_runtimes(), "AMDDeviceLibs_DIR": built}

    def of_last_stage(self) -> Options:
        """The plugin links to the ROCR-Runtime of the same install."""
        return {**super().of_last_stage(), "LIBOMP_OMPD_SUPPORT": True, "LIBOMPTARGET_FORCE_DLOPEN_LIBHSA": False}
