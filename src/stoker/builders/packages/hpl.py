"""HPL, the Linpack benchmark."""

import re
from pathlib import Path

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, Link, Options, SanityPaths, words
from stoker.builders.numerics.suites import fail_tests

_FAILED = re.compile(r"(\d+) tests completed and failed residual checks")


class HPL(ConfigureMake):
    """A script writes a makefile for the architecture UNKNOWN, whose variables are then overruled."""

    ignores = [*OF_CONFIGURE, "install_cmd", "test_cmd"]
    results: tuple[str, ...] = ("bin/UNKNOWN/xhpl", "bin/UNKNOWN/HPL.dat")

    @property
    def hpl_dir(self) -> Path:
        return self.start_dir

    def configure(self) -> Actions:
        yield self.run_step("config", "bash make_generic", cwd=self.hpl_dir / "setup")
        yield Link(self.hpl_dir / "Make.UNKNOWN", "setup/Make.UNKNOWN")

    def build_options(self) -> Options:
        env = self.env
        return {
            "TOPdir": self.hpl_dir,
            **dict.fromkeys(("CC", "MPICC", "LINKER"), env.get("MPICC")),
            "LAlib": env.get("LIBLAPACK_MT"),
            "HPL_OPTS": env.get("CPPFLAGS", ""),
            "LINKFLAGS": words(env.get("CFLAGS"), env.get("LDFLAGS"), env.get("LIBS")),
            "CCFLAGS": words("$(HPL_DEFS)", env.get("CFLAGS")),
            # Intel's compilers optimise by default, which breaks the code that measures the machine's precision.
            "CCNOOPT": "$(HPL_DEFS) -O0" if self.toolchain.compiler.family == "Intel" else None,
        }

    def test(self) -> Actions:
        """The sample input needs four ranks."""
        if self.option("runtest") is False or not self.mpi:
            return
        folder, env = self.start_dir / "bin/UNKNOWN", self.mpi.test_environment
        done = yield self.run_step("test", self.mpi.launch(4), "./xhpl", cwd=folder, env=env, tests=True)
        if (failed := _FAILED.search(done.output)) and int(failed[1]):
            yield from fail_tests(self, f"{failed[1]} of xhpl's tests failed the residual checks")
        elif not failed and (done.output or not self.context.dry_run):
            yield from fail_tests(self, "xhpl ended without its summary")

    def install(self) -> Actions:
        for file in self.results:
            yield Copy(self.start_dir / file, self.install_dir / "bin" / Path(file).name)

    def sanity_paths(self) -> SanityPaths:
        return ["bin/xhpl"], []
