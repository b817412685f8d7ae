"""FFTW's MPI libraries, on top of a serial FFTW."""

from stoker.builders import Actions, Remove, SanityPaths
from stoker.builders.packages.fftw import FFTW


class FFTWMPI(FFTW):
    """FFTW can only be built whole. Its serial libraries stay, as $FFT_LIB_DIR must lead to both kinds."""

    parameters = {"with_openmp": False, "with_threads": False}

    def has_quad(self) -> bool:
        return False

    def prepare(self) -> Actions:
        if not self.toolchain.mpi:
            raise self.error("FFTW.MPI needs MPI", "toolchain", "use a toolchain such as gompi")
        if not any(dependency.name == "FFTW" for dependency in self.recipe.dependencies):
            raise self.error("FFTW.MPI needs the serial FFTW", "dependencies", "add FFTW to `dependencies`")
        yield from super().prepare()

    def post_install(self) -> Actions:
        for name in ("bin", "share", "lib/pkgconfig", "lib/cmake"):
            yield Remove(self.install_dir / name)

    def libraries(self, precision: str) -> list[str]:
        return ["_mpi"]

    def sanity_paths(self) -> SanityPaths:
        return [*self.headers(), *self.library_files()], []
