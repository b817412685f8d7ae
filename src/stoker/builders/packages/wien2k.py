"""WIEN2k."""

import re
from pathlib import Path
from typing import Any

from stoker.builders import (
    Actions,
    Builder,
    Copy,
    Link,
    Parameter,
    Part,
    Read,
    Recipe,
    SanityPaths,
    SetEnv,
    Source,
    Substitute,
    Unpack,
    Write,
    as_list,
    words,
)
from stoker.builders.science import wien2k_dialogue as dialogue
from stoker.builders.science.make_variables import literal
from stoker.builders.science.testing import fail_tests
from stoker.builders.shapes import shape_of

_PROGRAMS = "0 1 1c 2 2c 3 3c 5 5c 7 7c dm dmc so 0_mpi 1_mpi 1c_mpi 2_mpi 2c_mpi"
_BENCHMARKS = [f"http://www.wien2k.at/reg_user/benchmark/{name}.tar.gz" for name in ("test_case", "mpi-benchmark")]
_Case = tuple[str, str, str, list[str]]


class WIEN2k(Builder):
    """Its script siteconfig_lapw configures and compiles it in place, by questions and menus."""

    oldest = "21"
    has_own_test_cases = True
    parameters = {"buildininstalldir": True, "runtest": True}
    shapes = {"tests": shape_of(list[_Case], "a list of (name, options of init_lapw, those of run_lapw, [patterns])")}

    mpi_remote = Parameter[bool](False)
    nmatmax = Parameter[int](19000)
    nume = Parameter[int](6000)
    remote = Parameter[str]("")
    taskset = Parameter[str]("")
    testdata = Parameter[list[str]](_BENCHMARKS)
    use_remote = Parameter[bool](True)
    wien_granularity = Parameter[bool](True)
    wien_mpirun = Parameter[str]("")

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        """The structure of each test case lies beside the recipe."""
        folder = str(Path(recipe.path).parent)
        cases = part.parameters.get("tests") or ()
        return (
            *(Source(f"{case[0]}.struct", recipe.name, recipe_dir=folder) for case in cases),
            *cls._benchmarks(part, part.parameters.get("testdata", _BENCHMARKS)),
        )

    @staticmethod
    def _benchmarks(part: Part, urls: list[str]) -> list[Source]:
        """Only the serial one, which comes first."""
        urls = as_list(urls)[:1] if part.parameters.get("runtest", True) else []
        return [Source(name, part.name, (folder,)) for folder, _, name in (url.rpartition("/") for url in urls)]

    def unpack(self) -> Actions:
        yield from super().unpack()
        self.start_dir = self.work_dir = self.install_dir
        yield self.run("gunzip *gz", cwd=self.install_dir)
        yield self.run("./expand_lapw", cwd=self.install_dir, replies=((r"continue \(y/n\)", "y"),))

    def configure(self) -> Actions:
        compiler, mpi_fortran = self.toolchain.compiler, self.env.get("MPIF90", "")
        compilers = f"cc:{compiler.c}\nfortran:{compiler.fortran}\nparallel:{mpi_fortran}\n"
        yield Write(self.start_dir / "WIEN2k_COMPILER", compilers)
        yield Substitute(
            self.start_dir / "siteconfig_lapw", (*self._recommendations(), (r"([ \t])exit 1", r"\1exit 0"))
        )
        yield SetEnv({"bin": str(self.install_dir)})
        yield self.run_step("config", "./siteconfig_lapw", replies=dialogue.to_configure(self))
        options = {"WIEN_MPIRUN": self.wien_mpirun} if self.wien_mpirun else {}
        options |= {"TASKSET": self.taskset or "no", "USE_REMOTE": f"{self.use_remote:d}"}
        options |= {"MPI_REMOTE": f"{self.mpi_remote:d}", "WIEN_GRANULARITY": f"{self.wien_granularity:d}"}
        lines = [f'setenv {name} "{value}"\n' for name, value in options.items()]
        yield Write(
            self.start_dir / "parallel_options", "".join(lines + [f"set remote = {self.remote}\n"] * bool(self.remote))
        )
        sizes = {"NMATMAX": self.nmatmax, "NUME": self.nume}
        edits = ((rf"(PARAMETER\s*)\(\s*{name}\s*=\s*\d+\s*\)", rf"\1({name}={size})") for name, size in sizes.items())
        yield Substitute(self.start_dir / "SRC_lapw1/param.inc", tuple(edits))

    def _recommendations(self) -> list[tuple[str, str]]:
        """The script holds what it recommends in lines like `linuxgfortran:FC:gfortran`."""
        env, compiler = self.env, self.toolchain.compiler
        values = {
            "FC": env.get("F90"),
            "CC": env.get("CC"),
            "MPF": env.get("MPIF90"),
            "LDFLAGS": words("$(FOPT)", env.get("LDFLAGS")),
            "R_LIBS": words(env.get("LIBLAPACK_MT"), compiler.openmp),
            "RP_LIBS": words("-lfftw3_mpi -lfftw3", env.get("LIBSCALAPACK_MT"), env.get("LIBLAPACK_MT")),
            "MPIRUN": "",
        }
        system = r"^(?!current)[a-z0-9]+"
        edits = [(rf"({system}:{name}:).*", rf"\g<1>{literal(value or '')}") for name, value in values.items()]
        return [*edits, (rf"{system}:FP?OPT:.*", rf"\g<0> {literal(env.get('FFLAGS', ''))}")]

    def build(self) -> Actions:
        yield self.run_step("build", "./siteconfig_lapw", replies=dialogue.TO_COMPILE)

    def test(self) -> Actions:
        """The serial benchmark runs the eigenvalue solver alone."""
        for source in self._benchmarks(self.part, self.testdata):
            folder = yield Unpack(source, self.context.scratch_dir / "benchmark")
            env = {
                "WIENROOT": str(self.install_dir),
                "SCRATCH": str(folder),
                "PATH": f"{self.install_dir}:{self.env.get('PATH', '')}",
            }
            yield self.run_step(
                "test", "x_lapw lapw1 -c && grep 'TIME HAMILT' *.output1", cwd=folder, env=env, tests=True
            )

    def install(self) -> Actions:
        """The link that comes with it leads nowhere."""
        yield Link(self.install_dir / "SRC_w2web/htdocs/usersguide", str(self.install_dir / "SRC_usersguide_html"))

    def test_cases(self) -> Actions:
        files = {source.filename: path for source, path in self.context.files.items()}
        for name, to_start, to_run, patterns in self.option("tests"):
            folder, structure = self.context.scratch_dir / "cases" / name, f"{name}.struct"
            yield Copy(files.get(structure, Path(structure)), folder / structure, keep_links=False)
            command = f"mkdir -p scratch && init_lapw {to_start} && run_lapw {to_run}"
            yield self.run(command, cwd=folder, env={"SCRATCH": str(folder / "scratch")}, tests=True)
            results = (yield Read(folder / f"{name}.scf")) or ""
            if absent := [pattern for pattern in patterns if not re.search(pattern, results, re.MULTILINE)]:
                yield from fail_tests(self, f"{name}.scf has nothing like {absent[0]!r}")

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""]}

    def module_variables(self) -> dict[str, Path]:
        return {"WIENROOT": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return [f"lapw{name}" for name in _PROGRAMS.split()], []
