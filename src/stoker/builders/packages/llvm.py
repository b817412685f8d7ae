"""LLVM from version 14 on: its libraries alone, or the whole tree with Clang, Flang and the runtimes."""

import os
from pathlib import Path
from typing import Any

from stoker.builders import (
    CORES,
    Actions,
    Asking,
    Copy,
    Link,
    Note,
    Parameter,
    Part,
    Probe,
    Read,
    Recipe,
    SanityPaths,
    Write,
    at_least,
    exists,
    matches,
    quoted,
)
from stoker.builders.allowance import allow_failures, fail_tests
from stoker.builders.llvm.choices import Choices
from stoker.builders.llvm.files import installed_by
from stoker.builders.llvm.lit import counted_failures
from stoker.builders.llvm.stages import edit

# These depend on the host's time zones, on the names of the build's folders, and on its paths for libraries.
_UNRELIABLE = (
    "llvm-libc++-shared.cfg.in :: std/time/time.zone/",
    "Flang :: Driver/missing-input.f90",
    "failed_to_discover_tests_from_gtest",
)
_NEW_POLICY = "if(POLICY CMP0114)\n  cmake_policy(SET CMP0114 NEW)\nendif()\n"


class LLVM(Choices):
    ignores = [*Choices.ignores, "test_cmd"]
    oldest = "14"

    test_suite_ignore_patterns = Parameter[list[str]]([])
    test_suite_ignore_timeouts = Parameter[bool](False)
    test_suite_max_failed = Parameter[int](0)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        if part.parameters.get("minimal") or (at_least(part.version, "18") and not at_least(part.version, "22")):
            return super().unsupported(recipe, part)
        return "no support for LLVM before 18 or after 21, unless it is minimal"

    def configure(self) -> Actions:
        if self.full_llvm and not (self.last_stage() > 1 and self.build_lld and self.build_runtimes):
            raise self.error("full_llvm needs bootstrap, build_lld and build_runtimes", "full_llvm")
        if self.major >= 19:
            self.gcc_dir = yield from self._find_gcc()
        yield from self._edit_sources()
        yield from super().configure()

    def _find_gcc(self) -> Asking[Path | None]:
        if (root := self.gcc_root()) is None:
            return None
        if found := (yield from matches("lib/gcc/*-linux*/[0-9]*", root, "dir")):
            return found[0]
        guess = str(root / "lib/gcc/TRIPLE/VERSION/libgcc.a")
        if not (library := (yield Probe(f"{quoted(root / 'bin/gcc')} -print-libgcc-file-name", guess))):
            raise self.error(f"Clang needs the runtime of GCC, and {root} has none", "toolchain")
        return Path(os.path.normpath(library)).parent

    def _edit_sources(self) -> Actions:
        top = self.start_dir
        if self.major < 15:  # with the old policy, parallel builds of sub-projects race
            yield from edit(top / "llvm/CMakeLists.txt", (r"^(?=project\(LLVM\b)", _NEW_POLICY))
        elif self.major < 20:
            yield from edit(top / "cmake/Modules/CMakePolicy.cmake", (r"(CMP0114) OLD", r"\1 NEW"))
        # The tests of the bindings would stop `make check-all` before lit. Those of compiler-rt need clang.cfg.
        yield from edit(top / "clang/CMakeLists.txt", (r"add_subdirectory\(bindings/python/tests\)", ""))
        no_config = r"^if config\.has_no_default_config_flag:\n.*CLANG_NO_DEFAULT_CONFIG.*"
        yield from edit(top / "compiler-rt/test/lit.common.cfg.py", (no_config, "\n"))
        yield from self.drop_sanitizer_tests(top / "compiler-rt")

    def stage_variables(self) -> dict[str, str | None]:
        """From version 21 on, the new Flang compiles its own runtime, and it refuses this flag of GCC's."""
        if self.major < 21 or self.stage < self.last_stage() or self.minimal:
            return {}
        names = [name for name in ("FFLAGS", "F90FLAGS") if name in self.env]
        return {name: self.env[name].replace("-fno-math-errno", "") for name in names}

    def build_stage(self) -> Actions:
        yield from self._configure_drivers(self.work_dir)
        yield from super().build_stage()

    def _configure_drivers(self, prefix: Path) -> Actions:
        flags = [f"--gcc-install-dir={self.gcc_dir}"] if self.gcc_dir else []
        if flags and not self.full_llvm:
            flags.append(f"-L{self.gcc_root()}/lib64")
        if self.settings.sysroot:
            loaders = yield from matches("lib*/ld[-6]*.so.[0-9]", self.settings.sysroot)
            flags += [f"-Wl,-dynamic-linker,{loader}" for loader in loaders[-1:]]
        for driver in ("clang", "clang++", "flang") if flags and not self.minimal else ():
            yield Write(prefix / f"bin/{driver}.cfg", " ".join(map(quoted, flags)))

    def _with_own_libraries(self) -> dict[str, str]:
        return self.ahead("LD_LIBRARY_PATH", self.work_dir / "lib" / self.triple) if self.runtimes() else {}

    def test(self) -> Actions:
        if self.skip_all_tests:
            return
        ignored = [*self.test_suite_ignore_patterns, *_UNRELIABLE, *(yield from self._beyond_this_machine())]
        env = {**self.ahead("PATH", self.work_dir / "bin"), **self._with_own_libraries(), "LIT_OPTS": f"-j{CORES}"}
        done = yield self.run_step("test", f"{self.build_cmd} -j {CORES} check-all", env=env, check=False)
        kinds = ["Failed"] if self.test_suite_ignore_timeouts else ["Failed", "Timed Out"]
        failures = counted_failures(done.output, kinds, ignored)
        if failures is None and (done.exit_code or not self.context.dry_run):
            yield from fail_tests(self, "LLVM's tests did not run to their end", "skip_all_tests")
        hint = "list those that can't pass here in test_suite_ignore_patterns"
        yield from allow_failures(self, len(failures or ()), failures or (), "test_suite_max_failed", hint)
        if others := counted_failures(done.output, ["Unresolved", "Unexpectedly Passed"], ignored):
            yield Note(f"{len(others)} of LLVM's tests were unresolved or passed unexpectedly", warning=True)

    def _beyond_this_machine(self) -> Asking[list[str]]:
        tests = [] if self.dependency("ROCR-Runtime") else ["amdgcn-amd-amdhsa"]
        if not (self.dependency("CUDA") and (yield from exists(Path("/dev/nvidiactl")))):
            tests.append("nvptx64-nvidia-cuda")
        if (yield Read(Path("/proc/sys/kernel/yama/ptrace_scope"))) not in (None, "0\n"):  # lldb can't attach
            tests += ["lldb-shell ::", "lldb-unit ::", "lldb-api ::"]
        return tests

    def install(self) -> Actions:
        yield self.run_step("install", self.install_cmd or "make install", env=self._with_own_libraries())
        yield from self._configure_drivers(self.install_dir)
        if self.python_bindings:
            for folder in ("clang/bindings/python", "mlir/python"):
                yield Copy(self.start_dir / folder, self.install_dir / "lib/python")
        if (yield from exists(self.install_dir / "lib" / self.triple, "dir", guess=bool(self.runtimes()))):
            for vendor in ("pc-linux", "pc-linux-gnu"):  # as GCC calls this machine
                yield Link(self.install_dir / f"lib/{self.arch}-{vendor}", self.triple)

    def search_paths(self) -> dict[str, Any]:
        libraries = dict.fromkeys(("LD_LIBRARY_PATH", "LIBRARY_PATH"), f"lib/{self.triple}") if self.runtimes() else {}
        bindings = {"PYTHONPATH": "lib/python"} if self.python_bindings else {}
        return {**super().search_paths(), **libraries, **bindings}

    def sanity_paths(self) -> SanityPaths:
        parts = [*self.projects(), *self.runtimes()]
        files, folders = installed_by(parts, f"lib/{self.triple}", shared=self.is_shared)
        sometimes = {
            "lib/libFortranRuntime.a": "flang" in parts and self.major < 21,
            "lib/libFortranCommon.a": "flang" in parts and self.major < 21,
            "bin/flang-to-external-fc": "flang" in parts and self.major < 19,
            "lib/libbolt_rt_instr.a": "bolt" in parts and self.arch == "x86_64",
            "share/libc++/v1/std.cppm": "libcxx" in parts and self.install_libcxx_modules,
        }
        files += [file for file, is_there in sometimes.items() if is_there]
        return files + (self._openmp_files() if "openmp" in parts else []), folders

    def _openmp_files(self) -> list[str]:
        lib, plugins = f"lib/{self.triple}" if self.major >= 19 else "lib", self.gpu_plugins()
        files = [f"{lib}/libomp.so", f"{lib}/libompd.so"]
        if self.build_openmp_tools:
            files += [f"lib/clang/{self.major}/include/ompt.h", f"{lib}/libarcher.so"]
        if self.build_openmp_library_aliases:
            files += [f"{lib}/libgomp.so", f"{lib}/libiomp5.so"]
        if not self.offloads():
            return files
        info = "bin/llvm-offload-device-info" if self.major >= 20 else "bin/llvm-omp-device-info"
        files += [f"{lib}/libomptarget.so", "bin/llvm-omp-kernel-replay", info]
        if self.major < 19:
            files += [f"lib/libomptarget.rtl.{name}.so" for name in (self.arch.removesuffix("le"), *plugins)]
        devices = {
            "cuda": ("nvptx", "nvptx64-nvidia-cuda", [f"sm_{number}" for number in self.nvidia_gpus()]),
            "amdgpu": ("amdgpu", "amdgcn-amd-amdhsa", self.amd_gpus()),
        }
        for name, triple, gpus in map(devices.__getitem__, plugins):
            stem = f"{f'lib/{triple}' if self.major >= 21 else lib}/libomptarget-{name}"
            files += [f"{stem}.bc"] if self.major >= 20 else [f"{stem}-{gpu}.bc" for gpu in gpus]
        return files

    def sanity_commands(self) -> list[str]:
        programs = ["llvm-ar", "llvm-ranlib", "llvm-nm", "llvm-objdump"]
        programs += [] if self.minimal else ["clang", "clang++", "bbc", "mlir-tblgen", "flang-new"]
        commands = [f"{name} --help" for name in (*programs, *["llvm-bolt"] * ("bolt" in self.projects()))]
        program = "echo 'int main(void) { return 0; }'"
        if not self.minimal:
            commands.append("llvm-config --cxxflags")
        if "polly" in self.projects():
            commands.append(f"{program} | clang -xc -O3 -mllvm -polly - && ./a.out")
        if self.python_bindings:  # Python is only needed to build
            commands.append("! command -v python3 || python3 -c 'import clang, mlir'")
        libraries = "$(llvm-config --link-static --system-libs all)"
        return [*commands, f"{program} > minimal.cpp && {self.toolchain.compiler.cxx} minimal.cpp {libraries}"]

    def sanity(self) -> Actions:
        if self.minimal or (gcc := self.gcc_root()) is None:
            return
        for driver in ("clang", "clang++"):
            said = yield Probe(f"{driver} -v 2>&1 | sed -n 's/^Selected GCC installation: //p'", str(gcc))
            if not Path(os.path.normpath(said or "/")).is_relative_to(gcc) and (yield from exists(gcc / "lib/gcc")):
                raise self.error(f"{driver} uses the GCC in {said or 'no folder'}, and not the one in {gcc}")
