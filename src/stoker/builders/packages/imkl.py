"""Intel's Math Kernel Library."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    HEADERS,
    Actions,
    MakeDir,
    Parameter,
    Read,
    SanityPaths,
    Write,
    at_least,
    exists,
    quoted,
)
from stoker.builders.generic.intel_base import FreeIntelProduct, is_oneapi
from stoker.builders.mkl_interfaces import build_wrappers, wrapper_files

_THREADED = "libmkl_intel_lp64.a libmkl_intel_thread.a libmkl_core.a"
_OLD_NAMES = {  # that some packages still link with
    "libmkl.so": "-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core",
    "libmkl_em64t.a": _THREADED,
    "libmkl_lapack.a": _THREADED,
    "libmkl_solver.a": "libmkl_solver_lp64.a",
    "libmkl_scalapack.a": "libmkl_scalapack_lp64.a",
    "libmkl_cdft.a": "libmkl_cdft_core.a",
}
_BACK_ENDS = {"sequential": "threading=sequential", "gnu_thread": "parallel=gnu", "intel_thread": "parallel=intel"}


class Imkl(FreeIntelProduct):
    flexiblas = Parameter[bool | None](None)  # None: from 2021 on
    interfaces = Parameter[bool](True)

    oldest = "2020"

    @property
    def home(self) -> str:
        return self.folder_of("mkl") if is_oneapi(self.version) else "mkl"

    @property
    def runtime(self) -> str:
        """Where Intel's OpenMP library is."""
        if at_least(self.version, "2024"):
            return f"{self.folder_of('compiler')}/lib"
        if is_oneapi(self.version):
            return f"{self.folder_of('compiler')}/linux/compiler/lib/intel64_lin"
        return "lib/intel64_lin"

    @property
    def has_back_ends(self) -> bool:
        return is_oneapi(self.version) if self.flexiblas is None else self.flexiblas

    def post_install(self) -> Actions:
        home = self.install_dir / self.home
        libraries, shared = home / "lib/intel64", home / ("share/mkl" if at_least(self.version, "2024") else "")
        for name, group in _OLD_NAMES.items():
            if not (yield from exists(libraries / name)):
                yield Write(libraries / name, f"GROUP ({group})")
        if self.interfaces:
            yield from build_wrappers(self, shared / "interfaces", libraries)
        if self.has_back_ends:
            yield from self._build_back_ends(shared / "tools/builder", libraries / "flexiblas")

    def _build_back_ends(self, tool: Path, target: Path) -> Actions:
        """MKL's own tool makes one library of BLAS and LAPACK for each kind of threads, for FlexiBLAS to load."""
        lists = []
        for name in ("blas", "cblas", "lapack"):
            lists.append((yield Read(tool / f"{name}_example_list", "")) or "")
        functions = self.build_dir / "functions"
        yield Write(functions, "\n".join(lists), quiet=True)
        yield MakeDir(target)
        runtime = quoted(f"-lm -ldl -L{self.install_dir / self.runtime}")
        for kind, threads in _BACK_ENDS.items():
            yield self.run(
                f"make libintel64 IFACE_COMP_PART=gf export={quoted(functions)}",
                f"name={quoted(target / f'libflexiblas_imkl_{kind}')} {threads}",
                kind == "intel_thread" and f"SYSTEM_LIBS={runtime}",
                cwd=tool,
            )

    def search_paths(self) -> dict[str, Any]:
        home = self.home
        own = f"{home}/lib" if at_least(self.version, "2024") else f"{home}/lib/intel64"  # the old name is a link
        libraries = [self.runtime, own]
        return {
            "CMAKE_PREFIX_PATH": home,
            HEADERS: [f"{home}/include", f"{home}/include/fftw"],
            "FLEXIBLAS_LIBRARY_PATH": f"{own}/flexiblas",
            "LD_LIBRARY_PATH": {"paths": libraries, "var_type": "PATH_WITH_TOP_FILES"},
            "LIBRARY_PATH": libraries,
            "PKG_CONFIG_PATH": [f"{home}/{folder}/pkgconfig" for folder in ("bin", "tools", "lib")],
        }

    def module_variables(self) -> dict[str, Path]:
        home = self.install_dir / self.home
        examples = "share/doc/mkl/examples" if at_least(self.version, "2024") else "examples"
        return {"MKLROOT": home, "MKL_EXAMPLES": home / examples}

    def sanity_paths(self) -> SanityPaths:
        names = [
            "core",
            *_BACK_ENDS,
            *(f"{kind}_{w}" for kind in ("blacs_intelmpi", "scalapack") for w in ("lp64", "ilp64")),
        ]
        libraries = [f"libmkl_{name}.so" for name in names] + ([] if is_oneapi(self.version) else ["libmkl.so"])
        libraries += wrapper_files(self) if self.interfaces else []
        libraries += [f"flexiblas/libflexiblas_imkl_{kind}.so" for kind in _BACK_ENDS if self.has_back_ends]
        folders = [f"{self.home}/{name}" for name in ("bin", "include", "lib/intel64")]
        folders += [] if is_oneapi(self.version) else ["lib/intel64_lin"]
        return [f"{self.home}/include/mkl.h", *(f"{self.home}/lib/intel64/{name}" for name in libraries)], folders
