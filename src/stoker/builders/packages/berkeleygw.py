"""BerkeleyGW."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, MakeDir, Options, Parameter, SanityPaths, words
from stoker.builders.science.libraries import (
    by_compiler,
    elpa_archive,
    elpa_modules,
    hdf5_link_line,
    link_line,
    loose_arguments,
)
from stoker.builders.science.testing import ranks_environment

_PROGRAMS = ("absorption", "epsilon", "kernel", "nonlinearoptics", "parabands", "sigma")


class BerkeleyGW(ConfigureMake):
    """Its generic arch.mk is taken, and every variable in it is overruled on make's command line."""

    oldest = "2"
    ignores = OF_CONFIGURE

    unpacked = Parameter[bool](False)
    with_scalapack = Parameter[bool](True)

    def configure(self) -> Actions:
        yield Copy(self.start_dir / "config/generic.mpi.linux.mk", self.start_dir / "arch.mk")

    def build(self) -> Actions:
        """Both flavours are compiled in one folder, so there is one job."""
        for target in self.build_cmd_targets or ["all-flavors"]:
            yield self.run_step("build", self.build_cmd or "make", target, options=self.build_options())

    def build_options(self) -> Options:
        mpi, threads = bool(self.toolchain_option("usempi")), bool(self.toolchain_option("openmp"))
        hdf5, elpa = self.dependency("HDF5"), self.dependency("ELPA")
        scalapack, mkl = mpi and self.with_scalapack, self.dependency("imkl") and self.env.get("MKLROOT")
        fft = words(self.dependency("fftlib") and self.env.get("FFTLIB"), link_line(self, "LIBFFT"))
        features = {
            "USESCALAPACK": scalapack,
            "UNPACKED": self.unpacked,
            "USEFFTW3": fft,
            "HDF5": hdf5,
            "USEELPA": elpa,
        }
        return {
            "PARAFLAG": words(threads and "-DOMP", mpi and "-DMPI"),
            "C_PARAFLAG": "-DPARA" if mpi else "",
            "DEBUGFLAG": "-DDEBUG -DVERBOSE" if self.toolchain_option("debug") else "",
            "MATHFLAG": [f"-D{name}" for name, is_on in features.items() if is_on],
            "FOPTS": self.env.get("FFLAGS"),
            "C_OPTS": self.env.get("CFLAGS"),
            **self._compilers(),
            "LAPACKLIB": link_line(self, "LIBLAPACK"),
            "SCALAPACKLIB": link_line(self, "LIBSCALAPACK") if scalapack else "",
            "MKLPATH": mkl or None,
            "BLACSDIR": self.env.get("BLACS_LIB_DIR") if mkl else None,
            "BLACS": self.env.get("LIBBLACS") if mkl else None,
            "FFTWINCLUDE": self.env.get("FFTW_INC_DIR"),
            "FFTWLIB": fft,
            "HDF5INCLUDE": hdf5 and hdf5.root / "include",
            "HDF5LIB": hdf5 and hdf5_link_line(hdf5),
            "ELPAINCLUDE": elpa and elpa_modules(elpa, threads=threads),
            "ELPALIB": elpa and elpa_archive(elpa, threads=threads),
        }

    def _compilers(self) -> Options:
        c, cxx, fortran = (self.env.get(name, "") for name in ("CC", "CXX", "F90"))
        vendor = by_compiler(self, {"GCC": "GNU", "Intel": "INTEL"})
        options = {"COMPFLAG": f"-D{vendor}", "LINK": fortran, "C_LINK": cxx}
        if vendor == "INTEL":
            options |= {"MOD_OPT": "-module ", "F90free": f"{fortran} -free", "FCPP": "cpp -C -P -ffreestanding"}
            return options | {"C_COMP": c, "CC_COMP": cxx}
        free_form = words(fortran, "-ffree-form -ffree-line-length-none -fno-second-underscore", loose_arguments(self))
        options |= {"MOD_OPT": "-J ", "F90free": free_form, "FCPP": "cpp -C -nostdinc -nostdinc++"}
        return options | {"C_COMP": f"{c} -std=c99 -fcommon", "CC_COMP": f"{cxx} -std=c++0x -fcommon"}

    def test(self) -> Actions:
        if target := self.option("runtest"):
            yield MakeDir(scratch := self.build_dir / "tmp")
            env = {"BGW_TEST_MPI_NPROCS": "2", "OMP_NUM_THREADS": "2", "TEMPDIRPATH": str(scratch)}
            command = words(self.test_cmd or "make", target if isinstance(target, str) else "check")
            yield self.run_step("test", command, env=env | ranks_environment(self), tests=True)

    def install_options(self) -> Options:
        return {"INSTDIR": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}.{flavour}.x" for name in _PROGRAMS for flavour in ("cplx", "real")], []
