"""WRF, the Weather Research and Forecasting model."""

import re
from pathlib import Path
from typing import Any, Literal

from stoker.builders import (
    Actions,
    Builder,
    Find,
    Parameter,
    Remove,
    SanityPaths,
    SetEnv,
    Substitute,
    at_least,
    quoted,
    words,
)
from stoker.builders.science.make_variables import assign, literal
from stoker.builders.science.testing import expect_output, launch, ranks_environment
from stoker.builders.science.weather import configure_from_menu, jasper_variables, netcdf_variables, wrf_folder

_IDEAL_CASE = "em_b_wave"  # the one that the installed ideal.exe is for
_NO_TESTS = ("em_real", "em_esmf_exp", "em_scm_xy", "em_fire", _IDEAL_CASE)  # most need input that isn't there
_RESULTS = ("wrfinput_*", "wrfout_*", "wrfrst_*", "rsl.*", "namelist.output")


class WRF(Builder):
    oldest = "4"
    parameters = {"buildininstalldir": True, "runtest": True}

    buildtype = Parameter[Literal["serial", "smpar", "dmpar", "dm+sm"] | None](None)
    rewriteopts = Parameter[bool](True)

    @property
    def _has_mpi(self) -> bool:
        return self.buildtype in ("dmpar", "dm+sm")

    def _netcdf(self) -> dict[str, str]:
        """Later releases look for the Fortran library in $NETCDF, and have another variable for that of C."""
        found = netcdf_variables(self)
        return (
            found | {"NETCDF": found["NETCDFF"], "NETCDF_C": found["NETCDF"]}
            if at_least(self.version, "4.5.2")
            else found
        )

    def configure(self) -> Actions:
        if not self.buildtype:
            raise self.error("buildtype must be set", "buildtype", "it is serial, smpar, dmpar or dm+sm")
        roots = {name.upper(): str(found.root) for name in ("HDF5", "PnetCDF") if (found := self.dependency(name))}
        grib2 = jasper_variables(jasper.root) if (jasper := self.dependency("JasPer")) else {}
        yield SetEnv({**self._netcdf(), **roots, **grib2, "WRFIO_NCD_LARGE_FILE_SUPPORT": "1"})
        compiler = self.toolchain.compiler
        entry = rf"(\d+)\. +\({re.escape(self.buildtype)}\).*\({compiler.fortran}/{compiler.c}\)"
        yield from configure_from_menu(self, [entry], "1" if self._has_mpi else "0")  # basic nesting, or none
        replacements = [assign("SCC|CCOMP", compiler.c), assign("SFC", compiler.fortran), ("/lib/cpp", "cpp")]
        if mpi := self.toolchain.mpi:
            replacements += [assign("DM_FC", mpi.fortran), assign("DM_CC", f"{mpi.c} -DMPI2_SUPPORT")]
        if self.rewriteopts:
            replacements += [self._instead_of_o3("FCOPTIM", "FFLAGS"), self._instead_of_o3("CFLAGS_LOCAL", "CFLAGS")]
        yield Substitute(self.start_dir / "configure.wrf", tuple(replacements))
        if self.dependency("tcsh"):
            yield Substitute(self.start_dir / "compile", ((r"^#!/bin/csh.*", "#!/usr/bin/env tcsh"),))

    def _instead_of_o3(self, name: str, variable: str) -> tuple[str, str]:
        flags = self.env.get(variable, "")
        if self.toolchain.compiler.family == "Intel" and "-O3" in flags:  # or its arrays overflow the stack
            flags += " -heap-arrays"
        return rf"^({name}.*)[ \t]-O3(?=\s)", rf"\g<1> {literal(flags)}"

    def _compile(self, target: str) -> Actions:
        script = quoted(self.start_dir / "compile")
        yield self.run(self.before_step("build"), script, "-j", self.templates()["parallel"], target)

    def build(self) -> Actions:
        for target in ("wrf", "em_real", _IDEAL_CASE):
            yield from self._compile(target)

    def test(self) -> Actions:
        """Each idealised case is compiled and run. The last leaves ideal.exe as the build made it."""
        if not self.option("runtest"):
            return
        cases = [path.name for path in (yield Find("em_*", self.start_dir / "test", "dir"))]
        cases = [case for case in cases if case not in _NO_TESTS and not (self.buildtype != "serial" and "2d_" in case)]
        folder = self.start_dir / "run"
        if self._has_mpi:
            steps = f"{launch(self, 1)} ./ideal.exe && {launch(self, 2)} ./wrf.exe && tail rsl.error.0000"
        else:
            steps = "./ideal.exe && ./wrf.exe"
        for case in (*cases, _IDEAL_CASE):
            yield from self._compile(quoted(case))
            command = words('ulimit -s "$(ulimit -Hs)" &&', self.before_step("test"), steps)
            run = self.run(command, cwd=folder, env=ranks_environment(self), tests=True)
            yield from expect_output(self, run, "SUCCESS COMPLETE WRF")
            for pattern in _RESULTS:
                for path in (yield Find(pattern, folder)):
                    yield Remove(path)

    def search_paths(self) -> dict[str, Any]:
        return {name: f"{wrf_folder(self.version)}/main" for name in ("PATH", "LD_LIBRARY_PATH")}

    def module_variables(self) -> dict[str, str | Path]:
        return {**self._netcdf()}

    def sanity_paths(self) -> SanityPaths:
        top, files = (
            wrf_folder(self.version),
            ("libwrflib.a", "ideal.exe", "ndown.exe", "real.exe", "tc.exe", "wrf.exe"),
        )
        return [f"{top}/main/{file}" for file in files], [f"{top}/main", f"{top}/run"]
