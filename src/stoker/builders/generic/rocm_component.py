"""A library of AMD's ROCm, for AMD's GPUs or for NVIDIA's."""

from typing import Literal

from stoker.actions import Actions, Probe, SetEnv, Write
from stoker.builders.generic.cmake_make import CMakeMake
from stoker.builders.helpers import as_list
from stoker.builders.options import Options
from stoker.builders.parameters import Parameter
from stoker.builders.run_path import run_path
from stoker.toolchains.wrappers import compiler_wrapper

_COMPILERS = {
    "default": {},
    "rocm-llvm": {"C": "amdclang", "CXX": "amdclang++", "HIP": "amdclang++", "Fortran": "amdflang"},
    "llvm": {"C": "clang", "CXX": "clang++", "HIP": "clang++", "Fortran": "flang"},
    "hipcc": {"C": "hipcc", "CXX": "hipcc", "HIP": "hipcc"},
}


class ROCmComponent(CMakeMake):
    compiler_toolchain = Parameter[Literal["default", "rocm-llvm", "llvm", "hipcc"]]("default")
    hip_platform = Parameter[Literal["amd", "nvidia"]]("amd")
    ignore_system_rocm = Parameter[bool](True)

    def configure(self) -> Actions:
        needed = "ROCm-LLVM" if self.hip_platform == "amd" else "CUDA"
        if not self.dependency(needed):
            raise self.error(
                f"hip_platform {self.hip_platform!r} needs {needed}", "hip_platform", "add it as a dependency"
            )
        self.chosen: dict[str, object] = {}
        if self.compiler_toolchain != "default":
            yield from self._choose_compilers()
        yield from super().configure()

    def _choose_compilers(self) -> Actions:
        """They link with their own lld, so the RPATH comes from a wrapper."""
        path = run_path(self.context, self.env.get("LIBRARY_PATH", "").split(":"))
        for language, name in _COMPILERS[self.compiler_toolchain].items():
            if not (program := (yield Probe(f"type -P {name}", name))):
                raise self.error(f"{name} is not on PATH", "compiler_toolchain", "add the dependency that has it")
            if self.settings.rpath and self.toolchain_option("rpath") is not False:
                real, program = program, self.context.scratch_dir / "rocm-wrappers" / name
                yield Write(program, compiler_wrapper(real, path), executable=True, quiet=True)
            self.chosen[f"CMAKE_{language}_COMPILER"] = program
        quiet = "-Wno-unused-command-line-argument"
        yield SetEnv({name: f"{self.env.get(name, '')} {quiet}" for name in ("CFLAGS", "CXXFLAGS")})

    def definitions(self) -> Options:
        gpus = list(self.settings.amdgcn_capabilities) or as_list(self.option("amdgcn_capabilities"))
        return {
            **self.chosen,
            "HIP_PLATFORM": self.hip_platform,
            **dict.fromkeys(("AMDGPU_TARGETS", "GPU_TARGETS"), gpus if gpus and self.hip_platform == "amd" else None),
            "CMAKE_IGNORE_PREFIX_PATH": "/opt/rocm" if self.ignore_system_rocm else None,
        }
