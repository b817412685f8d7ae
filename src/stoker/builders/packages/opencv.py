"""OpenCV 4."""

from typing import Any

from stoker.builders import (
    HEADERS,
    Actions,
    CMakeMake,
    Copy,
    Options,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    Settings,
    at_least,
    leading,
    matches,
    quoted,
)

_CODECS = {
    "JasPer": ("JASPER", "jasper"),
    "libjpeg-turbo": ("JPEG", "jpeg"),
    "libpng": ("PNG", "png"),
    "LibTIFF": ("TIFF", "tiff"),
    "libwebp": ("WEBP", "webp"),
    "zlib": ("ZLIB", "z"),
}
_PROGRAMS = ("annotation", "interactive-calibration", "version", "visualisation")


class OpenCV(CMakeMake):
    oldest = "4"

    cpu_dispatch = Parameter[str]("NONE")

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """CMake fetches ADE and some modules' trained data, by checksum, and leaves out what it can't get."""
        return (*super().online_commands(recipe, part, settings), "cmake")

    def _has_ipp(self) -> bool:
        return self.arch == "x86_64" and any(source.filename.startswith("ippicv") for source in self.part.sources)

    def definitions(self) -> Options:
        values: dict[str, object] = {
            "WITH_CUDA": bool(self.dependency("CUDA")),
            "BUILD_PROTOBUF": not self.dependency("protobuf"),
            "OPENEXR_ROOT": self.dependency("OpenEXR"),
            "CPU_BASELINE": ("SSE3" if self.arch == "x86_64" else None) if self.for_any_cpu else "DETECT",
            "CPU_DISPATCH": self.cpu_dispatch or None,
            **self._gtk(),
            **self._lapack(),
        }
        if self._has_ipp():  # CMake finds the archive there, and does not download it
            values |= {"WITH_IPP": True, "OPENCV_DOWNLOAD_PATH": self.build_dir}
        if python := self.dependency("Python"):
            site = self.install_dir / f"lib/python{leading(python.version, 2)}/site-packages"
            values |= {
                "BUILD_PYTHON_SUPPORT": True,
                "BUILD_NEW_PYTHON_SUPPORT": True,
                "OPENCV_PYTHON_INSTALL_PATH": site,
            }
        for name, (prefix, library) in _CODECS.items():
            if codec := self.dependency(name):
                values[f"{prefix}_INCLUDE_DIR"] = codec.root / "include"
                values[f"{prefix}_LIBRARY"] = codec.root / f"lib/lib{library}.so"
        return values

    def configure(self) -> Actions:
        yield from self._offer_ipp()
        yield from super().configure()

    def _offer_ipp(self) -> Actions:
        """OpenCV's cache of downloads names each file by its MD5."""
        for source in self.part.sources if self._has_ipp() else ():
            if source.filename.startswith("ippicv"):
                archive, name = quoted(self.context.files[source]), quoted(source.filename)
                folder = quoted(self.build_dir / "ippicv")
                yield self.run(
                    f'mkdir -p {folder} && cp {archive} {folder}/"$(md5sum < {archive} | cut -c1-32)"-{name}'
                )

    def _gtk(self) -> Options:
        if self.dependency("GTK3") or self.dependency("GTK+"):
            return {"WITH_GTK": True}
        return {"WITH_GTK": True, "WITH_GTK_2_X": True} if self.dependency("GTK2") else {"WITH_GTK": False}

    def _lapack(self) -> Options:
        """OpenCV does not know FlexiBLAS. Before 4.8 its recipes leave the search to CMake."""
        if not (blas := self.dependency("FlexiBLAS")) or not at_least(self.version, "4.8"):
            return {}
        return {
            "LAPACK_IMPL": "flexiblas",
            "LAPACK_LIBRARIES": [blas.root / "lib/libflexiblas.so", "-lm", "-ldl"],
            "LAPACK_INCLUDE_DIR": blas.root / "include/flexiblas",
            "LAPACK_CBLAS_H": "cblas.h",
            "LAPACK_LAPACKE_H": "lapacke.h",
        }

    def install(self) -> Actions:
        yield from super().install()
        if self._has_ipp():
            for library in (
                yield from matches("3rdparty/ippicv/ippicv_lnx/**/intel64/libippicv.a", self.work_dir, guess=True)
            ):
                yield Copy(library, self.install_dir / "lib" / library.name)

    def search_paths(self) -> dict[str, Any]:
        return {HEADERS: "include/opencv4", "CLASSPATH": {"paths": "share/OpenCV/java", "var_type": "PATH"}}

    def sanity_paths(self) -> SanityPaths:
        files = [*(f"bin/opencv_{name}" for name in _PROGRAMS), "lib64/libopencv_core.so"]
        return files + ["lib/libippicv.a"] * self._has_ipp(), ["include"]

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import cv2'"] if self.dependency("Python") else []
