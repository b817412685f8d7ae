"""ESPResSo, for simulations of soft matter."""

from pathlib import Path

from stoker.builders import Actions, CMakeNinja, Options, Probe, Remove, SanityPaths, leading, quoted
from stoker.builders.science.libraries import required
from stoker.builders.science.sources import other_source_folders
from stoker.builders.science.testing import ranks_environment

_FEATURES = {"CUDA": "CUDA", "GSL": "GSL", "PYTHON": "Python", "SCAFACOS": "ScaFaCoS", "HDF5": "HDF5", "NLOPT": "NLopt"}
_FETCHED = ("walberla", "heffte", "kokkos", "cabana", "highfive")
_LIBRARIES = "_init espresso_core espresso_script_interface espresso_shapes espresso_walberla script_interface utils"
_MODULES = (
    "__init__ accumulators collision_detection constraints electrokinetics electrostatics lb lees_edwards "
    "magnetostatics observables particle_data reaction_methods system thermostat version"
)


class ESPResSo(CMakeNinja):
    """The libraries that CMake would fetch are among the recipe's sources or its dependencies."""

    oldest = "5"
    parameters = {"runtest": True}
    ignores = [*CMakeNinja.ignores, "test_cmd"]
    _has_avx2 = False
    _supplied: list[Path] = []

    def configure(self) -> Actions:
        self._supplied = yield from other_source_folders(self)
        if self.arch == "x86_64" and not self.for_any_cpu:
            macros = f"{self.toolchain.compiler.cxx} $CXXFLAGS -dM -E -x c++ /dev/null | grep __AVX2__"
            self._has_avx2 = (yield Probe(macros, placeholder="")) is not None
        yield from super().configure()

    def definitions(self) -> Options:
        features = {name: self.dependency(package) is not None for name, package in _FEATURES.items()}
        features |= {"FFTW": self.toolchain.fft is not None or self.dependency("FFTW") is not None}
        features |= {"SHARED_MEMORY_PARALLELISM": True, "STOKESIAN_DYNAMICS": False}
        features |= {"WALBERLA": True, "WALBERLA_AVX": self._has_avx2}
        supplied = {
            name: folder for name in _FETCHED for folder in self._supplied if folder.name.lower().startswith(name)
        }
        # Where it builds these itself, the linker must find them for the tests.
        own = ("heffte-build", *(f"kokkos-build/{part}/src" for part in ("containers", "core", "simd")))
        folders = ":".join(str(self.work_dir / "_deps" / folder) for folder in own)
        return {
            **{f"ESPRESSO_BUILD_WITH_{name}": is_on for name, is_on in features.items()},
            **{f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": folder for name, folder in supplied.items()},
            "ESPRESSO_BUILD_TESTS": True,
            "CMAKE_EXE_LINKER_FLAGS": f"-Wl,-rpath-link,{folders}",
        }

    def build_options(self) -> list[str]:
        return ["espresso_packaging_dependencies"]

    def test(self) -> Actions:
        if self.option("runtest"):
            resources = quoted(self.work_dir / "testsuite/python/resources.json")
            command = (
                f"ctest -L 'unit_test|python_test' -j{self.templates()['parallel']} --resource-spec-file {resources}"
            )
            env = ranks_environment(self)
            yield self.run_step("test", command, "--output-on-failure --no-tests=error", env=env, tests=True)

    def post_install(self) -> Actions:
        """These are the bundled libraries' files, which would hide those of their own modules."""
        for folder in ("include", "share", "walberla", "lib/cmake"):
            yield Remove(self.install_dir / folder)

    def sanity_paths(self) -> SanityPaths:
        files = [f"{name}.so" for name in _LIBRARIES.split()] + [f"{name}.py" for name in _MODULES.split()]
        files += ["espresso_hdf5.so", "io/writer/h5md.py"] * bool(self.dependency("HDF5"))
        package = f"lib/python{leading(required(self, 'Python').version, 2)}/site-packages/espressomd"
        return ["bin/ipypresso", "bin/pypresso", *(f"{package}/{file}" for file in files)], []

    def sanity_commands(self) -> list[str]:
        version = '-c "import espressomd.version;print(espressomd.version.friendly())"'
        return ["pypresso -h", "ipypresso -h", f"pypresso {version}", f"python3 {version}"]
