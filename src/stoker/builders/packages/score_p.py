"""Score-P and its kin, which share one build system: OTF2, Scalasca and the Cube packages."""

from stoker.builders import Actions, ConfigureMake, Options, Parameter, SetEnv, Substitute, at_least, matches

_SUITES = {"GCC": "gcc", "Intel": "intel", "LLVM": "clang", "NVHPC": "nvhpc", "ROCm": "amdclang"}
_MPIS = {"OpenMPI": "openmpi3", "IntelMPI": "intel3", "MPICH": "mpich4"}
_ROCM = {"libamdhip64": "HIP", "librocm_smi64": "rocm-smi", "libroctracer64": "roctracer"}
_PLUGINS = {"GCC": "gcc", "LLVM": "llvm", "ROCm": "llvm"}

# Each package refuses the options for what it doesn't use.
_USES = {
    "CubeGUI": {"Qt5": "qt", "Qt6": "qt"},
    "OTF2": {"SIONlib": "sionlib"},
    "Scalasca": {"CubeWriter": "cubew", "OTF2": "otf2"},
    "Score-P": {"CubeLib": "cubelib", "CubeWriter": "cubew", "OTF2": "otf2", "OPARI2": "opari2", "PDT": "pdt"},
}

# Version 8 takes a folder with "yes" or "no" anywhere in its path for such an answer.
_YES_OR_NO_IN_A_PATH = ((r"\*yes\*\|\*no\*", "yes,*|no,*|*,yes|*,no"), (r"(?<=_lib\})(?=\$\{with_)", ","))


class ScoreP(ConfigureMake):
    enable_compiler_plugin = Parameter[bool](True)
    enable_debug = Parameter[bool](False)
    enable_detailed_tests = Parameter[bool](False)
    enable_fortran = Parameter[bool](True)
    enable_mpi_f08 = Parameter[bool](True)
    enable_post_install_tests = Parameter[bool](False)

    def configure(self) -> Actions:
        """These would be built into the flags that Score-P hands to the programs that it instruments."""
        yield SetEnv(dict.fromkeys(("CPPFLAGS", "LDFLAGS", "LIBS")))
        if self.name == "Score-P" and not at_least(self.version, "8.5"):
            for script in (yield from matches("build-*/configure", self.start_dir, "file")):
                yield Substitute(script, _YES_OR_NO_IN_A_PATH)
        yield from super().configure()

    def configure_options(self) -> Options:
        compiler, mpi = self.toolchain.compiler, self.toolchain.mpi
        zlib = self.dependency("zlib") if self.name in ("CubeLib", "CubeWriter") else None
        return {
            "--enable-shared": self.name in ("CubeLib", "CubeWriter", "OTF2") or None,
            "--with-nocross-compiler-suite": "oneapi" if compiler.c == "icx" else _SUITES[compiler.family],
            f"--with-{'frontend' if self.name == 'CubeLib' else 'backend'}-zlib": zlib,
            "--with-mpi": mpi and _MPIS[mpi.family],
            **{
                f"--with-{option}": found.root / "bin"
                for name, option in _USES.get(self.name, {}).items()
                if (found := self.dependency(name))
            },
            **(self._measurement_options() if self.name == "Score-P" else {}),
        }

    def _measurement_options(self) -> Options:
        binutils, cuda, papi = map(self.dependency, ("binutils", "CUDA", "PAPI"))
        is_new = at_least(self.version, "10.0")
        headers, libraries = ("libpapi-include", "libpapi-lib") if is_new else ("papi-header", "papi-lib")
        options: dict[str, object] = {
            "--with-shmem": "openmpi3" if self.dependency("OpenMPI") else False,
            "--with-libbfd-include": binutils and binutils.root / "include",
            "--with-libbfd-lib": binutils and binutils.root / "lib",
            "--with-libunwind": self.dependency("libunwind") or False,
            "--enable-cuda": bool(cuda),
            "--with-libcudart": cuda,
            **({f"--with-{headers}": papi.root / "include", f"--with-{libraries}": papi.root / "lib"} if papi else {}),
            f"--with-{'libpapi' if is_new else 'papi'}": None if papi else False,
            **{f"--with-{library}": self.dependency(name) or False for library, name in _ROCM.items()},
            "--enable-debug": self.enable_debug or None,
            "--enable-backend-test-runs": self.enable_detailed_tests or None,
        }
        if at_least(self.version, "9.0"):
            options["--with-libgotcha"] = self.dependency("GOTCHA")
        if plugin := _PLUGINS.get(self.toolchain.compiler.family):
            options[f"--enable-{plugin}-plugin"] = self.enable_compiler_plugin
        if self.toolchain.compiler.family == "LLVM" and (llvm := self.dependency("LLVM")):
            options["--with-llvm"] = llvm.root / "bin"  # the plug-in must be built for the compiler's own LLVM
        if is_new:
            options |= {
                "--enable-rocm-adapter": bool(self.dependency("HIP")),
                "--enable-download-externals": False,
                "--enable-fortran": self.enable_fortran,
                "--enable-mpif08": self.enable_fortran and self.enable_mpi_f08,
            }
        return options

    def test(self) -> Actions:
        if (self.enable_detailed_tests or self.enable_post_install_tests) and not self.option("runtest"):
            yield self.run_step("test", "make check", tests=True)
        yield from super().test()

    def post_install(self) -> Actions:
        if self.enable_post_install_tests:
            yield self.run("make installcheck", tests=True)
