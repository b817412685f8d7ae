"""SymPy."""

from typing import Any

from stoker.builders import PythonPackage, SanityPaths, at_least, leading, words

_OWN_RUNNER = "-c 'from sympy.testing.runtests import test; import sys; sys.exit(0 if test() else 1)'"


class Sympy(PythonPackage):
    parameters = {"testinstall": True}

    def option(self, name: str) -> Any:
        value = super().option(name)
        if name == "runtest" and value is True:
            runner = "-m pytest -ra --tb=short sympy" if at_least(self.version, "1.13") else _OWN_RUNNER
            return words(self.templates()["python"], "-s", runner)
        return value

    def sanity_paths(self) -> SanityPaths:
        python = self.dependency("Python")
        return ["bin/isympy"], [f"lib/python{leading(python.version, 2)}/site-packages/sympy"] if python else []

    def sanity_commands(self) -> list[str]:
        return ["isympy --help"]
