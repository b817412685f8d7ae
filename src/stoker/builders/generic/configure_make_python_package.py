"""A Python package whose configure script is a Python program, and which make builds and installs."""

from stoker.actions import Actions
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.generic.python_package import PythonPackage
from stoker.builders.options import CONFIGURE
from stoker.builders.parameters import OF_CONFIGURE
from stoker.builders.python.uses_python import OF_PIP


class ConfigureMakePythonPackage(ConfigureMake, PythonPackage):
    parameters = {"runtest": None}
    ignores = [*OF_CONFIGURE, *OF_PIP, "buildcmd", "testinstall", "ulimit", "use_pip"]

    def configure(self) -> Actions:
        """`configopts` starts with the script."""
        yield self.run_step("config", self.python.command, options=self.configure_options(), syntax=CONFIGURE)
