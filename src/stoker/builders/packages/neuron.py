"""NEURON."""

from typing import Any

from stoker.builders import Actions, CMakeMake, Options, Parameter, SanityPaths, quoted
from stoker.builders.science.testing import expect_output, launch, ranks_environment

_PROGRAMS = "mkthreadsafe modlunit neurondemo nocmodl nrngui nrniv nrnivmodl nrnmech_makefile nrnpyenv.sh sortspike"


class NEURON(CMakeMake):
    oldest = "8"
    parameters = {"runtest": True}
    ignores = [*CMakeMake.ignores, "test_cmd"]

    paranrn = Parameter[bool](True)

    def definitions(self) -> Options:
        python, interviews = self.dependency("Python"), self.dependency("InterViews")
        return {
            "NRN_ENABLE_MPI": self.paranrn,
            "NRN_ENABLE_INTERVIEWS": interviews is not None,
            "IV_DIR": interviews,
            "NRN_ENABLE_PYTHON": python is not None,
            "NRN_ENABLE_MODULE_INSTALL": python and True,
            "NRN_MODULE_INSTALL_OPTIONS": python and f"--prefix={self.install_dir}",
        }

    def test(self) -> Actions:
        if self.paranrn and self.option("runtest"):
            greeting = quoted(self.start_dir / "src/parallel/test0.hoc")
            command = [self.before_step("test"), launch(self, 2), "bin/nrniv -mpi", greeting]
            run = self.run(command, env=ranks_environment(self), tests=True)
            yield from expect_output(self, run, r"(?s)\A(?=.*I am 0 of 2)(?=.*I am 1 of 2)")

    def search_paths(self) -> dict[str, Any]:
        return {"PYTHONPATH": "lib/python"}

    def module_variables(self) -> dict[str, str]:
        """nrnivmodl compiles users' mechanisms with these."""
        compiler, mpi = self.toolchain.compiler, self.toolchain.mpi
        wrappers = {"MPICC": mpi.c, "MPICXX": mpi.cxx} if mpi else {}
        if mpi and self.toolchain_option("usempi"):
            return {"CC": mpi.c, "CXX": mpi.cxx, **wrappers}
        return {"CC": compiler.c, "CXX": compiler.cxx, **wrappers}

    def sanity_paths(self) -> SanityPaths:
        files = [f"bin/{name}" for name in (*_PROGRAMS.split(), "set_nrnpyenv.sh")]
        folders = ["include", "share/nrn", *["lib/python"] * bool(self.dependency("Python"))]
        return [*files, "lib/libnrniv.so", "lib/librxdmath.so"], folders

    def sanity_commands(self) -> list[str]:
        """The pyramidal cell of its demonstrations ends at a known voltage."""
        demonstration = r"printf '%s\n' 'demo(3)' 'init()' 'run()' soma.v 'quit()' | neurondemo >said 2>&1"
        commands = [f"{demonstration}; grep -F {quoted(f'VERSION {self.version}')} said && grep -F 68.134337 said"]
        return commands + ["python -c 'import neuron; neuron.test()'"] * bool(self.dependency("Python"))
