"""The host's Intel compilers, Intel MPI and MKL as stand-ins, whether from oneAPI, conda, PyPI or Debian."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stoker.builders import HEADERS, Actions, Link, MakeDir, SanityPaths, exists, matches
from stoker.builders.host.stand_in import StandIn

_LIBRARY_DIRS = ("lib", "lib/intel64", "lib/release", "lib/*-linux-gnu", "libfabric/lib", "compiler/lib/intel64_lin")


def _link_all(patterns: Iterable[str], top: Path, target: Path) -> Actions:
    """Only what belongs to the package: a conda environment has its own libstdc++ and much else beside it."""
    yield MakeDir(target)
    for pattern in patterns:
        for path in (yield from matches(pattern, top)):
            yield Link(target / path.name, str(path))


def _libraries(*names: str) -> list[str]:
    return [f"{folder}/lib{name}" for name in names for folder in _LIBRARY_DIRS]


class HostIntelCompilers(StandIn):
    def install(self) -> Actions:
        yield from super().install()
        top = Path(os.path.realpath(self.host.path)).parents[1]
        yield from _link_all(("bin/intel64/i*",), top, self.install_dir / "bin")
        runtime = ("iomp5.*", "imf.*", "svml.*", "intlc.*", "irng.*", "irc.*", "ifcore*", "ifport.*", "sycl.*")
        yield from _link_all(_libraries(*runtime), top, self.install_dir / "lib")


class HostIntelMpi(StandIn):
    @property
    def top(self) -> Path:
        return Path(os.path.realpath(self.host.path)).parents[1]

    def install(self) -> Actions:
        yield from _link_all(("bin/mpi*", "bin/hydra_*", "bin/impi_*"), self.top, self.install_dir / "bin")
        yield from _link_all(("include/mpi*",), self.top, self.install_dir / "include")
        yield from _link_all(_libraries("mpi*", "fabric.*"), self.top, self.install_dir / "lib")
        providers = ("lib/lib*-fi.so", "libfabric/lib/prov/*", "opt/mpi/libfabric/lib/prov/*")
        yield from _link_all(providers, self.top, self.install_dir / "lib/prov")

    def search_paths(self) -> dict[str, Any]:
        return {"FI_PROVIDER_PATH": "lib/prov"}

    def module_variables(self) -> dict[str, Path]:
        return {"I_MPI_ROOT": self.top}


class HostMkl(StandIn):
    """Laid out as Intel's installer does it, since recipes name those folders."""

    @property
    def home(self) -> str:
        return f"mkl/{self.host.version}"

    def install(self) -> Actions:
        headers, home = Path(self.host.path).parent, self.install_dir / self.home
        top = headers.parents[1] if headers.name == "mkl" else headers.parent  # Debian has /usr/include/mkl
        yield from _link_all(("mkl*", "fftw", "i_malloc.h", "intel64"), headers, home / "include")
        yield from _link_all(_libraries("mkl_*", "iomp5.*", "fftw[23]x*"), top, home / "lib")
        descriptions = (f"{folder}/pkgconfig/mkl-*.pc" for folder in ("lib", "lib/*-linux-gnu", "tools"))
        yield from _link_all(descriptions, top, home / "lib/pkgconfig")
        yield Link(home / "lib/intel64", ".")
        yield Link(self.install_dir / "mkl/latest", self.host.version)
        for folder in ("share/mkl", "interfaces", "lib/cmake/mkl"):
            if (yield from exists(top / folder, "dir")):
                yield MakeDir((home / folder).parent)
                yield Link(home / folder, str(top / folder))

    def search_paths(self) -> dict[str, Any]:
        libraries = f"{self.home}/lib"
        return {
            "CMAKE_PREFIX_PATH": self.home,
            HEADERS: [f"{self.home}/include", f"{self.home}/include/fftw"],
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": libraries,
            "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        }

    def module_variables(self) -> dict[str, Path]:
        return {"MKLROOT": self.install_dir / self.home}

    def sanity_paths(self) -> SanityPaths:
        return [f"{self.home}/include/mkl.h", (f"{self.home}/lib/libmkl_core.so", f"{self.home}/lib/libmkl_core.a")], []
