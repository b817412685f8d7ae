"""ROOT, CERN's framework for data analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stoker.builders import Actions, CMakeMake, Options, SanityPaths, leading, matches


class ROOT(CMakeMake):
    oldest = "6.10"
    python_library: Path | None = None

    def configure(self) -> Actions:
        if python := self.dependency("Python"):
            pattern = f"lib/libpython{leading(python.version, 2)}*.so"
            self.python_library = next(iter((yield from matches(pattern, python.root, guess=True))), None)
        yield from super().configure()

    def definitions(self) -> Options:
        fftw, mesa, python = map(self.dependency, ("FFTW", "Mesa", "Python"))
        return {
            "CFITSIO": self.dependency("CFITSIO"),
            "builtin_fftw3": fftw and False,
            "FFTW_DIR": fftw,
            "GSL_DIR": self.dependency("GSL"),
            "OPENGL_gl_LIBRARY": mesa and mesa.root / "lib/libGL.so",
            "PYTHON_INCLUDE_DIR": python and python.root / f"include/python{leading(python.version, 2)}",
            "PYTHON_LIBRARY": self.python_library,
            "x11": self.dependency("X11") and True,
        }

    def search_paths(self) -> dict[str, Any]:
        """With -Dgnuinstall, its libraries are in lib/root."""
        return {
            "LD_LIBRARY_PATH": {"paths": "lib/root", "var_type": "PATH_WITH_TOP_FILES"},
            "LIBRARY_PATH": "lib/root",
            "PYTHONPATH": ["lib", "lib/root", "lib/root/python"],
        }

    def module_variables(self) -> Mapping[str, Path]:
        return {"ROOTSYS": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/root.exe", "bin/root"], ["include", "lib"]

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import ROOT'"] if self.dependency("Python") else []
