"""A Python package that CMake builds and installs."""

from stoker.builders.generic.cmake_make import CMakeMake
from stoker.builders.generic.python_package import PythonPackage
from stoker.builders.python.uses_python import OF_PIP


class CMakePythonPackage(CMakeMake, PythonPackage):
    """Built as by CMakeMake, checked as a PythonPackage."""

    parameters = {"runtest": None}
    ignores = [*CMakeMake.ignores, *OF_PIP, "buildcmd", "testinstall", "ulimit", "use_pip"]
