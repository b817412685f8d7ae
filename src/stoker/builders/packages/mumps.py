"""MUMPS."""

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    Expanded,
    Options,
    SanityPaths,
    at_least,
    words,
)

_ARITHMETICS = "cdsz"


class MUMPS(ConfigureMake):
    """A sample makefile is used, and its variables are overruled. Without `usempi` it is the sequential library."""

    ignores = [*OF_CONFIGURE, "install_cmd"]

    @property
    def with_mpi(self) -> bool:
        return bool(self.toolchain_option("usempi"))

    @property
    def by_intel(self) -> bool:
        return self.toolchain.compiler.family == "Intel"

    def configure(self) -> Actions:
        sample = f"Makefile.{'INTEL' if self.by_intel else 'debian'}.{'PAR' if self.with_mpi else 'SEQ'}"
        yield Copy(self.start_dir / "Make.inc" / sample, self.start_dir / "Makefile.inc")

    def build_options(self) -> Options:
        """The shell fills in the flags, as recipes add to them in `prebuildopts`."""
        scalapack = Expanded("-L$SCALAPACK_LIB_DIR $LIBSCALAPACK" if self.with_mpi else "")
        stubs = self.start_dir / "libseq"  # of MPI
        sequential = [] if self.with_mpi else [Expanded("-L$LAPACK_LIB_DIR $LIBLAPACK"), f"-L{stubs} -lmpiseq"]
        c_has_main = "-nofor-main" if self.by_intel else None
        openmp = self.toolchain.compiler.openmp if self.toolchain_option("openmp") else None
        return {
            **self._orderings(),
            "CC": Expanded("$MPICC" if self.with_mpi else "$CC"),
            **dict.fromkeys(("FC", "FL"), Expanded("$MPIF77" if self.with_mpi else "$F77")),
            "SCALAP": scalapack,
            "INCPAR": "",
            "LIBPAR": scalapack,
            "INCSEQ": "" if self.with_mpi else f"-I{stubs}",
            "LIBSEQ": sequential,
            "LIBBLAS": Expanded("-L$BLAS_LIB_DIR $LIBBLAS"),
            "LIBOTHERS": Expanded("$LIBS"),
            "OPTF": Expanded(words("$FFLAGS", self.by_intel and "-Dintel_", "-DALLOW_NON_INIT", c_has_main)),
            "OPTL": [Expanded("$LDFLAGS"), c_has_main, openmp, *sequential],
            "OPTC": Expanded("$CFLAGS"),
        }

    def _orderings(self) -> Options:
        """A library that is no dependency gets empty variables, as the sample names the host's."""
        scotch, parmetis = self.dependency("SCOTCH"), self.dependency("ParMETIS")
        metis = parmetis or self.dependency("METIS")
        of_scotch = words(self.with_mpi and "-lptesmumps -lptscotch -lptscotcherr", "-lesmumps -lscotch -lscotcherr")
        return {
            "SCOTCHDIR": scotch or "",
            "LSCOTCH": f"-L{scotch.root}/lib {of_scotch}" if scotch else "",
            "ISCOTCH": f"-I{scotch.root}/include" if scotch else "",
            "LMETISDIR": metis or "",
            "LMETIS": words(f"-L{metis.root}/lib", parmetis and "-lparmetis", "-lmetis") if metis else "",
            "IMETIS": f"-I{metis.root}/include" if metis else "",
            "ORDERINGSF": words(
                "-Dpord",
                scotch and ("-Dptscotch" if self.with_mpi else "-Dscotch"),
                metis and ("-Dparmetis" if parmetis else "-Dmetis"),
            ),
        }

    def install(self) -> Actions:
        for folder in ("include", "lib", "doc"):
            yield Copy(self.start_dir / folder, self.install_dir / folder)
        if not self.with_mpi:
            yield Copy(self.start_dir / "libseq/libmpiseq.a", self.install_dir / "lib/libmpiseq.a")

    def sanity_paths(self) -> SanityPaths:
        kinds = ["c", "struc"] + ["root"] * (not at_least(self.version, "5.8"))
        headers = [f"{letter}mumps_{kind}" for letter in _ARITHMETICS for kind in kinds]
        libraries = [f"{letter}mumps" for letter in _ARITHMETICS]
        files = [f"include/{name}.h" for name in (*headers, "mumps_compat", "mumps_c_types")]
        return files + [f"lib/lib{name}.a" for name in (*libraries, "mumps_common", "pord")], []
