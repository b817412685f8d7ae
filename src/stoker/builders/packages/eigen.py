from stoker.builders import Actions, CMakeMake, Options, SanityPaths, Substitute

_HEADERS = ("Cholesky", "Core", "Dense", "Eigen", "Eigenvalues", "Geometry", "LU", "QR", "SVD", "Sparse")


class Eigen(CMakeMake):
    """Eigen's headers go to include/, not include/eigen3/, so that CPATH leads to them."""

    oldest = "3.3.4"

    def definitions(self) -> Options:
        return {"INCLUDE_INSTALL_DIR": "include"}

    def configure(self) -> Actions:
        # CMake would make a relative PATH absolute, starting from the object folder.
        as_text = (r'CACHE PATH (?="The directory relative to CMAKE)', "CACHE STRING ")
        yield Substitute(self.start_dir / "CMakeLists.txt", (as_text,))
        yield from super().configure()

    def sanity_paths(self) -> SanityPaths:
        files = [f"include/Eigen/{name}" for name in _HEADERS]
        files += ["include/signature_of_eigen3_matrix_library", "share/eigen3/cmake/Eigen3Config.cmake"]
        return [*files, "share/pkgconfig/eigen3.pc"], []

    def sanity_commands(self) -> list[str]:
        doubled_prefix = "${PACKAGE_PREFIX_DIR}/${PACKAGE_PREFIX_DIR}"
        return [f"! grep -q -r '{doubled_prefix}' {self.install_dir}/share/eigen3/cmake"]
