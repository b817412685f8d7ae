"""NCL, the NCAR Command Language."""

import re
from pathlib import Path

from stoker.builders import Actions, Builder, Read, SanityPaths, Substitute, Write, words
from stoker.builders.science.libraries import by_compiler, required

_LIBRARIES = ("HDF5", "JasPer", "netCDF", "HDF", "g2lib", "g2clib", "Szip", "UDUNITS", "netCDF-Fortran", "GDAL")
_LINKED = {"netCDF-Fortran": "-lnetcdff -lnetcdf", "GDAL": "-lgdal"}
_LEFT_OUT = ("RasterHDF", "HDF4", "TRIANGLE", "HDFEOS", "HDFEOS5")


class NCL(Builder):
    """Its makefiles are written by ymake from macros, in a file for the platform and one for the site."""

    oldest = "6.4"

    def configure(self) -> Actions:
        folder = self.start_dir / "config"
        yield self.run("make -f Makefile.ini", cwd=folder)
        yield self.run('./ymake -config "$PWD"', cwd=folder)
        makefile = yield Read(folder / "Makefile", placeholder='SYSTEM_INCLUDE = "LINUX"')
        if not (platform := re.search(r'^SYSTEM_INCLUDE\s*=\s*"(.+)"', makefile or "", re.MULTILINE)):
            raise self.error(f"ymake does not know this machine: {folder}/Makefile has no SYSTEM_INCLUDE")
        compilers = self._compilers()
        yield Substitute(folder / platform[1], ((rf"^#define[ \t]+({'|'.join(compilers)})\b.*\n", ""),))
        yield Write(folder / platform[1], "\n" + _macros(compilers), append=True)
        site = f"#ifdef FirstSite\n#endif /* FirstSite */\n#ifdef SecondSite\n{_macros(self._site())}"
        yield Write(folder / "Site.local", site + "#endif /* SecondSite */\n")
        yield self.run("./config/ymkmf")

    def _compilers(self) -> dict[str, object]:
        variables = {"CCompiler": "CC", "CxxCompiler": "CXX", "FCompiler": "F90", "CcOptions": "CFLAGS"}
        variables |= {"FcOptions": "FFLAGS", "ExtraSysLibraries": "LDFLAGS"}
        return {
            **{macro: self.env.get(variable, "") for macro, variable in variables.items()},
            "COptimizeFlag": "",
            "FOptimizeFlag": "",
            "CtoFLibraries": by_compiler(self, {"GCC": "-lgfortran -lm", "Intel": "-lm -lifcore -lifport"}),
        }

    def _site(self) -> dict[str, object]:
        required(self, "netCDF")
        found = [each for each in map(self.dependency, _LIBRARIES) if each]
        return {
            "YmakeRoot": self.install_dir,
            "LibSearch": words([[f"-L{each.root}/lib", _LINKED.get(each.name)] for each in found]),
            "IncSearch": words([f"-I{each.root}/include" for each in found]),
            "HDFlib": "",
            "HDFEOSlib": "",
            "UdUnitslib": "-ludunits2",
            **{f"Build{name}": 1 for name in ("NCL", "GRIB2", "ESMF")},
            **{f"Build{name}": 0 for name in _LEFT_OUT},
        }

    def install(self) -> Actions:
        """One target compiles and installs."""
        yield self.run_step("install", "make Everything")

    def module_variables(self) -> dict[str, Path]:
        return {"NCARG_ROOT": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/fontc", "bin/ncl", "lib/libncarg.a", "lib/libncl.a"], ["include/ncarg", "lib/ncarg/fontcaps"]


def _macros(values: dict[str, object]) -> str:
    return "".join(f"#define {name} {value}".rstrip() + "\n" for name, value in values.items())
