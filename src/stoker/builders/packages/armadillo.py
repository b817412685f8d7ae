"""Armadillo."""

from stoker.builders import CMakeMake, Options, SanityPaths


class Armadillo(CMakeMake):
    library = "armadillo"

    def definitions(self) -> Options:
        boost = self.dependency("Boost")
        of_boost = (
            {"Boost_DIR": boost, "BOOST_INCLUDEDIR": boost.root / "include", "Boost_DEBUG": True} if boost else {}
        )
        return {**of_boost, **self.linear_algebra()}

    def linear_algebra(self) -> Options:
        return {"BLAS_LIBRARY:PATH": self.env.get("LIBBLAS"), "LAPACK_LIBRARY:PATH": self.env.get("LIBLAPACK")}

    def sanity_paths(self) -> SanityPaths:
        return [f"include/{self.library}", f"lib/lib{self.library}.so"], [f"include/{self.library}_bits"]
