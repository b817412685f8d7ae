"""Open Babel, with its Python bindings."""

import re
from pathlib import Path

from stoker.builders import Actions, CMakeMake, Options, Parameter, SanityPaths, exists
from stoker.builders.python.interpreter import interpreter_for


class OpenBabel(CMakeMake):
    with_python_bindings = Parameter[bool](True)

    _of_python: Options = {}

    @property
    def has_bindings(self) -> bool:
        return self.with_python_bindings and self.dependency("Python") is not None

    def configure(self) -> Actions:
        if self.has_bindings:
            python = yield from interpreter_for(self)
            shared = re.sub(r"\.a$", ".so", python.library)
            library = shared if shared and (yield from exists(Path(shared), guess=True)) else python.library
            self._of_python = {"PYTHON_INCLUDE_DIR": python.include, "PYTHON_LIBRARY": library}
        yield from super().configure()

    def definitions(self) -> Options:
        eigen = self.dependency("Eigen")
        return {
            "ENABLE_TESTS": True,
            "BUILD_GUI": False,
            "PYTHON_BINDINGS": self.has_bindings or None,
            "RUN_SWIG": self.has_bindings or None,
            **self._of_python,
            "EIGEN3_INCLUDE_DIR": eigen and eigen.root / "include",
        }

    def module_variables(self) -> dict[str, Path]:
        return {
            "BABEL_LIBDIR": self.install_dir / "lib/openbabel" / self.version,
            "BABEL_DATADIR": self.install_dir / "share/openbabel" / self.version,
        }

    def sanity_paths(self) -> SanityPaths:
        return ["bin/obabel", "lib/libopenbabel.so"], ["share/openbabel"]
