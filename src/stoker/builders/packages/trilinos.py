"""Trilinos."""

from stoker.builders import Actions, CMakeMake, Loaded, Options, Parameter, SanityPaths, at_least, words
from stoker.builders.numerics.libraries import library_names, named_dependencies
from stoker.builders.numerics.suites import allow_ranks

_OF_SUITESPARSE = ("umfpack", "cholmod", "colamd", "amd", "ccolamd", "camd", "suitesparseconfig", "rt")
_PACKAGES = "Amesos Anasazi AztecOO Belos Epetra Galeri Ifpack Isorropia Kokkos LOCA NOX Pamgen RTOp Sacado Shards"
_PACKAGES += " Stratimikos Teuchos Tpetra Triutils Zoltan"
_RETIRED = "Intrepid Komplex ML Moertel Rythmos"
# The packages whose libraries have other names than their own.
_LIBRARIES = {
    "Galeri": "galeri-epetra galeri-xpetra",
    "Kokkos": "kokkoscore",
    "Teuchos": "teuchoscomm teuchoscore teuchosnumerics teuchosparameterlist teuchosremainder",
}


class Trilinos(CMakeMake):
    """Each dependency is turned on as a third-party library (TPL)."""

    oldest = "12.12"

    all_exts = Parameter[bool](True)
    build_tests = Parameter[bool](True)
    forward_deps = Parameter[bool](True)
    openmp = Parameter[bool](True)
    skip_exts = Parameter[list[str]]([])
    verbose = Parameter[bool](False)

    def definitions(self) -> Options:
        serial, openmp = ("SERIAL", "OPENMP") if at_least(self.version, "14") else ("Serial", "OpenMP")
        switches = {
            "Trilinos_VERBOSE_CONFIGURE": self.verbose,
            "Trilinos_VERBOSE_MAKEFILE": self.verbose,
            f"Kokkos_ENABLE_{serial}": True,
            "Tpetra_INST_SERIAL": True,
            "Trilinos_ENABLE_OpenMP": self.openmp,
            f"Kokkos_ENABLE_{openmp}": self.openmp,
            "TPL_ENABLE_MPI": self.toolchain_option("usempi"),
            "Trilinos_ENABLE_TESTS": self.build_tests,
            "Trilinos_ENABLE_ALL_FORWARD_DEP_PACKAGES": self.forward_deps,
            "Trilinos_ENABLE_ALL_PACKAGES": self.all_exts,
        }
        flags = {"C": "CFLAGS", "CXX": "CXXFLAGS", "Fortran": "FFLAGS"}
        return {
            **{f"CMAKE_{language}_FLAGS": self.env.get(variable) for language, variable in flags.items()},
            **{f"{name}:BOOL": True for name, is_on in switches.items() if is_on},
            **{f"Trilinos_ENABLE_{name}:BOOL": False for name in self.skip_exts},
            **self._linear_algebra(),
            **self._third_parties(),
        }

    def _linear_algebra(self) -> Options:
        values: dict[str, object] = {}
        gcc = self.dependency("GCC") if self.toolchain.compiler.family == "GCC" else None
        for kind in ("BLAS", "LAPACK"):
            if names := library_names(self, f"{kind}_MT" if self.openmp else kind):
                values[f"TPL_ENABLE_{kind}:BOOL"] = True
                values[f"{kind}_LIBRARY_DIRS"] = [self.env.get(f"{kind}_LIB_DIR"), gcc and gcc.root / "lib64"]
                values[f"{kind}_LIBRARY_NAMES"] = [*names, gcc and "libgfortran.a"]
        if scalapack := self.dependency("ScaLAPACK"):
            values |= _third_party("SCALAPACK", scalapack)
        return values

    def _third_parties(self) -> Options:
        values: dict[str, object] = {}
        if sparse := self.dependency("SuiteSparse"):
            metis = self.dependency("METIS") or self.dependency("ParMETIS")
            for name in ("UMFPACK", "Cholmod"):
                values |= _third_party(name, sparse)
                values[f"{name}_LIBRARY_NAMES:STRING"] = [*_OF_SUITESPARSE, metis and "libmetis.a"]
        for found in named_dependencies(self):
            if found is not sparse:
                values |= _third_party("Scotch" if found.name == "SCOTCH" else found.name, found)
        return values

    def test(self) -> Actions:
        yield from allow_ranks(self)
        yield from super().test()

    def sanity_paths(self) -> SanityPaths:
        packages = words(_PACKAGES, not at_least(self.version, "15") and _RETIRED).split() if self.all_exts else []
        names = words([_LIBRARIES.get(name, name.lower()) for name in packages if name not in self.skip_exts])
        suffix = "so" if self.build_shared_libs else "a"
        return [f"lib/lib{name}.{suffix}" for name in names.split()], ["bin", "include"]


def _third_party(name: str, found: Loaded) -> Options:
    return {
        f"TPL_ENABLE_{name}:BOOL": True,
        f"{name}_INCLUDE_DIRS:PATH": found.root / "include",
        f"{name}_LIBRARY_DIRS:PATH": found.root / "lib",
    }
