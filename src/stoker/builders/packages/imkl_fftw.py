"""MKL's wrappers for FFTW, built with one compiler and MPI library, apart from the MKL that all toolchains share."""

from pathlib import Path

from stoker.builders import Actions, Builder, Copy, Note, SanityPaths, SetEnv, at_least, exists
from stoker.builders.mkl_interfaces import build_wrappers, wrapper_files


class ImklFFTW(Builder):
    def install(self) -> Actions:
        if not (mkl := self.dependency("imkl")):
            raise self.error("imkl-FFTW needs imkl as a dependency", "dependencies")
        home = Path(self.env.get("MKLROOT") or mkl.root / "mkl/latest")
        sources = home / ("share/mkl/interfaces" if at_least(mkl.version, "2024") else "interfaces")
        if mkl.is_host and not (yield from exists(sources, "dir")):
            yield Note(f"the host's MKL lacks {sources.name}/, so FFTW's interface for MPI is left out", warning=True)
            return
        # The makefiles write beside themselves, and MKL's install is not this build's to change.
        yield Copy(sources, self.build_dir / "interfaces")
        yield SetEnv({"MKLROOT": str(home)})
        yield from build_wrappers(self, self.build_dir / "interfaces", self.install_dir / "lib")

    def sanity_paths(self) -> SanityPaths:
        mkl = self.dependency("imkl")
        return [] if mkl and mkl.is_host else [f"lib/{name}" for name in wrapper_files(self)], []
