"""Ferret."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, SanityPaths, Substitute, leading, words
from stoker.builders.science.libraries import required
from stoker.builders.science.make_variables import Replacement, assign, literal


class Ferret(ConfigureMake):
    """It is configured by editing makefiles, once for the program and once for its external functions."""

    oldest = "7.5"
    ignores = OF_CONFIGURE

    def configure(self) -> Actions:
        platform = "x86_64-linux"  # the only one that it has for Linux
        c, cxx, fortran, linker_flags = (self.env.get(name, "") for name in ("CC", "CXX", "FC", "LDFLAGS"))
        site = {
            "BUILDTYPE": platform,
            "DIR_PREFIX": self.start_dir,
            "INSTALL_FER_DIR": self.install_dir,
            **({"HDF5_LIBDIR": hdf5.root / "lib"} if (hdf5 := self.dependency("HDF5")) else {}),
            "NETCDF_LIBDIR": required(self, "netCDF-Fortran").root / "lib",
            "CC": c,
            "FC": fortran,
        }
        tools = (
            *(assign(name, value) for name, value in {"CC": c, "CXX": cxx, "F77|FC": fortran}.items()),
            self._flags_for("CFLAGS[ \t]*=", "CFLAGS"),
            self._flags_for("(?:PPLUS_)?FFLAGS[ \t]*=", "FFLAGS"),
            assign("LDFLAGS", words("-fPIC", linker_flags, "-lnetcdff -lnetcdf -lhdf5_hl -lhdf5")),
            (r"^([ \t]*)CDFLIB", r"\1NONEED"),  # it names static libraries
        )
        for folder in (self.start_dir, self.start_dir / "external_functions/ef_utility"):
            yield Copy(folder / "site_specific.mk.in", folder / "site_specific.mk")
            yield Substitute(folder / "site_specific.mk", tuple(assign(*setting) for setting in site.items()))
            yield Substitute(folder / f"platform_specific.mk.{platform}", tools)
        x11 = self.dependency("X11")
        shell = {"CC": c, "FC": fortran, "CFLAGS": self.env.get("CFLAGS", ""), "CPPFLAGS": self.env.get("CPPFLAGS", "")}
        shell["LD_X11"] = words(x11 and f"-L{x11.root}/lib", "-lX11")
        quoted = [(rf"^({name}[ \t]*)=.*", rf"\1='{literal(value)}'") for name, value in shell.items()]
        yield Substitute(
            self.start_dir / f"xgks/CUSTOMIZE.{platform}", (self._flags_for("FFLAGS[ \t]*='", "FFLAGS"), *quoted)
        )
        continued = [(rf"^([ \t]*{n})=.*", rf"\1='{literal(v)}' \\") for n, v in (("CC", c), ("LDFLAGS", linker_flags))]
        yield Substitute(self.start_dir / "gksm2ps/Makefile", (self._flags_for('CFLAGS="', "CFLAGS"), *continued))

    def _flags_for(self, start: str, variable: str) -> Replacement:
        """The toolchain's flags take the place of all up to -m64."""
        return rf"^([ \t]*{start}).*-m64 ", rf"\g<1>{literal(self.env.get(variable, ''))} "

    def sanity_paths(self) -> SanityPaths:
        major, _, rest = leading(self.version, 3).partition(".")
        return [f"bin/ferret_v{major}.{rest.replace('.', '')}"], []
