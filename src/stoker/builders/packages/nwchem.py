"""NWChem."""

from pathlib import Path

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    MakeDir,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Write,
    leading,
    quoted,
    words,
)
from stoker.builders.options import MAKE
from stoker.builders.science.testing import fail_tests, ranks_environment
from stoker.builders.shapes import shape_of

_VERBS = "-libumad -libverbs"
_METHODS = ("CCSDTLR", "CCSDTQ", "MRCC_METHODS", "EACCSD", "IPCCSD")
# What .nwchemrc says of the files in data/.
_DATA = {"nwchem_basis_library": "libraries/", "nwchem_nwpw_library": "libraryps/", "spce": "solvents/spce.rst"}
_DATA |= {f"amber_{number}": f"amber_{letter}/" for number, letter in enumerate("sqxu", 1)}
_DATA |= {"charmm_s": "charmm_s/", "charmm_x": "charmm_x/"}
# Folders of examples/ with inputs that run in minutes. Those of one entry build on each other.
_EXAMPLES = [
    ("qmd", "3carbo_dft 3carbo h2o_scf"),
    ("pspw", "C2 C6 Carbene Na16 NaCl"),
    ("pspw/session1", "band si4.linear si4.rhombus S2-drift silicon S2 si4.rectangle"),
    ("tcepolar", "ccsd_polar_small"),
    *((f"dirdyvtst/{name}", f"{name}tr1 {name}tr2") for name in ("h3", "oh3")),
    *((f"dirdyvtst/{name}", f"{name}tr{number}") for name in ("h3", "oh3") for number in (3, 4, 5)),
    *((f"md/{name.lower()}", name) for name in ("myo", "NaK", "crown", "hrc", "benzene")),
]
_Cases = bool | list[tuple[str, list[str]]]


class NWChem(ConfigureMake):
    """Its makefiles take their choices from the environment."""

    oldest = "7"
    has_own_test_cases = True
    parameters = {"tests": True}
    shapes = {"tests": shape_of(_Cases, "True, False, or a list of (folder, [inputs])")}
    ignores = [*OF_CONFIGURE, "build_cmd_targets", "install_cmd"]

    armci_network = Parameter[str]("OPENIB")
    lib_defines = Parameter[str]("")
    max_fail_ratio = Parameter[float](0.5)
    modules = Parameter[str]("all")
    msg_comms = Parameter[str]("MPI")
    target = Parameter[str]("LINUX64")

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """Its makefiles fetch the libraries that an archive lacks, such as Global Arrays and those for dispersion."""
        return ("make",)

    @property
    def _uses_verbs(self) -> bool:
        return self.armci_network == "OPENIB" and not self.dependency("GlobalArrays")

    def _variables(self) -> dict[str, str]:
        """Those that make must be given as arguments, as its makefiles set them too."""
        env, size = self.env, "8" if self.toolchain_option("i8") else "4"
        folders, arrays = env.get("LDFLAGS"), self.dependency("GlobalArrays")
        mpi_folder = env.get("MPI_LIB_DIR") and f"-L{env['MPI_LIB_DIR']}"
        return {
            "NWCHEM_LONG_PATHS": "Y",
            **({"EXTERNAL_GA_PATH": str(arrays.root)} if arrays else {}),
            "COPTIMIZE": env.get("CFLAGS", ""),
            "FOPTIMIZE": env.get("FFLAGS", ""),
            "BLASOPT": words(folders, mpi_folder, env.get("LIBSCALAPACK_MT"), self._uses_verbs and _VERBS),
            "LAPACK_LIB": env.get("LIBLAPACK", ""),
            "SCALAPACK": words(folders, env.get("LIBSCALAPACK_MT")),
            "USE_SCALAPACK_I8" if size == "8" else "USE_SCALAPACK": "y",
            **dict.fromkeys(("BLAS_SIZE", "LAPACK_SIZE", "SCALAPACK_SIZE"), size),
        }

    def _python(self) -> dict[str, str]:
        if not ("python" in self.modules and (python := self.dependency("Python"))):
            return {}
        names = {"libreadline": "libreadline.a", "ncurses": "libcurses.a"}
        archives = [found.root / "lib" / names[name] for name in names if (found := self.dependency(name))]
        version, libraries = leading(python.version, 2), words(self.env.get("EXTRA_LIBS"), archives)
        return {"PYTHONHOME": str(python.root), "PYTHONVERSION": version, "EXTRA_LIBS": libraries}

    def configure(self) -> Actions:
        network = {"ARMCI_NETWORK": self.armci_network, "MSG_COMMS": self.msg_comms}
        if self._uses_verbs:
            network |= {"IB_INCLUDE": "/usr/include", "IB_LIB": "/usr/lib64", "IB_LIB_NAME": f"{_VERBS} -lpthread"}
        defines = words(self.lib_defines, self.toolchain_option("i8") and "-DSCALAPACK_I8")
        yield SetEnv(
            {
                "NWCHEM_TOP": str(self.start_dir),
                "NWCHEM_TARGET": self.target,
                "NWCHEM_MODULES": self.modules,
                "LIB_DEFINES": defines,
                **({} if self.dependency("GlobalArrays") else network),
                **dict.fromkeys(("LARGE_FILES", "USE_NOFSCHECK", "USE_NOIO"), "TRUE"),
                **dict.fromkeys((*_METHODS, "USE_MPI", "USE_MPIF", "USE_MPIF4"), "y"),
                **{f"MPI_{name}": self.env.get(f"MPI{name}") for name in ("CC", "CXX", "F90")},
                **self._python(),
                **self._variables(),
            }
        )
        self.work_dir = self.start_dir / "src"
        self._arguments = MAKE.format(self._variables())
        yield self.run(self.before_step("config"), "make", self._arguments, "nwchem_config", cwd=self.work_dir)

    def build(self) -> Actions:
        fortran = self.env.get("F77", self.toolchain.compiler.fortran)
        yield SetEnv({"FC": fortran, **dict.fromkeys(("CFLAGS", "FFLAGS", "LIBS"))})  # they would replace its own
        before, after = self.before_step("build"), words(self.option("buildopts"), self._arguments, f"FC={fortran}")
        if not self.toolchain_option("i8"):  # its sources expect libraries with 64-bit integers
            yield self.run("make 64_to_32")
            yield SetEnv({"USE_64TO32": "y"})
        yield self.make_in_parallel(before, self.build_cmd or "make", after=after)
        yield self.run("make version && make", cwd=self.work_dir / "util")
        yield self.run("make link")
        if "DDFLT_TOT_MEM" not in self.lib_defines:  # or a job gets very little memory unless it asks for more
            yield self.run("./getmem.nwchem", cwd=self.start_dir / "contrib")

    def install(self) -> Actions:
        data, sources = self.install_dir / "data", self.start_dir / "src"
        yield Copy(self.start_dir / "bin" / self.target / "nwchem", self.install_dir / "bin/nwchem")
        yield Copy(sources / "data", data, keep_links=False)
        yield Copy(sources / "basis/libraries", data / "libraries", keep_links=False)
        yield Copy(sources / "nwpw/libraryps", data / "libraryps", keep_links=False)
        yield Copy(self.start_dir / "examples", self.install_dir / "examples", keep_links=False)
        lines = [f"{name} {data}/{path}\n" for name, path in _DATA.items()]
        yield Write(data / "default.nwchemrc", "".join(["ffield amber\n", *lines]))

    def module_variables(self) -> dict[str, str | Path]:
        data, python = self.install_dir / "data", self.dependency("Python")
        libraries = {"NWCHEM_BASIS_LIBRARY": f"{data}/libraries/", "NWCHEM_NWPW_LIBRARY": f"{data}/libraryps/"}
        return {**libraries, **({"PYTHONHOME": python.root} if python else {})}

    def sanity_paths(self) -> SanityPaths:
        folders = ("amber_q", "amber_s", "amber_t", "amber_u", "amber_x", "charmm_s", "charmm_x", "solvents")
        return ["bin/nwchem"], [f"data/{name}" for name in (*folders, "libraries", "libraryps")]

    def test_cases(self) -> Actions:
        """Many of its examples are out of date, so a part of them may fail."""
        cases, failed, total = self.option("tests"), [], 0
        if cases is True:
            cases = [(folder, [f"{name}.nw" for name in names.split()]) for folder, names in _EXAMPLES]
        home = self.context.scratch_dir / "examples"
        yield MakeDir(home)
        yield Copy(self.install_dir / "data/default.nwchemrc", home / ".nwchemrc")
        env = {"HOME": str(home), **ranks_environment(self)}
        for number, (folder, inputs) in enumerate(cases):
            yield Copy(self.install_dir / "examples" / folder, home / str(number), keep_links=False)
            for name in inputs:
                done = yield self.run("nwchem", quoted(name), cwd=home / str(number), env=env, check=False)
                total += 1
                failed += [name] * bool(done.exit_code or "Total times  cpu:" not in done.output)
        if len(failed) > self.max_fail_ratio * total:
            yield from fail_tests(self, f"{len(failed)} of {total} examples failed: {', '.join(failed)}")
