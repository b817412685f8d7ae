"""MetalWalls."""

from typing import Any

from stoker.builders import OF_CONFIGURE, Actions, Copy, MakeCp, SanityPaths, SetEnv, Substitute, Write, words
from stoker.builders.science.libraries import by_compiler, loose_arguments
from stoker.builders.science.make_variables import assignments
from stoker.builders.science.testing import ranks_environment


class MetalWalls(MakeCp):
    ignores = [*OF_CONFIGURE, "install_cmd", "with_configure"]

    @property
    def _has_python(self) -> bool:
        return self.dependency("f90wrap") is not None

    def configure(self) -> Actions:
        plumed, is_gnu = self.dependency("PLUMED"), by_compiler(self, {"GCC": "gnu", "Intel": "intel"}) == "gnu"
        if plumed:  # PLUMED knows no such engine, but writes the files to link with if it gets an empty patch
            yield Write(self.start_dir / "mw2.diff", "", append=True)
            yield self.run("plumed patch -d mw2.diff --patch --shared --engine mw2")
        values: dict[str, object] = {
            "F90FLAGS": words(self.env.get("FFLAGS"), loose_arguments(self), self._has_python and "-fPIC"),
            "FPPFLAGS": words("-cpp" if is_gnu else "-fpp", plumed and "-DMW_USE_PLUMED"),
            "LDFLAGS": words(self.env.get("LDFLAGS"), self.env.get("LIBLAPACK")),
            **({"F90WRAP": "f90wrap", "F2PY": "f2py"} if self._has_python else {}),
            "FCOMPILER": "gfortran" if is_gnu else "intelem",
            "J": "-J" if is_gnu else "-module ",
        }
        yield Write(self.start_dir / "config.mk", assignments(values, ":="))
        if lacking := [name for name, is_on in (("plumed", plumed), ("python", self._has_python)) if not is_on]:
            suites = (rf"^([ \t]*)(.*\baddTest\(.*(?i:{'|'.join(lacking)}).*)", r"\1pass  # \2")
            yield Substitute(self.start_dir / "tests/regression_tests.py", (suites,))

    def default_target(self) -> str:
        return "python" if self._has_python else ""

    def test(self) -> Actions:
        if self.option("runtest"):
            path = ":".join(filter(None, [str(self.start_dir / "build/python"), self.env.get("PYTHONPATH")]))
            yield SetEnv({"PYTHONPATH": path, **ranks_environment(self)})
        yield from super().test()

    def install(self) -> Actions:
        yield from super().install()
        if self._has_python:
            yield Copy(self.start_dir / "build/python", self.install_dir / "python")

    def search_paths(self) -> dict[str, Any]:
        return {"PYTHONPATH": "python"}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/mw", *["python/metalwalls.py", "python/mw.py"] * self._has_python], []
