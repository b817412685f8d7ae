"""From the parameters of LLVM's builder to the projects, the runtimes and the CMake variables of each stage."""

from pathlib import Path
from typing import Any

from stoker.builders import CMAKE, Options, Parameter
from stoker.builders.llvm import facts
from stoker.builders.llvm.stages import Staged

_BASIC_RUNTIMES = ["compiler-rt", "libunwind", "libcxx", "libcxxabi"]


def _chosen(wanted: dict[str, Any]) -> list[str]:
    return [name for name, is_wanted in wanted.items() if is_wanted]


class Choices(Staged):
    assertions = Parameter[bool](False)
    build_bolt = Parameter[bool](False)
    build_clang_extras = Parameter[bool](False)
    build_lld = Parameter[bool](False)
    build_lldb = Parameter[bool](False)
    build_openmp = Parameter[bool](True)
    build_openmp_library_aliases = Parameter[bool](False)
    build_openmp_offload = Parameter[bool](True)
    build_openmp_tools = Parameter[bool](True)
    build_runtimes = Parameter[bool](False)
    debug_tests = Parameter[bool](True)
    disable_werror = Parameter[bool](False)
    enable_rtti = Parameter[bool](True)
    full_llvm = Parameter[bool](False)
    install_libcxx_modules = Parameter[bool | None](None)
    minimal = Parameter[bool](False)
    test_suite_include_benchmarks = Parameter[bool](False)
    test_suite_timeout_single = Parameter[int](0)
    test_suite_timeout_total = Parameter[int](0)
    use_pic = Parameter[bool](True)
    use_polly = Parameter[bool | None](None)
    usepolly = Parameter[bool](False)

    gcc_dir: Path | None = None  # with crtbegin.o; from version 19 on, Clang is told of it at each call

    def option(self, name: str) -> Any:
        """BUILD_SHARED_LIBS would make hundreds of libraries. Here the parameter means one, libLLVM.so."""
        return None if name == "build_shared_libs" else super().option(name)

    @property
    def is_shared(self) -> bool:
        return bool(super().option("build_shared_libs"))

    def last_stage(self) -> int:
        return 1 if self.minimal else super().last_stage()

    def links_with_lld(self) -> bool:
        return "lld" in self.projects()

    def projects(self) -> list[str]:
        extras = {
            "polly": self.usepolly if self.use_polly is None else self.use_polly,
            "clang-tools-extra": self.build_clang_extras,
            "lld": self.build_lld,
            "lldb": self.build_lldb,
            "bolt": self.build_bolt,
        }
        return ["llvm"] if self.minimal else ["llvm", "mlir", "clang", "flang", *_chosen(extras)]

    def runtimes(self) -> list[str]:
        wanted = dict.fromkeys(_BASIC_RUNTIMES, self.build_runtimes)
        wanted |= {"openmp": self.build_openmp, "offload": self.offloads() and self.major >= 19}
        return [] if self.minimal else _chosen(wanted)

    def offloads(self) -> bool:
        return self.build_openmp and self.build_openmp_offload and not self.minimal

    def targets(self) -> list[str]:
        nvidia, amd = self.dependency("CUDA") or self.nvidia_gpus(), self.dependency("ROCR-Runtime") or self.amd_gpus()
        return self.backends(nvidia=bool(nvidia), amd=bool(amd))

    def gpu_plugins(self) -> list[str]:
        targets = set(self.targets())
        return _chosen({"cuda": targets & {"NVPTX", "all"}, "amdgpu": targets & {"AMDGPU", "all"}})

    def definitions(self) -> Options:
        linker = "lld" if self.links_with_lld() else None
        gpus = [*(f"sm_{number}" for number in self.nvidia_gpus()), *self.amd_gpus()]
        values = {
            "LLVM_ENABLE_PROJECTS": ["llvm", "clang", *filter(None, [linker])],
            "LLVM_ENABLE_RUNTIMES": _BASIC_RUNTIMES,
            "LLVM_TARGETS_TO_BUILD": self.targets(),
            "LLVM_ENABLE_ASSERTIONS": self.assertions,
            "LLVM_INSTALL_UTILS": True,
            "LLVM_INCLUDE_GO_TESTS": False if self.major < 16 else None,
            **dict.fromkeys(("LLVM_ENABLE_RTTI", "LLVM_REQUIRES_RTTI"), self.enable_rtti or None),
            **dict.fromkeys(("CLANG_DEFAULT_LINKER", "FLANG_DEFAULT_LINKER"), linker),
            "CMAKE_POSITION_INDEPENDENT_CODE": self.use_pic or None,
            "OPENMP_TEST_ENABLE_TSAN": False if self.skip_sanitizer_tests and self.major >= 20 else None,
            "LIBOMPTARGET_DEVICE_ARCHITECTURES": gpus if gpus and self.offloads() and self.major < 20 else None,
            **(facts.SHARED if self.is_shared else facts.STATIC),
            "BUILD_SHARED_LIBS": False if super().option("build_shared_libs") is False else None,
            **(facts.NO_WERROR if self.disable_werror else {}),
            **self._of_dependencies(),
            "RUNTIMES_CMAKE_ARGS": [CMAKE.prefix + f"{name}={value}" for name, value in self.for_runtimes().items()],
        }
        if self.stage > 1:
            clang = self.compilers()
            values |= {**clang, "CMAKE_ASM_COMPILER": clang["CMAKE_C_COMPILER"], "CMAKE_ASM_COMPILER_ID": "Clang"}
            values |= facts.WITHOUT_GCC if self.full_llvm else {}
        return {**values, **self.of_last_stage()} if self.stage == self.last_stage() else values

    def _of_dependencies(self) -> Options:
        """What the recipe doesn't name is turned off, or CMake would take the host's, or that of a build tool."""
        named = {dependency.name for dependency in self.recipe.dependencies if not dependency.build_only}
        ffi, z3 = (self.dependency(name) if name in named else None for name in ("libffi", "Z3"))
        switches = {
            "LLVM_ENABLE_LIBXML2": not self.full_llvm and "libxml2" in named,
            "LLVM_ENABLE_FFI": ffi,
            "LLVM_ENABLE_ZLIB": "zlib" in named,
            "LLVM_ENABLE_ZSTD": "zstd" in named,
            "LLVM_ENABLE_Z3_SOLVER": z3,
            "LLDB_ENABLE_SWIG": self.dependency("SWIG"),
            "LIBOMP_OMPD_GDB_SUPPORT": self.dependency("GDB"),
        }
        return {
            **{name: bool(wanted) for name, wanted in switches.items()},
            "FFI_INCLUDE_DIR": ffi and ffi.root / "include",
            "FFI_LIBRARY_DIR": ffi and ffi.root / "lib64",
            "LLVM_Z3_INSTALL_DIR": z3,
            "Python3_FIND_VIRTUALENV": "STANDARD",
            "GCC_INSTALL_PREFIX": self.gcc_root() if self.major < 19 else None,
            "DEFAULT_SYSROOT": self.settings.sysroot,
        }

    def for_runtimes(self) -> Options:
        """The new Clang builds them in a CMake run of their own."""
        values: dict[str, object] = {}
        if self.gcc_dir:
            values |= dict.fromkeys(("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"), f"--gcc-install-dir={self.gcc_dir}")
        if self.full_llvm and self.stage > 1:  # libunwind is one of them
            values["CMAKE_EXE_LINKER_FLAGS"] = "--unwindlib=none"
        if python := self.dependency("Python"):
            names = ("PYTHON_EXECUTABLE", "Python_EXECUTABLE", "Python3_EXECUTABLE")
            values |= dict.fromkeys(names, python.root / "bin/python")
        if not self.test_suite_include_benchmarks and self.stage == self.last_stage() and not self.minimal:
            values |= dict.fromkeys(facts.NO_BENCHMARKS, "OFF")
        return values

    def of_last_stage(self) -> Options:
        limits = {"--timeout": self.test_suite_timeout_single, "--max-time": self.test_suite_timeout_total}
        lit = [*["-v"] * self.debug_tests, *(f"{flag} {seconds}" for flag, seconds in limits.items() if seconds)]
        return {
            "LLVM_ENABLE_PROJECTS": self.projects(),
            "LLVM_ENABLE_RUNTIMES": self.runtimes(),
            "LLVM_POLLY_LINK_INTO_TOOLS": "polly" in self.projects() or None,
            "LIBCXX_INSTALL_MODULES": self.install_libcxx_modules,
            "LLVM_LIT_ARGS": " ".join(lit),
            **dict.fromkeys(("LLVM_INCLUDE_TESTS", "LLVM_BUILD_TESTS"), not self.skip_all_tests or None),
            **({} if self.test_suite_include_benchmarks else facts.NO_BENCHMARKS),
            **(self._openmp() if "openmp" in self.runtimes() else {}),
        }

    def _openmp(self) -> Options:
        hwloc, plugins = self.dependency("hwloc"), self.gpu_plugins()
        tools = ("LIBOMP_OMPT_SUPPORT", "OPENMP_ENABLE_OMPT_TOOLS", *["LIBOMPTARGET_OMPT_SUPPORT"] * self.offloads())
        values: dict[str, object] = {
            "LIBOMP_USE_HWLOC": hwloc and True,
            "LIBOMP_HWLOC_INSTALL_DIR": hwloc,
            "LIBOMP_INSTALL_ALIASES": self.build_openmp_library_aliases,
            "OPENMP_ENABLE_LIBOMPTARGET": self.offloads() or self.major >= 19,  # then the runtime `offload` decides
            **dict.fromkeys(tools, self.build_openmp_tools),
        }
        # The drivers are opened when a program runs, so that the install also works on nodes without them.
        if self.offloads() and self.major >= 19:
            values["LIBOMPTARGET_PLUGINS_TO_BUILD"] = ["host", *plugins]
            values["LIBOMPTARGET_DLOPEN_PLUGINS"] = plugins
        elif self.offloads():
            values["LIBOMPTARGET_FORCE_DLOPEN_LIBCUDA"] = "cuda" in plugins or None
            values["LIBOMPTARGET_FORCE_DLOPEN_LIBHSA"] = "amdgpu" in plugins or None
        return values
