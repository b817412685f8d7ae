"""SIESTA, in the releases before it took up CMake."""

import stat

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    AddMode,
    ConfigureMake,
    Copy,
    Parameter,
    Probe,
    SanityPaths,
    SetEnv,
    Substitute,
    Write,
    exists,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler, elpa_modules, loose_arguments
from stoker.builders.science.make_variables import assign, assignments, extend, literal
from stoker.builders.science.testing import launch, ranks_environment

_SCRIPTS = ("CMLComp/ccViz", "Gen-basis/ionplot.sh", "TS/tselecs.sh")


class Siesta(ConfigureMake):
    oldest = "4.1"
    ignores = [*OF_CONFIGURE, "install_cmd"]

    with_transiesta = Parameter[bool](True)
    with_utils = Parameter[bool](True)

    @property
    def _has_mpi(self) -> bool:
        return bool(self.toolchain_option("usempi"))

    def configure(self) -> Actions:
        self.work_dir = self.start_dir / "Obj"
        yield self.run(quoted(self.start_dir / "Src/obj_setup.sh"), cwd=self.work_dir)
        file, env = self.work_dir / "arch.make", self.env
        yield Copy(self.work_dir / by_compiler(self, {"GCC": "gfortran.make", "Intel": "intel.make"}), file)
        macros, libraries, more = self._features()
        edits = [
            (r"libsiesta(BLAS|LAPACK)\.a|dc_lapack\.a", ""),
            assign("CC", env.get("CC", "")),
            assign("FC", env.get("FC", "")),
            assign("FFLAGS", words("-fPIC", env.get("FFLAGS"), loose_arguments(self))),
            assign("LDFLAGS", words(env.get("FCFLAGS"), env.get("LDFLAGS"))),
            assign("LIBS", words(env.get("LIBSCALAPACK" if self._has_mpi else "LIBLAPACK"), libraries)),
            extend("FPPFLAGS", words(macros)),
            *([extend("COMP_LIBS", "libncdf.a libfdict.a")] if "NETCDF_LIBS" in more else []),
        ]
        if self.toolchain.compiler.family == "GCC":
            edits.append(extend("FCFLAGS_free_f90|FPPFLAGS_free_F90", "-ffree-line-length-none"))
        yield Substitute(file, tuple(edits))
        yield Write(file, "\n" + assignments(more), append=True)

    def _features(self) -> tuple[list[str], list[str], dict[str, object]]:
        """What to tell the preprocessor, what to link, and further variables."""
        macros, libraries = ["-DF2003"], []
        more: dict[str, object] = {"WXML": "libwxml.a"}
        if self._has_mpi:
            macros.append("-DMPI")
            more |= {"MPI_INTERFACE": "libmpi_f90.a", "MPI_INCLUDE": "."}
        if netcdf := self.dependency("netCDF-Fortran"):
            macros.append(words("-DCDF -DNCDF -DNCDF_4", self._has_mpi and "-DNCDF_PARALLEL", "$(NETCDF_INCLUDE)"))
            libraries.append("$(NETCDF_LIBS)")
            more |= dict.fromkeys(("NETCDF_INCLUDE", "NETCDF_INCFLAGS"), f"-I{netcdf.root}/include")
            more |= {"NETCDF_LIBS": "-lnetcdff", "INCFLAGS": "$(NETCDF_INCLUDE)"}
        if elpa := self.dependency("ELPA"):
            macros.append(f"-DSIESTA__ELPA -I{elpa_modules(elpa, threads=False)}")
            libraries.append(f"-L{elpa.root}/lib -lelpa")
        if metis := self.dependency("METIS"):
            macros.append("-DSIESTA__METIS")
            libraries.append(f"-L{metis.root}/lib -lmetis")
        if headers := self.env.get("FFTW_INC_DIR"):  # for a utility that simulates microscopes
            fft = self.env.get("LIBFFT_MT", "") if self.dependency("imkl") else "-lfftw3 -lpthread"
            more |= {"FFTW_INCFLAGS": f"-I{headers}", "FFTW_LIBS": f"-L{self.env.get('FFTW_LIB_DIR')} {fft}"}
        return macros, libraries, more

    def build(self) -> Actions:
        yield from super().build()
        yield Copy(self.work_dir / "siesta", self.start_dir / "bin/siesta")
        if self.with_utils:
            yield from self._build_utilities()
        if self.with_transiesta:
            yield self.run("make clean")
            yield self.run("make transiesta", pool="make")
            yield Copy(self.work_dir / "transiesta", self.start_dir / "bin/transiesta")

    def _build_utilities(self) -> Actions:
        folder, objects = self.start_dir / "Util", literal(self.work_dir)
        finds_modules = (r"^INCFLAGS.*", rf"\g<0> -I{objects}")
        suffixes = r"\g<0>\n.SUFFIXES:\n.SUFFIXES: .c .f .F .o .a .f90 .F90"
        keeps_rules = ((r"^\.SUFFIXES:.*", ""), (r"^include[ \t]*\$\(ARCH_MAKE\).*", suffixes))
        links = (
            (r"\$\(FC\)[ \t]*-o ", f"$(FC) {literal(words(self.env.get('FCFLAGS'), self.env.get('LDFLAGS')))} -o "),
        )
        comes_first = (r"^include[ \t]*\$\(ARCH_MAKE", r"EXE=tshs2tshs\ndefault: $(EXE)\n\g<0>")
        repairs = {
            "TS/tshs2tshs": ((r"^(default:|EXE[ \t]*=).*", ""), comes_first, finds_modules),
            "Gen-basis": (finds_modules,),
            **dict.fromkeys(("Sockets", "SiestaSubroutine/SimpleTest/Src"), keeps_rules),
            **dict.fromkeys(("Optimizer", "JobList/Src"), links),
        }
        for name, edits in repairs.items():
            yield Substitute(folder / name / "Makefile", edits)
        for script in ("clean_all.sh", "build_all.sh"):
            yield AddMode(folder / script, stat.S_IXUSR)
            yield self.run(f"./{script}", cwd=folder)
        search = "find . -type f -perm -u+x -newer ../Obj/arch.make ! -name 'Makefile*' ! -name '*.sh'"
        built = yield Probe(search, placeholder="Denchar/Src/denchar", cwd=folder)
        for name in sorted({*(built or "").splitlines(), *_SCRIPTS}):
            if (yield from exists(folder / name, guess=True)):
                yield Copy(folder / name, self.start_dir / "bin" / (folder / name).name)

    def test(self) -> Actions:
        if target := self.option("runtest"):
            yield SetEnv({**ranks_environment(self)})
            command = words(self.test_cmd or "make", isinstance(target, str) and target)
            yield self.run_step("test", command, cwd=self.work_dir / "Tests", tests=True)

    def install(self) -> Actions:
        yield Copy(self.start_dir / "bin", self.install_dir / "bin")

    def sanity_paths(self) -> SanityPaths:
        return ["bin/siesta", *["bin/transiesta"] * self.with_transiesta, *["bin/denchar"] * self.with_utils], []

    def sanity_commands(self) -> list[str]:
        ranks = [f"{name}={quoted(value)}" for name, value in ranks_environment(self).items()]
        return [words("echo 'SystemName test' |", ranks, launch(self, 2), "siesta | grep PARALLEL")] * self._has_mpi
