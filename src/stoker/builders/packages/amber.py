"""Amber, AmberTools, and Amber's pmemd alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from stoker.builders import (
    Actions,
    CMakeMake,
    Options,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Unpack,
    at_least,
    leading,
    quoted,
    words,
)
from stoker.builders.science.testing import launch, ranks_environment

_PatchLevels = Literal["latest"] | int | tuple[int, int]

# By its name for a library that it would otherwise build itself, the package that has it.
_EXTERNAL = {"netcdf": "netCDF", "netcdf-fortran": "netCDF-Fortran", "zlib": "zlib"}
_EXTERNAL_FOR_TOOLS = {"fftw": "FFTW", "boost": "Boost", "pnetcdf": "PnetCDF"}


def _is_pmemd(part: Part) -> bool:
    return any(source.filename.startswith("pmemd") for source in part.sources)


def _updater(part: Part) -> str:
    return "./update_pmemd" if _is_pmemd(part) else "./update_amber"


class Amber(CMakeMake):
    oldest = "20"

    patchlevels = Parameter[_PatchLevels]("latest", words="'latest', a number, or those of (AmberTools, Amber)")
    patchruns = Parameter[int](1)
    static = Parameter[bool](True)

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        levels = part.parameters.get("patchlevels", "latest")
        wanted = any(levels) if isinstance(levels, list | tuple) else levels
        return {_updater(part): "its updates"} if wanted else {}

    def unpack(self) -> Actions:
        """The archives of Amber and AmberTools make up one tree."""
        for source in self.part.sources:
            options = words(self.option("unpack_options"), "--strip-components=1")
            yield Unpack(source, self.build_dir, options, self.expand(source.extract_cmd))
        self.source_dirs = [self.build_dir for _ in self.part.sources]
        self.start_dir = self.work_dir = self.build_dir

    def patch(self) -> Actions:
        """The recipes' patches are made for the updated sources. An update may renew the updater, and then stops."""
        levels, runs = self.patchlevels, self.patchruns
        if isinstance(levels, str):
            updates = ["--update"]
        else:
            trees = {self.name: levels} if isinstance(levels, int) else {"AmberTools": levels[0], "Amber": levels[1]}
            updates = [f"--update-to {tree}/{level}" for tree, level in trees.items() if level]
        for update in updates:
            for _ in range(runs):
                yield self.run("python3", _updater(self.part), update, cwd=self.build_dir)
        yield from super().patch()

    def configure(self) -> Actions:
        if python := self.dependency("Python"):  # what it installs for Python must be on the path
            packages = self.install_dir / f"lib/python{leading(python.version, 2)}/site-packages"
            yield SetEnv({"PYTHONPATH": ":".join(filter(None, [str(packages), self.env.get("PYTHONPATH")]))})
        yield from super().configure()

    @property
    def _has_mpi(self) -> bool:
        return bool(self.toolchain.mpi and self.toolchain_option("usempi"))

    def definitions(self) -> Options:
        python, cuda, alone = self.dependency("Python"), self.dependency("CUDA"), _is_pmemd(self.part)
        nccl = bool(cuda and self._has_mpi and self.dependency("NCCL"))
        short = python and f"python{leading(python.version, 2)}"
        packages = _EXTERNAL if alone else _EXTERNAL | _EXTERNAL_FOR_TOOLS
        external = ["nccl"] * (nccl and not alone) + [name for name in packages if self.dependency(packages[name])]
        blas = next((name for name in ("FlexiBLAS", "OpenBLAS") if self.dependency(name)), None)
        return {
            "COMPILER": "AUTO",
            "MPI": self._has_mpi or None,
            "OPENMP": self.toolchain_option("openmp") or None,
            "CUDA": cuda and True,
            "NCCL": nccl or None,
            "nccl_ENABLED": (nccl and alone) or None,
            "PMEMD_ONLY": alone or None,
            "STATIC": self.static or None,
            "BLA_VENDOR": blas,
            "USE_FFT": self.dependency("FFTW") and True,
            "FORCE_EXTERNAL_LIBS": external,
            "TRUST_SYSTEM_LIBS": True,
            "PYTHON_LIBRARY": python and python.root / f"lib/lib{short}.so",
            "PYTHON_INCLUDE_DIR": python and python.root / f"include/{short}",
            **dict.fromkeys(("DOWNLOAD_MINICONDA", "CHECK_UPDATES", "APPLY_UPDATES"), False),
            **dict.fromkeys(("COLOR_CMAKE_MESSAGES", "INSTALL_TESTS"), False),
        }

    def test(self) -> Actions:
        """Its tests use the installed programs."""
        yield from ()

    def install(self) -> Actions:
        yield from super().install()
        if not self.option("runtest") or self.settings.skip_tests or "test" in self.option("skipsteps"):
            return
        folder = self.build_dir / ("AmberTools/test" if self.name == "AmberTools" else "test")
        enter = f"source {quoted(self.install_dir / 'amber.sh')} && cd {quoted(folder)} &&"
        cuda, mpi = self.dependency("CUDA") is not None, self._has_mpi
        suites = {"test": True, "test.cuda_serial": cuda, "test.parallel": mpi, "test.cuda_parallel": cuda and mpi}
        for target in filter(suites.get, suites):
            env = {"OMP_NUM_THREADS": "1"}
            if "parallel" in target:
                env |= {"DO_PARALLEL": launch(self, 2 if "cuda" in target else 4), **ranks_environment(self)}
            yield self.run(enter, self.before_step("test"), self.test_cmd or "make", target, env=env, tests=True)

    def module_variables(self) -> dict[str, Path]:
        return {"AMBERHOME": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        solvers = ["pmemd"] if self.name == "Amber" else ["gem.pmemd"] * at_least(self.version, "24")
        solvers += [] if _is_pmemd(self.part) else ["sander"]
        programs = solvers + [f"{name}.MPI" for name in solvers if self._has_mpi]
        programs += [] if _is_pmemd(self.part) else ["tleap"]
        if self.name == "Amber" and self.dependency("CUDA"):
            programs += ["pmemd.cuda", *["pmemd.cuda_DPFP.MPI"] * self._has_mpi]
        return [f"bin/{name}" for name in programs], []
