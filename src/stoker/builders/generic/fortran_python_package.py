"""A Python package with Fortran code that numpy.distutils compiles."""

from stoker.actions import Actions, SetEnv
from stoker.builders.generic.python_package import PythonPackage
from stoker.builders.helpers import words

_NUMPYS_NAMES = {"GCC": "gnu95", "Intel": "intelem", "LLVM": "flang", "ROCm": "flang", "NVHPC": "nv"}


class FortranPythonPackage(PythonPackage):
    def build(self) -> Actions:
        yield from super().build() if self.use_pip else self.build_with_distutils()

    def build_with_distutils(self) -> Actions:
        yield SetEnv({"LDFLAGS": None})  # numpy.distutils would take it in place of -shared, not besides
        family = self.toolchain.compiler.family
        compiler = {"--compiler": "intel" if family == "Intel" else None, "--fcompiler": _NUMPYS_NAMES.get(family)}
        command = words(self.python.command, "setup.py", self.buildcmd or "build", self.step_options("build", compiler))
        env = {"NPY_NUM_BUILD_JOBS": self.expand("%(parallel)s")}  # or it takes eight cores
        yield from self.run_checked(self.before_step("build"), command, env=env)
