"""OpenBLAS."""

import re

from stoker.builders import (
    CORES,
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Options,
    Parameter,
    Run,
    SanityPaths,
    SetEnv,
    at_least,
    variable_in,
    words,
)
from stoker.builders.numerics.suites import RunsLapackTests, fail_tests

_HINT = "a CPU newer than this OpenBLAS is the usual cause: choose kernels with TARGET=… in buildopts"
_OLDEST_CPU = {"aarch64": "ARMV8", "ppc64le": "POWER8", "riscv64": "RISCV64_GENERIC"}
_TEST_THREADS = 4  # the tests compile serially and use small matrices, so more would only keep cores from other builds


class OpenBLAS(RunsLapackTests, ConfigureMake):
    """It has no configure script: every make must be given the same variables."""

    ignores = OF_CONFIGURE
    enable_ilp64 = Parameter[bool](True)
    ilp64_lib_suffix = Parameter[str]("64")
    ilp64_symbol_suffix = Parameter[str]("64_")

    def _libraries(self) -> dict[str, dict[str, str]]:
        """By name: the variables that make each. Those with 64-bit integers differ in their file or their symbols."""
        libraries: dict[str, dict[str, str]] = {"libopenblas": {}}
        if self.enable_ilp64:
            if suffix := self.ilp64_lib_suffix:
                libraries[f"libopenblas{suffix}"] = {"INTERFACE64": "1", "LIBPREFIX": f"libopenblas{suffix}"}
            if suffix := self.ilp64_symbol_suffix:
                libraries[f"libopenblas{suffix}"] = {"INTERFACE64": "1", "SYMBOLSUFFIX": suffix}
        return libraries

    def variants(self) -> list[str]:
        """The usual library comes last: each install overwrites the headers, which say how wide an integer is."""
        return list(self._libraries())[::-1]

    def _variables(self) -> Options:
        compiler = self.toolchain.compiler
        return {
            "BINARY": 64,
            "CC": self.env.get("CC", compiler.c),
            "FC": self.env.get("FC", compiler.fortran),
            "MAKE_NB_JOBS": -1,  # it adds no -j of its own
            "USE_OPENMP": True,
            "USE_THREAD": True,
            **({"DYNAMIC_ARCH": True, "TARGET": _OLDEST_CPU.get(self.arch)} if self.for_any_cpu else {}),
            **self._libraries()[self.variants()[self.variant]],
        }

    def configure(self) -> Actions:
        yield from ()

    def default_target(self) -> str:
        if at_least(self.version, "0.3.23"):  # `shared` depends on the others
            return "shared"
        return words("libs netlib", self._is_on("BUILD_RELAPACK") and "re_lapack", "shared")

    def build(self) -> Actions:
        """In the environment, CFLAGS would grow with each make that calls another, until the command is too long."""
        self.cflags = self.env.get("CFLAGS", "")
        yield SetEnv({"CFLAGS": None})
        yield from super().build()

    def build_options(self) -> Options:
        return {**self._variables(), "CFLAGS": self.cflags}

    def install_options(self) -> Options:
        return {**self._variables(), "PREFIX": self.install_dir}

    def test(self) -> Actions:
        """The test programs exit with 0 whatever they find."""
        extra = self.option("runtest")
        for target in ["tests", extra] if extra and isinstance(extra, str) else ["tests"]:
            if fatal := re.findall(r"^.*FATAL ERROR.*$", (yield self._make_test(target)).output, re.MULTILINE):
                cause = f"`make {target}` reports {len(fatal)} fatal errors: {fatal[0].strip(' *')}"
                yield from fail_tests(self, cause, hint=_HINT)
        if self.run_lapack_tests:
            output = (yield self._make_test("lapack-test")).output
            yield from self.judge_lapack("make lapack-test", output, _HINT)

    def _make_test(self, target: str) -> Run:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), CORES)
        most = min(self.core_limit() or _TEST_THREADS, _TEST_THREADS)
        make = self.test_cmd or "make"
        return self.run_step("test", make, target, options=self._variables(), env=threads, max_cores=most, tests=True)

    def _is_on(self, variable: str) -> bool:
        return variable_in(words(self.option("buildopts"), self.option("installopts")), variable) == "1"

    def sanity_paths(self) -> SanityPaths:
        headers = ["cblas", "f77blas", "openblas_config"]
        if not (self._is_on("NO_LAPACKE") or self._is_on("NO_LAPACK")):
            headers += ["lapacke", "lapacke_config", "lapacke_mangling", "lapacke_utils"]
        suffixes = [suffix for suffix, off in (("a", "NO_STATIC"), ("so", "NO_SHARED")) if not self._is_on(off)]
        libraries = [f"lib/{name}.{suffix}" for name in self._libraries() for suffix in suffixes]
        return [*(f"include/{name}.h" for name in headers), *libraries], []
