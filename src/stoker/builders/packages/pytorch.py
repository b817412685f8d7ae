"""PyTorch from its sources."""

from typing import Any

from stoker.builders import (
    CORES,
    Actions,
    Link,
    MakeDir,
    Note,
    Parameter,
    Probe,
    PythonPackage,
    SetEnv,
    Step,
    at_least,
    exists,
    quoted,
    words,
)
from stoker.builders.allowance import allow_failures, fail_tests
from stoker.builders.pytorch.options import assignments, cuda_architectures
from stoker.builders.pytorch.tally import TELLING_LINES, SuiteFailures, tally

_FAMILIES = {"aarch64": "AArch64", "ppc64le": "POWER", "riscv64": "RISCV64"}  # as `excluded_tests` names them
_HINT = "leave out a suite that can't pass here with excluded_tests"


class PyTorch(PythonPackage):
    parameters = {"extension_name": "torch", "pip_verbose": True, "testinstall": True}
    oldest = "1.12"
    caution_without_gpus = "PyTorch needs GPUs to build for: give --cuda-compute-capabilities"

    allow_extra_failures = Parameter[bool | int](True)
    allow_missing_failures = Parameter[bool | int](False)
    build_type = Parameter[str]("")
    custom_opts = Parameter[list[str]]([])
    excluded_tests = Parameter[dict[str, list[str]]]({})
    max_failed_tests = Parameter[int](10)

    def option(self, name: str) -> Any:
        if name == "use_pip" and next(self.written(name), None) is None:
            return at_least(self.version, "2")
        return super().option(name)

    def templates(self) -> dict[str, str]:
        by_family = next(self.written("excluded_tests"), None) or {}  # `option` would ask for the templates
        suites = [name for family in ("", _FAMILIES.get(self.arch, self.arch)) for name in by_family.get(family, ())]
        return {**super().templates(), "excluded_tests": words(suites and "-x", suites)}

    def configure(self) -> Actions:
        if odd := [word for word in self.custom_opts if "=" not in word]:
            raise self.error(f"{odd[0]!r} is not NAME=VALUE", "custom_opts")
        if self.dependency("CUDA"):
            yield SetEnv({"TORCH_CUDA_ARCH_LIST": cuda_architectures(self)})
        cmake = self.dependency("CMake")
        if cmake and not (yield from exists(cmake.root / "bin/cmake3", guess=True)):  # setup.py prefers the host's
            folder = self.context.scratch_dir / "cmake3"
            yield MakeDir(folder)
            yield Link(folder / "cmake3", str(cmake.root / "bin/cmake"))
            yield SetEnv({"PATH": f"{folder}:{self.env['PATH']}"})

    def before_step(self, step: Step) -> str:
        own = assignments(self, self.custom_opts, self.build_type) if step in ("build", "install") else ()
        return words(super().before_step(step), own)

    def run_tests(self, command: str, env: dict[str, str]) -> Actions:
        """The suites take hours and retry by themselves, so they are counted here, and never run again."""
        log, home = self.context.scratch_dir / "tests.log", self.context.scratch_dir / "cache"
        # SANDCASTLE leaves out the tests that need the network.
        env = {**env, "SANDCASTLE": "1", "SKIP_TEST_BOTTLENECK": "1", "TRITON_HOME": str(home / "triton")}
        env |= {"MAX_JOBS": CORES, "OMP_NUM_THREADS": "4"}
        logged = f"( {words(self.limit_stack(), command)}\n) 2>&1 | tee {quoted(log)}; exit ${{PIPESTATUS[0]}}"
        done = yield self.run(logged, env=env, check=False)
        lines = yield Probe(f"grep -aE {quoted(TELLING_LINES)} {quoted(log)}", "")
        found = tally((lines or "").splitlines())
        if done.exit_code and not (found.failed or found.uncounted):
            yield from fail_tests(self, f"PyTorch's tests ended with status {done.exit_code}", "runtest")
        yield from self._judge(found)

    def _judge(self, found: SuiteFailures) -> Actions:
        for suites, limit, parameter, what in (
            (found.uncounted, self.allow_missing_failures, "allow_missing_failures", "crashed or named no test"),
            (found.unreported, self.allow_extra_failures, "allow_extra_failures", "failed without being listed"),
        ):
            cause = f"these suites of PyTorch {what}: {', '.join(suites)}"
            if limit is not True and len(suites) > limit:
                yield from fail_tests(self, cause, parameter, _HINT)
            elif suites:
                yield Note(cause, warning=True)
        yield from allow_failures(self, len(found.failed), found.failed, "max_failed_tests", _HINT)

    def load_names(self) -> list[str]:
        return [name.replace("pytorch", "torch") for name in super().load_names()]

    def search_paths(self) -> dict[str, Any]:
        torch = "lib/python*/site-packages/torch"
        libraries = {"paths": f"{torch}/lib", "var_type": "PATH_WITH_TOP_FILES"}
        return {"CMAKE_PREFIX_PATH": torch, "LD_LIBRARY_PATH": libraries, "LIBRARY_PATH": libraries}
