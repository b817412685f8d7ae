"""WPS, which prepares the input of WRF."""

import re
from pathlib import Path
from typing import Any, Literal

from stoker.builders import (
    Actions,
    Builder,
    Copy,
    Find,
    Link,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Source,
    Substitute,
    Unpack,
    as_list,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler, required
from stoker.builders.science.make_variables import assign, literal
from stoker.builders.science.testing import expect_output, fail_tests, launch, ranks_environment
from stoker.builders.science.weather import configure_from_menu, jasper_variables, netcdf_variables, wrf_folder

_SITE = "https://www2.mmm.ucar.edu/wrf/src"
_TEST_DATA = [f"{_SITE}/data/avn_data.tar.gz", f"{_SITE}/wps_files/geog_high_res_mandatory.tar.gz"]


def _test_data(part: Part, urls: object) -> list[Source]:
    """The weather of some days, and the land."""
    wanted = (as_list(urls) or _TEST_DATA) if part.parameters.get("runtest", True) else []
    return [Source(name, part.name, (folder,)) for folder, _, name in (url.rpartition("/") for url in wanted)]


class WPS(Builder):
    oldest = "4"
    parameters = {"buildininstalldir": True, "runtest": True}

    buildtype = Parameter[Literal["smpar", "dmpar"] | None](None)
    testdata = Parameter[list[str]]([])

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        return tuple(_test_data(part, part.parameters.get("testdata")))

    def configure(self) -> Actions:
        if not self.buildtype:
            raise self.error("buildtype must be set", "buildtype", "it is smpar or dmpar")
        wrf, jasper, netcdf = required(self, "WRF"), required(self, "JasPer"), netcdf_variables(self)
        folders = {"NETCDFF_DIR": netcdf["NETCDFF"], "WRF_DIR": str(wrf.root / wrf_folder(wrf.version))}
        yield SetEnv({**netcdf, **folders, **jasper_variables(jasper.root)})
        packers = [found.root for name in ("zlib", "libpng") if (found := self.dependency(name))]
        libraries = literal(words(f"-L{jasper.root}/lib -ljasper", [f"-L{root}/lib" for root in packers], "-lpng"))
        link = (r"^([ \t]*(?:-L\.[ \t]*-l\$\(LIBTARGET\)|\$\(COMPRESSION_LIBS\)))(?=[ \t]*;)", rf"\1 {libraries}")
        yield Substitute(self.start_dir / "ungrib/src/Makefile", (link,))
        compiler = self.toolchain.compiler
        intel = "Intel oneAPI compilers" if compiler.fortran == "ifx" else "Intel (?:Classic )?compilers?"
        label, kind = by_compiler(self, {"GCC": "gfortran", "Intel": intel}), self.buildtype.replace("smpar", "serial")
        machines = (re.escape(self.arch), "x86_64")  # it has no entry for most others, and that one serves them
        yield from configure_from_menu(
            self, [rf"(\d+)\. +Linux[^\n]*{each}[^\n]*, {label} +\({kind}\)" for each in machines]
        )
        c, fortran = (self.env.get(f"MPI{n}" if kind == "dmpar" else n, "") for n in ("CC", "F90"))
        values = {
            "SCC": words(compiler.c, "-I$(JASPERINC)", [f"-I{root}/include" for root in packers]),
            "SFC": compiler.fortran,
            "DM_FC|FC": fortran,
            "DM_CC|CC": c,
            "CPP": "cpp -P -traditional",
        }
        yield Substitute(self.start_dir / "configure.wps", tuple(assign(*each) for each in values.items()))

    def build(self) -> Actions:
        yield self.run_step("build", "csh ./compile")

    def test(self) -> Actions:
        """Its three programs prepare one domain."""
        if not (data := _test_data(self.part, self.testdata)):
            return
        folder = self.context.scratch_dir / "trial"
        for source in data:
            yield Unpack(source, folder)
        weather = yield Find("**/fnl_*", folder, "file", (folder / "fnl_20000124_12_00",))
        land = yield Find("WPS_GEOG*", folder, "dir", (folder / "WPS_GEOG",))
        times = sorted(
            found for path in weather for found in re.findall(r"_(\d\d)?(\d\d)(\d\d)(\d\d)_(\d\d)", path.name)
        )
        if not (times and land):
            yield from fail_tests(self, "the test data has no files fnl_DATE_HOUR, or no folder WPS_GEOG")
            return
        start, end = (f"'{t[0] or '20'}{t[1]}-{t[2]}-{t[3]}_{t[4]}:00:00'" for t in (times[0], times[-1]))
        values = {"max_dom": 1, "start_date": start, "end_date": end, "interval_seconds": 21600}
        yield Copy(self.start_dir / "namelist.wps", folder / "namelist.wps")
        edits = [assign(name, f"{value},") for name, value in {**values, "geog_data_path": f"'{land[0]}'"}.items()]
        yield Substitute(folder / "namelist.wps", tuple(edits))
        for name in ("geogrid", "metgrid"):
            yield Copy(self.start_dir / name / f"{name.upper()}.TBL.ARW", folder / name / f"{name.upper()}.TBL", False)
        yield Link(folder / "Vtable", str(self.start_dir / "ungrib/Variable_Tables/Vtable.GFS"))
        yield self.run("csh", quoted(self.start_dir / "link_grib.csh"), [*map(quoted, weather)], cwd=folder)
        for name in ("geogrid", "ungrib", "metgrid"):
            launcher = self.buildtype == "dmpar" and name != "ungrib" and launch(self, 1)
            program = quoted(self.start_dir / f"{name}.exe")
            run = self.run_step("test", launcher, program, cwd=folder, env=ranks_environment(self), tests=True)
            yield from expect_output(self, run, f"Successful completion of {name}")

    def search_paths(self) -> dict[str, Any]:
        top = f"WPS-{self.version}"
        return {"PATH": [top, f"{top}/util"], "LD_LIBRARY_PATH": top}

    def module_variables(self) -> dict[str, str | Path]:
        return {**netcdf_variables(self)}

    def sanity_paths(self) -> SanityPaths:
        return [f"WPS-{self.version}/{name}.exe" for name in ("geogrid", "metgrid", "ungrib")], []
