"""Building LLVM's tree once, or three times: each time with the Clang of the stage before."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    HEADERS,
    Actions,
    CMakeMake,
    Note,
    Options,
    Parameter,
    Remove,
    SetEnv,
    Substitute,
    Write,
    as_list,
    cuda_capabilities,
    exists,
    leading,
)
from stoker.builders.helpers import restore_environment
from stoker.builders.run_path import run_path
from stoker.toolchains.wrappers import linker_wrapper

_BACKENDS = {"x86_64": "X86", "aarch64": "AArch64", "ppc64le": "PowerPC", "riscv64": "RISCV"}


def edit(file: Path, *replacements: tuple[str, str]) -> Actions:
    """Not every version has every file."""
    if (yield from exists(file, guess=True)):
        yield Substitute(file, replacements)


class Staged(CMakeMake):
    ignores = [*CMakeMake.ignores, "separate_build_dir", "srcdir"]

    amd_gfx_list = Parameter[list[str]]([])
    bootstrap = Parameter[bool](True)
    build_targets = Parameter[list[str]]([])
    python_bindings = Parameter[bool](False)
    skip_all_tests = Parameter[bool](False)
    skip_sanitizer_tests = Parameter[bool](True)

    stage = 1  # the one that is being configured or built

    def option(self, name: str) -> Any:
        """Each stage has a folder of its own."""
        if name == "separate_build_dir":
            return self.stage_dir(self.stage).name
        return self.llvm_folder() if name == "srcdir" else super().option(name)

    def llvm_folder(self) -> str:
        return "llvm"

    def stage_dir(self, stage: int) -> Path:
        return self.build_dir / f"llvm.obj.{stage}"

    def last_stage(self) -> int:
        return 3 if self.bootstrap else 1

    def links_with_lld(self) -> bool:
        """Whether the new Clang does so by default."""
        return False

    @property
    def major(self) -> int:
        return int(leading(self.version, 1) or 0)

    @property
    def triple(self) -> str:
        """As LLVM's own config.guess says it."""
        return f"{self.arch.replace('ppc', 'powerpc')}-unknown-linux-gnu"

    def nvidia_gpus(self) -> list[str]:
        return [capability.replace(".", "") for capability in cuda_capabilities(self.context)]

    def amd_gpus(self) -> list[str]:
        of_recipe = self.amd_gfx_list or as_list(self.option("amdgcn_capabilities"))
        return list(self.settings.amdgcn_capabilities) or of_recipe

    def backends(self, *, nvidia: bool, amd: bool) -> list[str]:
        if self.build_targets:
            return self.build_targets
        if self.arch not in _BACKENDS:
            raise self.error(f"no default build_targets are known for {self.arch}", hint="set build_targets")
        return [_BACKENDS[self.arch], *["NVPTX"] * nvidia, *["AMDGPU"] * amd]

    def gcc_root(self) -> Path | None:
        """Clang finds the host's GCC by itself."""
        gcc = self.dependency("GCCcore") or self.dependency("GCC")
        return gcc.root if gcc and not gcc.is_host else None

    def compilers(self) -> Options:
        if self.stage == 1:
            return {}
        programs = self.stage_dir(self.stage - 1) / "bin"
        return {"CMAKE_C_COMPILER": programs / "clang", "CMAKE_CXX_COMPILER": programs / "clang++"}

    def drop_sanitizer_tests(self, compiler_rt: Path) -> Actions:
        if self.skip_sanitizer_tests:
            yield from edit(compiler_rt / "test/CMakeLists.txt", (r"compiler_rt_test_runtime.*san.*", ""))

    def configure(self) -> Actions:
        if not self.dependency("CUDA"):  # or OpenMP would be built for the host's
            yield SetEnv({"CUDA_NVCC_EXECUTABLE": "IGNORE"})
        self.stage = 1
        yield from self._configure_stage()

    def _configure_stage(self) -> Actions:
        if self.is_component:  # an earlier one may have left its own
            yield Remove(self.stage_dir(self.stage))
        yield from super().configure()

    def build(self) -> Actions:
        start = dict(self.env)
        for self.stage in range(1, self.last_stage() + 1):  # noqa: B020
            yield from self._wrap_lld()
            if variables := self.stage_variables():
                yield SetEnv(variables)
            if self.stage > 1:
                yield Note(f"stage {self.stage} of 3")
                yield SetEnv(self._with_previous_stage())
                yield from self._configure_stage()
            yield from self.build_stage()
            # Tests and installing may compile a little more, so the last stage only gives up the one before.
            flags = {name: value for name, value in self.env.items() if name not in ("PATH", "LD_LIBRARY_PATH")}
            yield from restore_environment(self.env, start | (flags if self.stage == self.last_stage() else {}))

    def stage_variables(self) -> dict[str, str | None]:
        return {}

    def build_stage(self) -> Actions:
        yield from super().build()

    def ahead(self, variable: str, *folders: Path) -> dict[str, str]:
        paths = [*map(str, folders), *self.env.get(variable, "").split(":")]
        return {variable: ":".join(dict.fromkeys(filter(None, paths)))}

    def _with_previous_stage(self) -> dict[str, str | None]:
        now, before = self.stage_dir(self.stage), self.stage_dir(self.stage - 1)
        return {
            # The toolchain's flags are GCC's.
            **{name: f"{self.env.get(name, '')} -Wno-unused-command-line-argument" for name in ("CFLAGS", "CXXFLAGS")},
            **self.ahead("PATH", before / "bin"),
            **self.ahead("LD_LIBRARY_PATH", now / "lib" / self.triple, before / "lib" / self.triple),
        }

    def _wrap_lld(self) -> Actions:
        """Clang prefers the lld beside it to any on PATH, and COMPILER_PATH to that. Stage 1 links its runtimes so."""
        if not (self.links_with_lld() and self.settings.rpath) or self.toolchain_option("rpath") is False:
            return
        gcc = self.gcc_root()
        folders = [self.install_dir / "lib" / self.triple, *self.env.get("LIBRARY_PATH", "").split(":")]
        path = run_path(self.context, map(str, [*folders, *([gcc / "lib64"] if gcc else ())]))
        wrapper = self.context.scratch_dir / "lld-wrapper/ld.lld"
        real = self.stage_dir(max(1, self.stage - 1)) / "bin/ld.lld"
        yield Write(wrapper, linker_wrapper(str(real), path), executable=True, quiet=True)
        yield SetEnv({**self.ahead("COMPILER_PATH", wrapper.parent)})

    def module_variables(self) -> dict[str, Path]:
        return {} if self.is_component else {"ASAN_SYMBOLIZER_PATH": self.install_dir / "bin/llvm-symbolizer"}

    def search_paths(self) -> dict[str, Any]:
        """include/ has an unwind.h that would hide GCC's."""
        return {} if self.is_component else {HEADERS: None}
