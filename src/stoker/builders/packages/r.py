"""R."""

import re
from typing import Any

from stoker.builders import Actions, Language, Note, Options, Read, SanityPaths, SetEnv
from stoker.builders.generic.r_package import R_FILTER

_FEATURES = {"cairo": "cairo", "jpeglib": "libjpeg-turbo", "libpng": "libpng", "libtiff": "LibTIFF"}
_HEADERS = ("R", "Rconfig", "Rdefines", "Rembedded", "Rinterface", "Rinternals", "Rmath", "Rversion")


class R(Language):
    parameters = {"exts_filter": R_FILTER}

    def configure(self) -> Actions:
        if blas := self.env.get("LIBBLAS"):
            yield SetEnv({"BLAS_LIBS": blas})
        yield from super().configure()
        settings = yield Read(self.work_dir / "Makeconf")
        if blas and re.search(r"(?m)^BLAS_LIBS *=.*-lRblas", settings or ""):
            yield Note(f"R could not link with {blas}, and uses its own slow BLAS: see config.log", warning=True)

    def configure_options(self) -> Options:
        has_blas = bool(self.env.get("LIBBLAS")) or None
        return {
            "--with-blas": has_blas,
            "--with-lapack": has_blas,
            "--with-x": "yes" if self.dependency("X11") else "no",
            **{f"--with-{feature}": bool(self.dependency(name)) or None for feature, name in _FEATURES.items()},
        }

    def search_paths(self) -> dict[str, Any]:
        libraries = ["lib64/R/lib", "lib/R/lib"]
        return {"LD_LIBRARY_PATH": {"paths": libraries, "var_type": "PATH_WITH_TOP_FILES"}, "LIBRARY_PATH": libraries}

    def sanity_paths(self) -> SanityPaths:
        inside = [
            *(f"include/{name}.h" for name in _HEADERS),
            "modules/internet.so",
            "modules/lapack.so",
            "lib/libR.so",
        ]
        return ["bin/R", "bin/Rscript", *(f"lib64/R/{path}" for path in inside)], []
