"""netCDF's library for Fortran."""

from stoker.builders import Actions, ConfigureMake, Options, SanityPaths, SetEnv, words


class NetCDFFortran(ConfigureMake):
    def prepare(self) -> Actions:
        if self.toolchain.compiler.family == "GCC":  # cfortran.h asks which compiler it serves
            yield SetEnv({"CPPFLAGS": words(self.env.get("CPPFLAGS"), "-DgFortran")})

    def configure_options(self) -> Options:
        return {
            "--with-pic": bool(self.toolchain_option("pic")) or None,
            "FCFLAGS": self.env.get("FFLAGS"),
            "FC": self.env.get("F90"),
        }

    def sanity_paths(self) -> SanityPaths:
        headers = [f"include/{name}" for name in ("netcdf.inc", "netcdf.mod", "typesizes.mod")]
        return ["bin/nf-config", *headers, "lib/libnetcdff.a", "lib/libnetcdff.so"], []
