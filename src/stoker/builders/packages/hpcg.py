"""HPCG, the conjugate gradient benchmark."""

import re

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    Options,
    Read,
    SanityPaths,
    enter_folder,
    matches,
    quoted,
    words,
)
from stoker.builders.numerics.suites import fail_tests

_RESIDUAL = re.compile(r"Scaled Residual \[[0-9.e+-]+\]")


class HPCG(ConfigureMake):
    oldest = "3.1"
    ignores = [*OF_CONFIGURE, "install_cmd", "test_cmd"]

    def configure(self) -> Actions:
        """`configopts` may name another file of setup/."""
        self.work_dir = self.start_dir / "obj"
        yield from enter_folder(self.work_dir, fresh=False)
        yield self.run(self.before_step("config"), "../configure", self.step_options("config") or "MPI_GCC_OMP")

    def build_options(self) -> Options:
        flags = words("$(HPCG_DEFS)", self.env.get("CXXFLAGS"), "-DMPICH_IGNORE_CXX_SEEK")
        return {"CXX": self.env.get("CXX"), "CXXFLAGS": flags}

    def test(self) -> Actions:
        """Away from hpcg.dat it solves a small problem."""
        if not self.option("runtest"):
            return
        env = {**(self.mpi.test_environment if self.mpi else {}), "OMP_NUM_THREADS": "2"}
        command = words(self.mpi and self.mpi.launch(2), quoted(self.work_dir / "bin/xhpcg"))
        yield self.run_step("test", command, cwd=self.start_dir, env=env, tests=True)
        for log in (yield from matches("hpcg*.txt", self.start_dir, guess=True)):
            if _RESIDUAL.search((yield Read(log, "Scaled Residual [0]")) or ""):
                return
        yield from fail_tests(self, "xhpcg left no log with a residual")

    def install(self) -> Actions:
        yield Copy(self.work_dir / "bin", self.install_dir / "bin")

    def sanity_paths(self) -> SanityPaths:
        return ["bin/xhpcg", "bin/hpcg.dat"], []
