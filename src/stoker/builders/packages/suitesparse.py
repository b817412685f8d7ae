"""SuiteSparse."""

from stoker.builders import (
    CMAKE,
    CORES,
    MAKE,
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Expanded,
    Options,
    Parameter,
    SanityPaths,
    Step,
    at_least,
    words,
)
from stoker.builders.numerics.libraries import blas_vendor

_LIBRARIES = "amd btf camd ccolamd cholmod colamd cxsparse klu ldl rbio spqr umfpack"


class SuiteSparse(ConfigureMake):
    """There is nothing to configure, so `configopts` is not used. From version 6 on, make runs CMake for each part."""

    oldest = "5.1.2"
    ignores = OF_CONFIGURE

    cmake_options = Parameter[str]("")

    @property
    def uses_cmake(self) -> bool:
        return at_least(self.version, "6")

    def configure(self) -> Actions:
        yield from ()

    def before_step(self, step: Step) -> str:
        if step != "build":
            return super().before_step(step)
        if not self.uses_cmake:
            return words(super().before_step(step), "AUTOCC=no")  # or it prefers icc, if there is one
        own = {"CMAKE_INSTALL_PREFIX": self.install_dir, "BLA_VENDOR": blas_vendor(self)}
        options = words(CMAKE.format(own, self.cmake_options), self.cmake_options)
        return words(super().before_step(step), MAKE.format({"CMAKE_OPTIONS": Expanded(options)}))

    def build(self) -> Actions:
        if not self.uses_cmake:
            yield from super().build()
            return
        for target in self.build_cmd_targets or [""]:  # the parts are built in turn, each with this many jobs
            yield self.run_step("build", self.build_cmd or "make", target, env={"JOBS": CORES})

    def build_options(self) -> Options:
        if self.uses_cmake:
            return {}
        metis = self.dependency("ParMETIS") or self.dependency("METIS")
        return {
            "BLAS": self.env.get("LIBBLAS_MT"),
            "LAPACK": self.env.get("LIBLAPACK_MT"),
            "MY_METIS_LIB": metis and metis.root / "lib/libmetis.a",
            "MY_METIS_INC": metis and metis.root / "include",
        }

    def install_options(self) -> Options:
        places = {"INSTALL": self.install_dir, "CMAKE_OPTIONS": f"-DCMAKE_INSTALL_PREFIX={self.install_dir}"}
        return {} if self.uses_cmake else {**places, **self.build_options()}

    def sanity_paths(self) -> SanityPaths:
        return [f"lib/lib{name}.so" for name in _LIBRARIES.split()], []
