"""Clang before version 18. Later ones are built as LLVM is."""

from typing import Any

from stoker.builders import (
    Actions,
    Copy,
    Move,
    Options,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    Settings,
    at_least,
    matches,
)
from stoker.builders.llvm.stages import Staged

# Up to version 13 each project is an archive, and only these three are built.
_PLACES = {"clang": "tools/clang", "compiler-rt": "projects/compiler-rt", "openmp": "projects/openmp"}
_PROJECT_OF = {
    "usepolly": "polly",
    "build_lld": "lld",
    "build_lldb": "lldb",
    "build_extra_clang_tools": "clang-tools-extra",
}
_PROGRAMS = ("clang", "clang++", "llvm-ar", "llvm-as", "llvm-config", "llvm-link", "llvm-nm", "llvm-symbolizer", "opt")
_FILE_OF = {
    "clang-tools-extra": "bin/clang-tidy",
    "polly": "lib/LLVMPolly.so",
    "lld": "bin/lld",
    "lldb": "bin/lldb",
    "flang": "bin/flang-new",
    "libunwind": "{runtime}/libunwind.so",
    "libcxx": "{runtime}/libc++.so",
    "libcxxabi": "{runtime}/libc++abi.so",
}


class Clang(Staged):
    parameters = {**dict.fromkeys(_PROJECT_OF, False)}
    ignores = [*Staged.ignores, "test_cmd"]
    oldest = "13"

    assertions = Parameter[bool](True)
    default_cuda_capability = Parameter[str]("")
    default_openmp_runtime = Parameter[str]("")
    enable_rtti = Parameter[bool](False)
    libcxx = Parameter[bool](False)
    llvm_projects = Parameter[list[str]]([])
    llvm_runtimes = Parameter[list[str]]([])
    static_analyzer = Parameter[bool](True)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        if at_least(part.version, "18"):
            return "Clang 18 and later need easyblock = 'EB_LLVM'"
        return super().unsupported(recipe, part)

    @classmethod
    def cautions(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        idle = [name for name in (*_PROJECT_OF, "libcxx") if part.parameters.get(name)]
        said = f"before Clang 14, these have no effect, in EasyBuild as here: {', '.join(idle)}"
        return (*super().cautions(recipe, part, settings), *[said] * (bool(idle) and not at_least(part.version, "14")))

    def llvm_folder(self) -> str:
        return "llvm" if self.major >= 14 else ""

    def projects(self) -> list[str]:
        switched = [project for name, project in _PROJECT_OF.items() if self.option(name)]
        return list(dict.fromkeys([*self.llvm_projects, "llvm", "clang", *switched])) if self.major >= 14 else []

    def runtimes(self) -> list[str]:
        wanted = [*self.llvm_runtimes, "compiler-rt", "openmp", *["libcxx", "libcxxabi"] * self.libcxx]
        return list(dict.fromkeys(wanted)) if self.major >= 14 else []

    def targets(self) -> list[str]:
        return self.backends(nvidia=bool(self.dependency("CUDA")), amd=bool(self.dependency("ROCR-Runtime")))

    def unpack(self) -> Actions:
        yield from super().unpack()
        for name, place in _PLACES.items() if self.major < 14 else ():
            found = yield from matches(f"{name}-[0-9]*", self.build_dir, "dir", guess=True)
            if not found:
                raise self.error(f"no source of Clang holds {name}", "sources")
            yield Move(found[0], self.start_dir / place)

    def configure(self) -> Actions:
        if self.settings.sysroot:
            raise self.error("Clang before 18 can't be built for a --sysroot", hint="use a recipe of LLVM")
        if "AMDGPU" in self.targets() and not self.dependency("ROCR-Runtime"):
            raise self.error("the target AMDGPU needs ROCR-Runtime among the dependencies", "build_targets")
        yield from self.drop_sanitizer_tests(self.start_dir / ("" if self.major >= 14 else "projects") / "compiler-rt")
        yield from super().configure()

    def definitions(self) -> Options:
        hwloc, z3, polly = self.dependency("hwloc"), self.dependency("Z3"), "polly" in self.projects()
        linker = self.stage_dir(self.stage - 1) / "bin/llvm-link" if self.stage > 1 else None
        return {
            "LLVM_ENABLE_PROJECTS": self.projects() or None,
            "LLVM_ENABLE_RUNTIMES": self.runtimes() or None,
            "LLVM_TARGETS_TO_BUILD": self.targets(),
            "LLVM_ENABLE_ASSERTIONS": self.assertions,
            **dict.fromkeys(("LLVM_REQUIRES_RTTI", "LLVM_ENABLE_RTTI", "LLVM_ENABLE_EH"), self.enable_rtti or None),
            "GCC_INSTALL_PREFIX": self.gcc_root(),
            "CLANG_DEFAULT_OPENMP_RUNTIME": self.default_openmp_runtime or None,
            "LLVM_POLLY_LINK_INTO_TOOLS": polly or None,
            "POLLY_ENABLE_GPGPU_CODEGEN": (polly and "NVPTX" in self.targets()) or None,
            "LLVM_ENABLE_Z3_SOLVER": z3 and True,
            "LLVM_Z3_INSTALL_DIR": z3,
            "LIBOMP_USE_HWLOC": hwloc and True,
            "LIBOMP_HWLOC_INSTALL_DIR": hwloc,
            "LIBOMPTARGET_NVPTX_BC_LINKER": linker,
            "LIBOMPTARGET_AMDGCN_GFXLIST": self.amd_gpus() if self.amd_gpus() and "AMDGPU" in self.targets() else None,
            **self._for_cuda(),
            **self.compilers(),
        }

    def _for_cuda(self) -> Options:
        default, gpus = self.default_cuda_capability.replace(".", ""), self.nvidia_gpus()
        if "NVPTX" not in self.targets():
            return {}
        if not gpus:
            raise self.error("the target NVPTX needs GPUs to build for", hint="give --cuda-compute-capabilities")
        oldest = min(gpus, key=lambda gpu: (len(gpu.rstrip("af")), gpu))
        return {
            "CLANG_OPENMP_NVPTX_DEFAULT_ARCH": f"sm_{default or oldest}",
            "LIBOMPTARGET_NVPTX_COMPUTE_CAPABILITIES": ",".join(gpus),
        }

    def test(self) -> Actions:
        if not self.skip_all_tests:
            yield self.make_in_parallel(self.before_step("test"), self.build_cmd, "check-all", self.option("testopts"))

    def install(self) -> Actions:
        yield from super().install()
        if self.python_bindings:
            clang = self.start_dir / ("clang" if self.major >= 14 else _PLACES["clang"])
            yield Copy(clang / "bindings/python", self.install_dir / "lib/python")

    def search_paths(self) -> dict[str, Any]:
        paths: dict[str, Any] = {**super().search_paths(), "LIBRARY_PATH": None}  # its libgomp.so would hide GCC's
        paths |= {"PYTHONPATH": "lib/python"} if self.python_bindings else {}
        return paths | ({"LD_LIBRARY_PATH": f"lib/{self.triple}"} if self.major >= 14 else {})

    def sanity_paths(self) -> SanityPaths:
        parts, targets = [*self.projects(), *self.runtimes()], self.targets()
        resources = f"lib/clang/{self.major if self.major >= 16 else self.version}"
        files = [f"bin/{name}" for name in (*_PROGRAMS, *["scan-build", "scan-view"] * self.static_analyzer)]
        files += ["include/llvm-c/Core.h", "include/clang-c/Index.h", "lib/libclang.so"]
        files += [f"{resources}/include/stddef.h", f"{resources}/include/omp.h", "lib/libomp.so", "lib/libomptarget.so"]
        files += [f"lib/libomptarget.rtl.{self.arch.removesuffix('le')}.so"]
        files += [file.format(runtime=f"lib/{self.triple}") for part, file in _FILE_OF.items() if part in parts]
        if "NVPTX" in targets:
            files += ["lib/libomptarget.rtl.cuda.so"]
            files += [f"lib/libomptarget-nvptx-sm_{number}.bc" for number in self.nvidia_gpus()]
        files += ["lib/python/clang/cindex.py"] * self.python_bindings
        return files, ["include/clang", "include/llvm", f"{resources}/lib", *["include/polly"] * ("polly" in parts)]

    def sanity_commands(self) -> list[str]:
        flang = ["flang-new --help"] * ("flang" in self.projects())
        return ["clang --help", "clang++ --help", "llvm-config --cxxflags", *flang]
