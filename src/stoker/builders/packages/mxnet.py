"""MXNet 1, built with make, and its Python package."""

import re

from msgspec.structs import replace

from stoker.builders import (
    Actions,
    ChangeDir,
    Link,
    MakeCp,
    Move,
    Options,
    PythonPackage,
    Remove,
    SanityPaths,
    SetEnv,
    matches,
)

_BLAS = {"FlexiBLAS": "flexiblas", "OpenBLAS": "openblas", "imkl": "mkl"}


class MXNet(MakeCp):
    parameters = {"files_to_copy": ["bin", "include", "lib"]}
    oldest = "1"

    def unpack(self) -> Actions:
        """The other archives are its submodules."""
        yield from super().unpack()
        self.start_dir = self.work_dir = self.source_dirs[0]
        others = self.start_dir / "3rdparty"
        for folder in (yield from matches("*", self.build_dir, "dir")):
            if folder != self.start_dir:
                name = re.sub(r"-[^-]*$", "", folder.name).replace("oneDNN", "mkldnn")
                yield Remove(others / name)
                yield Move(folder, others / name)
                if name == "cub":
                    yield Remove(others / "nvidia_cub")
                    yield Link(others / "nvidia_cub", "cub")

    def _blas(self) -> str:
        if not self.toolchain.blas or self.toolchain.blas.package not in _BLAS:
            raise self.error(f"MXNet needs a toolchain with {' or '.join(_BLAS)}", "toolchain")
        return _BLAS[self.toolchain.blas.package]

    def build(self) -> Actions:
        if self._blas() == "flexiblas" and "-lflexiblas" not in self.env.get("CFLAGS", ""):  # unknown to its Makefile
            yield SetEnv({"CFLAGS": f"{self.env.get('CFLAGS', '')} -lflexiblas"})
        yield from super().build()

    def build_options(self) -> Options:
        flags = {"ADD_CFLAGS": self.env.get("CFLAGS"), "ADD_LDFLAGS": self.env.get("LDFLAGS")}
        return {"CC": self.env.get("CC"), "CXX": self.env.get("CXX"), **flags, "USE_BLAS": self._blas()}

    def install(self) -> Actions:
        yield from super().install()
        if self.dependency("Python"):
            python = PythonPackage(self.context, replace(self.part, parameters={}, sources=()))
            yield ChangeDir(self.start_dir / "python")
            yield from python.prepare()
            yield from python.install()

    def sanity_paths(self) -> SanityPaths:
        return ["lib/libmxnet.a", "lib/libmxnet.so"], []

    def sanity_commands(self) -> list[str]:
        return ["python -c 'import mxnet'"] if self.dependency("Python") else []
