"""pybind11."""

from stoker.builders import Actions, ChangeDir, CMakeMake, CMakePythonPackage, SanityPaths


class Pybind11(CMakePythonPackage):
    """pip installs the Python package, and CMake the headers and its own files."""

    parameters = {"runtest": "check"}
    ignores = [*CMakeMake.ignores, "buildcmd", "testinstall"]

    def install(self) -> Actions:
        yield ChangeDir(self.start_dir)
        yield from self.install_into(self.install_dir)
        yield ChangeDir(self.work_dir)
        yield from super().install()

    def sanity_paths(self) -> SanityPaths:
        return ["include/pybind11/pybind11.h", "share/cmake/pybind11/pybind11Config.cmake"], []

    def sanity_commands(self) -> list[str]:
        return ["""test -f "$(python -c 'import pybind11; print(pybind11.get_include())')/pybind11/pybind11.h" """]
