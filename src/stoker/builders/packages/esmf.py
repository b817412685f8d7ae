"""ESMF, the Earth System Modeling Framework."""

from pathlib import Path

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Parameter, SanityPaths, SetEnv, words

_COMPILERS = {"GCC": "gfortran", "LLVM": "llvm"}
_PROGRAMS = "PrintInfo PrintInfoC Regrid RegridWeightGen Scrip2Unstruct WebServController"


class ESMF(ConfigureMake):
    """Its makefiles take every choice from the environment."""

    oldest = "8.1"
    ignores = OF_CONFIGURE
    disable_lapack = Parameter[bool](False)

    def configure(self) -> Actions:
        family, mpi = self.toolchain.compiler.family, self.toolchain.mpi
        lapack = not self.disable_lapack and self.env.get("LIBLAPACK_MT")
        pio = self.dependency("ParallelIO")
        choices = {
            "DIR": self.start_dir,
            "INSTALL_PREFIX": self.install_dir,
            **{f"INSTALL_{folder.upper()}DIR": folder for folder in ("bin", "lib", "mod")},
            "COMPILER": _COMPILERS.get(family, family.lower()),
            "F90COMPILEOPTS": self.env.get("F90FLAGS"),
            "CXXCOMPILEOPTS": self.env.get("CXXFLAGS"),
            "COMM": mpi.family.lower() if mpi else "mpiuni",
            "LAPACK": lapack and "user",
            "LAPACK_LIBS": lapack and words(self.env.get("LDFLAGS"), lapack),
            "NETCDF": self.dependency("netCDF") and "nc-config",
            "PNETCDF": self.dependency("PnetCDF") and "pnetcdf-config",
            "PIO": "external" if pio else mpi and self.dependency("netCDF") and "internal",
            "PIO_INCLUDE": pio and pio.root / "include",
            "PIO_LIBPATH": pio and pio.root / "lib",
        }
        yield SetEnv({f"ESMF_{name}": str(value) for name, value in choices.items() if value})
        yield self.run(self.before_step("config"), "make info")

    def module_variables(self) -> dict[str, Path]:
        return {"ESMFMKFILE": self.install_dir / "lib/esmf.mk"}

    def sanity_paths(self) -> SanityPaths:
        programs = [f"bin/ESMF_{name}" for name in _PROGRAMS.split()]
        return [*programs, "lib/esmf.mk", "lib/libesmf.a", "lib/libesmf.so"], ["include", "mod"]
