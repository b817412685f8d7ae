"""CP2K, in the releases that are built by their makefile."""

import re
from pathlib import Path
from typing import Literal

from stoker.builders import (
    Actions,
    Builder,
    Copy,
    Find,
    Note,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    Write,
    at_least,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler, elpa_modules, elpa_name, required
from stoker.builders.science.make_variables import assignments
from stoker.builders.science.testing import ranks_environment

# By dependency: the macro that makes CP2K use it, and what to link.
_LIBRARIES = {
    "Libint": ("__LIBINT", "{root}/lib/libint2.a -lstdc++"),
    "libxc": ("__LIBXC", "-L{root}/lib -lxcf03 -lxc"),
    "libvori": ("__LIBVORI", "-lvori"),
    "libxsmm": ("__LIBXSMM", "-lxsmm -lxsmmf"),
    "PLUMED": ("__PLUMED2", "-lplumed"),
}


class CP2K(Builder):
    """All choices go into a file in arch/, which is named for the toolchain and the type of build."""

    oldest = "9"
    parameters = {"runtest": True}
    ignores = ["modinc", "modincprefix"]

    extracflags = Parameter[str]("")
    extradflags = Parameter[str]("")
    ignore_regtest_fails = Parameter[bool](False)
    library = Parameter[bool](False)
    maxtasks = Parameter[int](4)
    modinc = Parameter[list[str] | bool]([])
    modincprefix = Parameter[str]("")
    omp_num_threads = Parameter[int | None](None)
    plumed = Parameter[bool | None](None)
    kind = Parameter[Literal["popt", "psmp"]]("popt", name="type")
    typeopt = Parameter[bool](True)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return "no support for the parameter modinc" if part.parameters.get("modinc") else None

    @property
    def _platform(self) -> str:
        return f"Linux-x86-64-{self.recipe.toolchain.name}"  # only a name, whatever the machine

    def configure(self) -> Actions:
        yield Write(self.start_dir / f"arch/{self._platform}.{self.kind}", assignments(self._variables()))

    def _variables(self) -> dict[str, object]:
        is_gnu = by_compiler(self, {"GCC": "gnu", "Intel": "intel"}) == "gnu"
        env, threads = self.env, self.kind == "psmp"
        macros, libraries, headers = self._libraries()
        fortran = words(env.get("MPIF90"), threads and self.toolchain.compiler.openmp)
        pic, debug = self.toolchain_option("pic") and "-fPIC", self.toolchain_option("debug") and "-g"
        language = "-ffree-form -ffree-line-length-none" if is_gnu else "-fpp -free"
        flags = words(env.get("FFLAGS") if self.typeopt else "-O0", language, "$(DFLAGS) $(CFLAGS)")
        stack = "-fmax-stack-var-size=32768" if is_gnu else "-heap-arrays 64"
        return {
            "CC": env.get("MPICC"),
            "FC": fortran,
            "LD": fortran,
            "AR": "ar -r",
            "CPP": "",
            "CPPFLAGS": "",
            "DATA_DIR": self.install_dir / "data",
            "DFLAGS": words([f"-D{macro}" for macro in macros], is_gnu and "-D__GFORTRAN", self.extradflags),
            "CFLAGS": words(*map(env.get, ("CFLAGS", "CPPFLAGS", "LDFLAGS")), pic, debug, self.extracflags),
            "FCFLAGS": words(flags, self.typeopt and stack, [f"-I{folder}" for folder in headers]),
            "LDFLAGS": words("$(FCFLAGS)", not is_gnu and "-nofor-main"),
            "LIBS": words("-Wl,--start-group", env.get("LIBS"), libraries, "-Wl,--end-group"),
        }

    def _libraries(self) -> tuple[list[str], list[str], list[Path]]:
        """The macros, the link line and the folders of Fortran modules."""
        macros, libraries, headers = ["__parallel", "__BLACS", "__SCALAPACK", "__FFTSG", "__FFTW3"], [], []
        if self.plumed:
            required(self, "PLUMED")
        for name, (macro, link) in _LIBRARIES.items():
            if (found := self.dependency(name)) and not (name == "PLUMED" and self.plumed is False):
                macros.append(macro)
                libraries.append(link.format(root=found.root))
                headers += [found.root / "include"] * (name in ("Libint", "libxc"))
        threads = self.kind == "psmp"
        if elpa := self.dependency("ELPA"):
            macros.append("__ELPA")
            libraries.append(f"-l{elpa_name(threads=threads)}")
            headers.append(elpa_modules(elpa, threads=threads))
        if self.dependency("imkl"):
            macros.append("__MKL")
            headers.append(Path(self.env.get("FFTW_INC_DIR", "")))
        ending = "_MT" if threads else ""
        libraries += [self.env.get(name, "") for name in (f"LIBFFT{ending}", f"LIBLAPACK{ending}", "LIBSCALAPACK")]
        return macros, libraries, headers

    def build(self) -> Actions:
        for target in ("all", "libcp2k") if self.library else ("all",):
            choice = {"ARCH": self._platform, "VERSION": self.kind}
            yield self.run_step("build", "make", target, options=choice, pool="make")

    def test(self) -> Actions:
        if not self.option("runtest"):
            return
        script = "tests/do_regtest.py" if at_least(self.version, "2024") else "tools/regtesting/do_regtest.py"
        threads = self.omp_num_threads or (2 if self.kind == "psmp" else 1)
        options = f"--mpiranks 2 --ompthreads {threads} --maxtasks {max(self.maxtasks, 2 * threads)}"
        env = {"CP2K_DATA_DIR": str(self.start_dir / "data"), **ranks_environment(self)}
        command = words("python3", script, options, quoted(self._platform), self.kind)
        done = yield self.run_step("test", command, env=env, tests=True, check=not self.ignore_regtest_fails)
        if done.exit_code:
            summary = re.findall(r"(?m)^Summary: (.*)", done.output) or ["see the log"]
            yield Note(f"regression tests failed, which ignore_regtest_fails lets pass: {summary[-1]}", warning=True)

    def install(self) -> Actions:
        built = Path(self._platform, self.kind)
        yield Copy(self.start_dir / "exe" / self._platform, self.install_dir / "bin")
        for name in ("data", "tests"):
            yield Copy(self.start_dir / name, self.install_dir / name)
        if self.library:
            yield Copy(self.start_dir / "lib" / built, self.install_dir / "lib")
            modules = yield Find("*.mod", self.start_dir / "obj" / built, "file")
            for file in (self.start_dir / "src/start/libcp2k.h", *modules):
                yield Copy(file, self.install_dir / "include" / file.name)

    def module_variables(self) -> dict[str, Path]:
        return {"CP2K_DATA_DIR": self.install_dir / "data"}

    def sanity_paths(self) -> SanityPaths:
        library = ["lib/libcp2k.a", "include/libcp2k.h", "include/libcp2k.mod"] * self.library
        return [f"bin/cp2k.{self.kind}", f"bin/cp2k_shell.{self.kind}", *library], ["tests"]
