"""GROMACS."""

import re
from pathlib import Path
from typing import Literal

from stoker.builders import (
    Actions,
    CMakeMake,
    Move,
    Note,
    Options,
    Parameter,
    SanityPaths,
    SetEnv,
    at_least,
    cuda_capabilities,
    quoted,
    words,
)
from stoker.builders.science.libraries import required
from stoker.builders.science.testing import ranks_environment

# By a word in --optarch, the instructions to write kernels for. The first that fits counts.
_SIMD = {"MIC-AVX512": "AVX_512_KNL", "AVX512": "AVX_512", "AVX2": "AVX2_256", "AVX": "AVX_256"}
_SIMD |= dict.fromkeys(("SSE3", "SSE2", "NOCONA"), "SSE2")
_BASELINE_SIMD = {"x86_64": "SSE2", "aarch64": "ARM_NEON_ASIMD"}


class GROMACS(CMakeMake):
    """One install holds a build for each precision, with and without MPI. Each is named by its programs' suffix."""

    oldest = "2016"
    parameters = {"runtest": "check"}
    ignores = [*CMakeMake.ignores, "mpisuffix"]

    double_precision = Parameter[bool | None](None)  # None: unless it is built for GPUs
    ignore_plumed_version_check = Parameter[bool](False)
    mpi_numprocs = Parameter[int](0)
    mpiexec = Parameter[str]("mpirun")
    mpiexec_numproc_flag = Parameter[str]("-np")
    mpisuffix = Parameter[str]("_mpi")
    plumed = Parameter[bool | Literal["native", "patch"] | None](None)
    python_pkg = Parameter[bool | None](None)
    single_precision = Parameter[bool](True)

    def variants(self) -> list[str]:
        return [f"gmx{suffix}" for suffix in self._suffixes()]

    def _suffixes(self) -> list[str]:
        double = not self.dependency("CUDA") if self.double_precision is None else self.double_precision
        if double and self.dependency("CUDA"):
            raise self.error("GROMACS has no double precision on GPUs", "double_precision")
        if not (double or self.single_precision):
            raise self.error("neither single nor double precision is to be built", "single_precision")
        precisions = [""] * self.single_precision + ["_d"] * double
        ranks = ["", "_mpi"] if self.toolchain_option("usempi") else [""]
        return [mpi + precision for precision in precisions for mpi in ranks]

    @property
    def _is_shared(self) -> bool:
        """gmxapi, which came with 2019, needs shared libraries."""
        return at_least(self.version, "2019") if self.build_shared_libs is None else self.build_shared_libs

    @property
    def _plumed_by(self) -> str:
        if self.plumed is False or not (self.plumed or self.dependency("PLUMED")):
            return ""
        required(self, "PLUMED")
        if self.plumed == "native" and not at_least(self.version, "2025"):
            raise self.error("GROMACS has its own PLUMED interface from 2025 on", "plumed", "set plumed = 'patch'")
        by_default = "native" if self.plumed is None and at_least(self.version, "2025") else "patch"
        return self.plumed if isinstance(self.plumed, str) else by_default

    def configure(self) -> Actions:
        if self._plumed_by == "patch":
            yield from self._patch_for_plumed()
        # Its tests link to libxml2, which needs these.
        more = [f"-L{found.root}/lib -l{library}" for name, library in (("XZ", "lzma"), ("zlib", "z"))
                if (found := self.dependency(name))]  # fmt: skip
        if more:
            yield SetEnv({"LDFLAGS": words(self.env.get("LDFLAGS"), more)})
        yield from super().configure()

    def _patch_for_plumed(self) -> Actions:
        engine, is_optional = f"gromacs-{self.version}", self.ignore_plumed_version_check
        known = yield self.run("plumed-patch -l")
        if engine not in known.output and not self.context.dry_run:
            cause = f"this PLUMED has no patch for {engine}"
            if not is_optional:
                raise self.error(cause, "dependencies", "if it has one, set ignore_plumed_version_check = True")
            yield Note(cause, warning=True)
        yield self.run("plumed-patch -p -e", quoted(engine), "-m", "shared" if self._is_shared else "static")

    def definitions(self) -> Options:
        suffix, hwloc = self._suffixes()[self.variant], self.dependency("hwloc")
        patched = self._plumed_by == "patch" and f"-PLUMED-{required(self, 'PLUMED').version}"
        return {
            "GMX_MPI": "_mpi" in suffix,
            "GMX_THREAD_MPI": "_mpi" not in suffix,
            "GMX_DOUBLE": "_d" in suffix,
            "GMX_OPENMP": bool(self.toolchain_option("openmp")),
            "GMX_SIMD": self._simd(),
            "GMX_USE_PLUMED": self._plumed_by == "native" or None,
            "GMX_HWLOC": hwloc and True,
            "HWLOC_DIR": hwloc,
            "GMX_X11": None if at_least(self.version, "2023") else False,
            # Its authors ask that a build from other than their own sources says so.
            "GMX_VERSION_STRING_OF_FORK": f"stoker{patched or ''}" if at_least(self.version, "2020") else None,
            "GMX_PREFER_STATIC_LIBS": not self._is_shared,
            "BUILD_SHARED_LIBS": (self.build_shared_libs is None and self._is_shared) or None,
            **(self._launcher() if "_mpi" in suffix else {}),
            **self._gpus(),
            **self._python(),
            **self._algebra(),
        }

    def _simd(self) -> str | None:
        """Left alone, it chooses for the CPU that builds it, whatever the compiler's flags."""
        if self.for_any_cpu:
            return _BASELINE_SIMD.get(self.arch, "None")
        flags = self.toolchain.compiler.optarch(self.settings.optarch).upper()
        return next((simd for word, simd in _SIMD.items() if word in flags), None)

    def _launcher(self) -> Options:
        """How its tests start ranks."""
        launcher = self.mpiexec
        if self.mpi and "/" not in launcher and (library := self.dependency(self.mpi.package)):
            launcher = str(library.root / "bin" / launcher) if self.mpi.family == "OpenMPI" else launcher
        return {
            "MPIEXEC_EXECUTABLE": launcher,
            "MPIEXEC_NUMPROC_FLAG": self.mpiexec_numproc_flag,
            "NUMPROC": self.mpi_numprocs or 2,
        }

    def _gpus(self) -> Options:
        if not (cuda := self.dependency("CUDA")):
            return {"GMX_GPU": False}
        return {
            "GMX_GPU": "CUDA" if at_least(self.version, "2021") else True,
            "CUDA_TOOLKIT_ROOT_DIR": cuda,
            "GMX_CUDA_TARGET_SM": [each.replace(".", "") for each in cuda_capabilities(self.context)] or None,
        }

    def _python(self) -> Options:
        if not at_least(self.version, "2019"):
            return {}
        wanted = self.dependency("Python") is not None if self.python_pkg is None else self.python_pkg
        if wanted:
            required(self, "Python")
        return {
            "GMXAPI": self._is_shared,
            "GMX_PYTHON_PACKAGE": wanted if at_least(self.version, "2020") else None,
            "Python3_FIND_VIRTUALENV": "STANDARD" if wanted else None,
        }

    def _algebra(self) -> Options:
        options: dict[str, object] = {"GMX_EXTERNAL_BLAS": True, "GMX_EXTERNAL_LAPACK": True}
        if self.dependency("imkl") and not self.dependency("FFTW"):
            folder, archives = self.env.get("LAPACK_LIB_DIR", ""), self.env.get("LAPACK_STATIC_LIBS", "").split(",")
            group = ["-Wl,--start-group", *(Path(folder, name) for name in archives), "-Wl,--end-group"]
            headers = Path(self.env.get("MKLROOT", ""), "include")
            return options | {"GMX_FFT_LIBRARY": "mkl", "MKL_INCLUDE_DIR": headers, "MKL_LIBRARIES": group}
        for kind in ("BLAS", "LAPACK"):
            if names := self.env.get(f"{kind}_SHARED_LIBS"):
                own = [name for name in names.split(",") if not re.match(r"lib(g?fortran|flang|m\.)", name, re.I)]
                options[f"GMX_{kind}_USER"] = [Path(self.env.get(f"{kind}_LIB_DIR", ""), name) for name in own]
        return options

    def test(self) -> Actions:
        """The test programs must find this build's libraries, which aren't installed yet."""
        if not (target := self.option("runtest")) and not self.test_cmd:
            return
        libraries = ":".join(filter(None, [str(self.work_dir / "lib"), self.env.get("LD_LIBRARY_PATH")]))
        env = {"OMP_NUM_THREADS": "1", "CTEST_OUTPUT_ON_FAILURE": "True", "LD_LIBRARY_PATH": libraries}
        # The RPATH leads to the install first, where an earlier variant has left libraries of the same names.
        installed, aside = self.install_dir / "lib", self.install_dir / "lib.earlier"
        if hides := self.variant > 0 and self.settings.rpath:
            yield Move(installed, aside)
        yield self.make_in_parallel(
            self.before_step("test"),
            self.test_cmd or "make",
            target if isinstance(target, str) else "check",
            self.step_options("test"),
            env=env | ranks_environment(self),
            tests=True,
        )
        if hides:
            yield Move(aside, installed)

    def sanity_paths(self) -> SanityPaths:
        kind = "so" if self._is_shared else "a"
        files = [path for end in self._suffixes() for path in (f"bin/gmx{end}", f"lib/libgromacs{end}.{kind}")]
        return files, ["include/gromacs", "lib/pkgconfig"]
