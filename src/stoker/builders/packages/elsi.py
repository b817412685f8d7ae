"""ELSI, one interface to several solvers for electronic structure."""

from stoker.builders import Actions, CMakeMake, Options, Parameter, SanityPaths
from stoker.builders.options import shell_words
from stoker.builders.science.libraries import elpa_modules, elpa_name
from stoker.builders.science.testing import ranks_environment

_WITH_PEXSI = "pexsi ptscotch ptscotcherr ptscotchparmetis scotch scotcherr scotchmetis superlu_dist"


class ELSI(CMakeMake):
    """It takes the names of libraries, and the folders to find them in, as lists of its own."""

    parameters = {"build_shared_libs": True}
    build_internal_pexsi = Parameter[bool | None](None)

    def definitions(self) -> Options:
        elpa, ntpoly, pexsi, slepc = map(self.dependency, ("ELPA", "NTPoly", "PEXSI", "SLEPc"))
        if pexsi and self.build_internal_pexsi:
            raise self.error("build_internal_pexsi is set, and PEXSI is a dependency", "build_internal_pexsi")
        if slepc and self.build_internal_pexsi:
            raise self.error("ELSI's own PEXSI can't be linked with SLEPc", "build_internal_pexsi")
        threads, tests = bool(self.toolchain_option("openmp")), bool(self.option("runtest")) or None
        libraries = [elpa_name(threads=threads)] * bool(elpa) + ["pexsi"] * bool(pexsi) + ["NTPoly"] * bool(ntpoly)
        libraries += ["slepc", "petsc"] * bool(slepc) + self._words("-l", "LIBSCALAPACK") + self._words("-l", "LIBS")
        return {
            "ENABLE_TESTS": tests,
            "ENABLE_C_TESTS": tests,
            "USE_EXTERNAL_ELPA": elpa and True,
            "USE_EXTERNAL_NTPOLY": ntpoly and True,
            "USE_EXTERNAL_PEXSI": pexsi and True,
            "ENABLE_PEXSI": bool(pexsi or self.build_internal_pexsi) or None,
            "ENABLE_SIPS": slepc and True,
            "LIBS": libraries,
            "LIB_PATHS": self._words("-L", "LDFLAGS"),
            "INC_PATHS": [*self._words("-I", "CPPFLAGS"), elpa and elpa_modules(elpa, threads=threads)],
        }

    def _words(self, flag: str, variable: str) -> list[str]:
        return [word[2:] for word in shell_words(self.env.get(variable, "")) if word.startswith(flag)]

    def test(self) -> Actions:
        if target := self.option("runtest"):
            command = [self.test_cmd or "make", target if isinstance(target, str) else "test"]
            env = {"CTEST_OUTPUT_ON_FAILURE": "True", **ranks_environment(self)}
            yield self.run_step("test", command, env=env, tests=True)

    def sanity_paths(self) -> SanityPaths:
        modules = ["elsi", "fortjson", "matrixswitch", "omm_ops", "omm_params", "omm_rand"]
        libraries = ["elsi", "fortjson", "MatrixSwitch", "OMM"]
        if self.build_internal_pexsi:
            modules, libraries = [*modules, "elsi_pexsi"], libraries + _WITH_PEXSI.split()
        kind = "so" if self.build_shared_libs else "a"
        return [f"include/{name}.mod" for name in modules] + [f"lib/lib{name}.{kind}" for name in libraries], []
