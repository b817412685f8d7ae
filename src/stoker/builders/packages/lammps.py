"""LAMMPS."""

import json
import re
from collections.abc import Mapping
from typing import Any

from stoker.builders import (
    Actions,
    CMakeMake,
    Copy,
    MakeDir,
    Options,
    Parameter,
    Part,
    Probe,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    cuda_capabilities,
    exists,
    leading,
    quoted,
    words,
)
from stoker.builders.cuda import kokkos_gpu
from stoker.builders.science.testing import launch, ranks_environment

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Kokkos's names for what archspec calls a CPU. It finds out about any other by itself.
_CPUS = {"sandybridge": "SNB", "ivybridge": "SNB", "haswell": "HSW", "broadwell": "BDW", "skylake": "BDW"}
_CPUS |= dict.fromkeys(("skylake_avx512", "cascadelake", "icelake", "sapphirerapids"), "SKX")
_CPUS |= {"zen": "ZEN", "zen2": "ZEN2", **dict.fromkeys(("zen3", "zen4", "zen5"), "ZEN3")}
_CPUS |= {"power9le": "POWER9", "a64fx": "A64FX", **dict.fromkeys(("neoverse_n1", "neoverse_v1"), "ARMV81")}
# The library that one of its packages downloads, unless it is a dependency.
_FETCHED = {"KIM": "kim-api", "MDI": "MDI", "PLUMED": "PLUMED", "SCAFACOS": "ScaFaCoS", "VORONOI": "Voro++"}
_FETCHED |= {"ML-HDNNP": "n2p2", "ML-QUIP": "QUIP"}
_EXAMPLES = "atm balance colloid crack dipole friction hugoniostat indent melt min msst nemd obstacle pour voronoi"
# These fail with some MPI libraries, or need packages that are seldom built.
_UNRELIABLE = "TestMliapPyUnified|AtomicPairStyle:meam_spline|KSpaceStyle:scafacos.*"
_NEED_A_GPU = "|LibraryOpen|LibraryProperties|LammpsClass|NeighborClass"  # in a build with CUDA


def _date(version: str) -> int:
    """20250722 for 22Jul2025_update4. Any other name is taken for a development version."""
    if (found := re.search(r"(\d\d?)([A-Z][a-z]{2})[a-z]*(\d{4})", version)) and found[2] in _MONTHS:
        return int(f"{found[3]}{_MONTHS.index(found[2]) + 1:02}{int(found[1]):02}")
    return 99999999


class LAMMPS(CMakeMake):
    parameters = {"srcdir": "cmake", "build_shared_libs": True}

    general_packages = Parameter[list[str]]([])
    kokkos = Parameter[bool](True)
    kokkos_arch = Parameter[str]("")
    sanity_check_test_inputs = Parameter[list[str]]([])
    user_packages = Parameter[list[str]]([])
    _cpu = ""

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return "no support for LAMMPS before 23Jun2022" if _date(part.version) < 20220623 else None

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        packages, options = part.parameters.get("general_packages") or (), str(part.parameters.get("configopts"))
        is_supplied = "PACELIB_URL" in options or "LOCAL_ML-PACE" in options
        return {"cmake": "the library of ML-PACE"} if "ML-PACE" in packages and not is_supplied else {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """CMake fetches the largest tables of potentials, and GoogleTest."""
        names = {needed.name for needed in recipe.dependencies}
        lacks = any(
            _FETCHED[each] not in names for each in part.parameters.get("general_packages") or () if each in _FETCHED
        )
        return ("cmake",) * (not cls.downloads(recipe, part, settings)) + ("make",) * lacks

    @property
    def _runs_tests(self) -> bool:
        chosen = self.option("runtest")
        by_default = _date(self.version) > 20240829 and self.dependency("PyYAML") is not None  # its tests need that
        return by_default if chosen is None else bool(chosen)

    @property
    def _site_packages(self) -> str:
        python = self.dependency("Python")
        return f"lib/python{leading(python.version, 2)}/site-packages" if python else ""

    def configure(self) -> Actions:
        if self.kokkos and not self.kokkos_arch and not self.toolchain.compiler.optarch(self.settings.optarch):
            name = "python -c 'from archspec.cpu import host; print(host())'"
            found = (yield Probe(name, placeholder=None)) if _date(self.version) < 20230802 else None
            self._cpu = _CPUS.get(found or "", "NATIVE")
        if cuda := self.dependency("CUDA"):
            yield SetEnv({"LIBS": None})  # nvcc's wrapper would take them for sources
            if (yield Probe("nvidia-smi -L", placeholder="")) is None:  # its programs run during the build
                yield SetEnv({"LD_PRELOAD": str(cuda.root / "lib/stubs/libcuda.so")})
        yield from super().configure()

    def definitions(self) -> Options:
        eigen, python, threads = self.dependency("Eigen"), self.dependency("Python"), self.toolchain_option("openmp")
        short = python and f"python{leading(python.version, 2)}"
        formats = {"GZIP": "gzip", "PNG": "libpng", "JPEG": "libjpeg-turbo"}
        return {
            "BUILD_TOOLS": True,
            "BUILD_DOC": False,
            "BUILD_MPI": bool(self.toolchain_option("usempi")) or None,
            "BUILD_OMP": bool(threads) or None,
            "PKG_OPENMP": bool(threads) or None,
            "PKG_INTEL": self.toolchain.compiler.family == "Intel" or None,
            "PKG_OPT": True,
            **{f"PKG_{name}": True for name in (*self.general_packages, *self.user_packages)},
            **{f"WITH_{name}": self.dependency(package) is not None for name, package in formats.items()},
            "DOWNLOAD_MDI_DEFAULT": self.dependency("MDI") and False,
            "DOWNLOAD_EIGEN3": False,
            "EIGEN3_INCLUDE_DIR": eigen and eigen.root / "include/Eigen",
            "Eigen3_DIR": eigen and eigen.root / "share/eigen3/cmake",
            "FFT": self._fft(),
            "FFT_PACK": self._fft() and "array",
            **self._accelerators(),
            "PYTHON_LIBRARY": python and python.root / f"lib/lib{short}.so",
            "PYTHON_INCLUDE_DIR": python and python.root / f"include/{short}",
            "ENABLE_TESTING": self._runs_tests or None,
        }

    def _fft(self) -> str | None:
        return "MKL" if self.dependency("imkl") else "FFTW3" if self.dependency("FFTW") else None

    def _accelerators(self) -> Options:
        cuda, capabilities = self.dependency("CUDA"), cuda_capabilities(self.context)
        if cuda and not capabilities:
            hint = "give --cuda-compute-capabilities"
            raise self.error("LAMMPS needs a CUDA compute capability", "cuda_compute_capabilities", hint)
        if not self.kokkos:
            lowest = cuda and f"sm_{min(int(re.sub(r'[^0-9]', '', each)) for each in capabilities)}"
            return {"PKG_GPU": True, "GPU_API": "cuda", "GPU_ARCH": lowest} if cuda else {}
        targets = [self.kokkos_arch or self._cpu, cuda and kokkos_gpu(capabilities)]
        return {
            "PKG_KOKKOS": True,
            "Kokkos_ENABLE_SERIAL": True,
            "Kokkos_ENABLE_OPENMP": bool(self.toolchain_option("openmp")) or None,
            "Kokkos_ENABLE_CUDA": cuda and True,
            **{f"Kokkos_ARCH_{name}": True for name in targets if name},
            "FFT_KOKKOS": ("CUFFT" if cuda else self._fft()) if _date(self.version) >= 20240829 else None,
        }

    def test(self) -> Actions:
        if self.test_cmd or isinstance(self.option("runtest"), str):
            yield from super().test()
        elif self._runs_tests:
            left_out = _UNRELIABLE + _NEED_A_GPU * ("stubs/libcuda" in self.env.get("LD_PRELOAD", ""))
            env = {"CTEST_OUTPUT_ON_FAILURE": "True", **ranks_environment(self)}
            yield self.run_step("test", "ctest --no-tests=error -LE unstable -E", quoted(left_out), env=env, tests=True)

    def install(self) -> Actions:
        yield from super().install()
        for name in ("LICENSE", "examples", "potentials", "src/version.h"):
            yield Copy(self.start_dir / name, self.install_dir / name, keep_links=name != "LICENSE")
        script = self.start_dir / "python/install.py"
        if self._site_packages and _date(self.version) >= 20230802 and (yield from exists(script, guess=True)):
            yield MakeDir(packages := self.install_dir / self._site_packages)
            places = {"-p": script.with_name("lammps"), "-l": self.work_dir / "liblammps.so"}
            places |= {"-v": self.start_dir / "src/version.h", "-w": self.work_dir, "-i": packages}
            options = [f"{option} {quoted(path)}" for option, path in places.items()]
            yield self.run("python", quoted(script), options, env={"PIP_DISABLE_PIP_VERSION_CHECK": "true"})

    def search_paths(self) -> dict[str, Any]:
        return {"PYTHONPATH": self._site_packages} if self._site_packages else {}

    def sanity_paths(self) -> SanityPaths:
        library = f"lib/liblammps.{'so' if self.build_shared_libs else 'a'}"
        return ["bin/lmp", "include/lammps/library.h", library], [*filter(None, [self._site_packages])]

    def sanity_commands(self) -> list[str]:
        """Examples are run through its Python module, and one again with each accelerator."""
        runs = [(name, "") for name in self.sanity_check_test_inputs or _EXAMPLES.split()]
        if not self.sanity_check_test_inputs:
            on_cpu = self.kokkos and not self.dependency("CUDA")
            switches = ["-sf kk -k on"] * on_cpu + ["-sf omp -pk omp 2"] * bool(self.toolchain_option("openmp"))
            runs += [("msst", each) for each in (*switches, "-sf opt")]
        return [self._example(name, switches) for name, switches in runs]

    def _example(self, name: str, switches: str) -> str:
        file, cuda = self.install_dir / f"examples/{name}/in.{name}", self.dependency("CUDA")
        arguments = switches and f"cmdargs={json.dumps(switches.split())}"
        code = f"from lammps import lammps; l=lammps({arguments}); l.file({json.dumps(str(file), ensure_ascii=False)})"
        code += "; l.finalize()" if _date(self.version) < 20250722 else ""
        stub = cuda and f"nvidia-smi -L || export LD_PRELOAD={quoted(cuda.root / 'lib/stubs/libcuda.so')};"
        ranks = [f"{name}={quoted(value)}" for name, value in ranks_environment(self).items()]
        program = f"python -c {quoted(code)}" if self._site_packages else words("lmp", switches, "-in", quoted(file))
        return words(stub, self.toolchain_option("usempi") and [ranks, launch(self, 2)], program)
