"""NAMD, with the Charm++ that comes in its archive."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    Copy,
    Find,
    MakeCp,
    Parameter,
    SanityPaths,
    Substitute,
    at_least,
    leading,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler, required
from stoker.builders.science.testing import expect_output, launch, ranks_environment

_MACHINES = {"x86_64": "x86_64", "aarch64": "ARM64", "ppc64le": "POWER"}


class NAMD(MakeCp):
    oldest = "2.12"
    parameters = {"runtest": True}
    ignores = [*OF_CONFIGURE, "files_to_copy", "install_cmd", "test_cmd", "with_configure"]

    charm_arch = Parameter[str]("")
    charm_extra_cxxflags = Parameter[str]("")
    charm_opts = Parameter[str]("--with-production")
    cuda = Parameter[bool | None](None)
    namd_basearch = Parameter[str]("")
    namd_cfg_opts = Parameter[str]("")

    @property
    def _program(self) -> str:
        return f"namd{leading(self.version, 1)}"

    @property
    def _base(self) -> str:
        return self.namd_basearch or f"Linux-{_MACHINES.get(self.arch, self.arch)}"

    @property
    def _object_dir(self) -> Path:
        return self.start_dir / f"{self._base}-{by_compiler(self, {'GCC': 'g++', 'Intel': 'icc'})}"

    def unpack(self) -> Actions:
        yield from super().unpack()
        archives = yield Find("charm-*.tar", self.start_dir, "file", (self.start_dir / "charm-N.tar",))
        if len(archives) != 1:
            raise self.error(f"the sources have {len(archives)} archives of Charm++, instead of one", "sources")
        self._charm = archives[0].with_suffix("")
        yield self.run("tar xf", quoted(archives[0].name), cwd=self.start_dir)

    def configure(self) -> Actions:
        if not self.charm_arch:
            raise self.error("charm_arch must say what Charm++ is built for", "charm_arch", "try mpi-linux-x86_64")
        # With MPI the wrapper is the compiler.
        compiler = "mpicxx" if self.toolchain_option("usempi") else by_compiler(self, {"GCC": "gcc", "Intel": "icc"})
        target = [*self.charm_arch.split(), compiler]
        for script in (yield Find("configure*", self._charm / "src/scripts", "file")):
            yield Substitute(script, (("SHELL=/bin/csh", "SHELL=$(which csh)"),))
        flags = words(self.env.get("CXXFLAGS"), "-DMPICH_IGNORE_CXX_SEEK", self.charm_extra_cxxflags)
        jobs = f"-j{self.templates()['parallel']}"
        yield self.run("./build charm++", target, self.charm_opts, "--with-numa", jobs, quoted(flags), cwd=self._charm)
        if tcl := self.dependency("Tcl"):
            library = (r"-ltcl[\d.]*(?=\s)", f"-ltcl{leading(tcl.version, 2)}")
            yield Substitute(self.start_dir / f"arch/{self._base}.tcl", (library,))
        options = ["--charm-arch", "-".join(target), self.namd_cfg_opts, *map(quoted, self._options())]
        yield self.run_step("config", "./config", self._object_dir.name, options)
        self.work_dir = self._object_dir

    def _options(self) -> list[object]:
        options: list[object] = ["--cc", self.env.get("CC", "cc"), "--cc-opts", self.env.get("CFLAGS", "")]
        options += ["--cxx", self.env.get("CXX", "c++"), "--cxx-opts", words(self.env.get("CXXFLAGS"), "--std=c++11")]
        if self.cuda or (self.cuda is None and self.dependency("CUDA")):
            options += ["--with-cuda", "--cuda-prefix", required(self, "CUDA").root]
        if tcl := self.dependency("Tcl"):
            options += ["--with-tcl", "--tcl-prefix", tcl.root]
        if fftw := self.dependency("FFTW"):
            options += ["--with-fftw3" if at_least(fftw.version, "3") else "--with-fftw", "--fftw-prefix", fftw.root]
        return options

    def test(self) -> Actions:
        if self.option("runtest"):
            command = [self.charm_arch.startswith("mpi") and launch(self, 2), quoted(self._object_dir / self._program)]
            command += ["+ppn 2"] * bool(self.toolchain_option("openmp"))
            command += [self.option("testopts"), quoted(self._object_dir / "src/alanin")]
            run = self.run(
                self.before_step("test"), command, cwd=self.start_dir, env=ranks_environment(self), tests=True
            )
            yield from expect_output(self, run, r"^Program finished\.$|End of program\s*$")

    def install(self) -> Actions:
        """The folder is full of links into the sources, so what they lead to is copied."""
        for path in (yield Find("*", self._object_dir, placeholder=(self._object_dir / self._program,))):
            if not path.name.startswith("."):
                yield Copy(path, self.install_dir / path.name, keep_links=False)

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""]}

    def sanity_paths(self) -> SanityPaths:
        return ["charmrun", "flipbinpdb", "flipdcd", self._program, "psfgen"], ["inc"]
