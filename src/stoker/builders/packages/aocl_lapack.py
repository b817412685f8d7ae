"""AMD's AOCL-LAPACK, which is made from libFLAME."""

from stoker.builders import Actions, CMakeMake, Options, Parameter, SanityPaths, Step, Substitute, quoted, words
from stoker.builders.numerics.suites import RunsLapackTests


class AOCLLAPACK(RunsLapackTests, CMakeMake):
    run_long_tests = Parameter[bool](False)

    def configure(self) -> Actions:
        """The toolchain's flags choose the CPU and the level."""
        yield Substitute(self.start_dir / "CMakeLists.txt", (("-mtune=native -O3", ""),))
        yield from super().configure()

    def definitions(self) -> Options:
        return {
            **dict.fromkeys(("BUILD_LEGACY_TEST", "BUILD_NETLIB_TEST", "BUILD_TEST"), True),
            "ENABLE_AMD_FLAGS": True,
            "ENABLE_AOCL_BLAS": self.dependency("AOCL-BLAS") and True,
            "LF_ISA_CONFIG": "NONE",
        }

    def before_step(self, step: Step) -> str:
        """The tests need AOCL-Utils, which an earlier component has installed."""
        libraries = step == "test" and f"LD_LIBRARY_PATH={quoted(self.install_dir / 'lib')}:$LD_LIBRARY_PATH"
        return words(super().before_step(step), libraries)

    def test(self) -> Actions:
        if self.option("runtest") is True and not self.test_cmd:
            options = [] if self.run_long_tests else ["-E '(medium|long)'"]
            env = {"CTEST_OUTPUT_ON_FAILURE": "True"}
            yield self.run_step("test", "ctest --no-tests=error", options=options, env=env, tests=True)
        else:
            yield from super().test()
        if self.run_lapack_tests and self.option("runtest"):  # this sums up what those tests wrote
            done = yield self.run("./lapack_testing.py -s", cwd=self.start_dir / "netlib-test/libflame_netlib")
            yield from self.judge_lapack("lapack_testing.py", done.output)

    def sanity_paths(self) -> SanityPaths:
        headers = [f"include/{name}.h" for name in ("FLAME", "lapack", "lapacke", "lapacke_mangling")]
        return [*headers, "lib/libflame.a" if self.build_shared_libs is False else "lib/libflame.so"], []
