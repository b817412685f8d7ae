"""Intel MPI."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.builders import (
    CORES,
    HEADERS,
    Actions,
    Copy,
    MakeDir,
    Module,
    Parameter,
    SanityPaths,
    at_least,
    exists,
    matches,
    quoted,
)
from stoker.builders.generic.intel_base import FreeIntelProduct
from stoker.toolchains.mpi import INTEL_MPI

_HEADERS = ("mpi.h", "mpicxx.h", "mpif.h", "mpio.h", "mpiof.h")
_FORTRAN_MODULES = ("mpi.mod", "mpi_base.mod", "mpi_constants.mod", "mpi_sizeofs.mod")


class Impi(FreeIntelProduct):
    libfabric_configopts = Parameter[str]("")
    libfabric_rebuild = Parameter[bool](True)
    ofi_internal = Parameter[bool](True)
    rebuild_f08_bindings = Parameter[bool](False)
    set_mpi_wrapper_aliases_gcc = Parameter[bool](False)
    set_mpi_wrapper_aliases_intel = Parameter[bool](False)
    set_mpi_wrappers_all = Parameter[bool](False)
    set_mpi_wrappers_compiler = Parameter[bool](False)

    @property
    def home(self) -> str:
        return self.folder_of("mpi")

    @property
    def is_unified(self) -> bool:
        """oneAPI 2024 moved the folders to where other software has them."""
        return at_least(self.version, "2021.11")

    def install(self) -> Actions:
        yield from super().install()
        if self.libfabric_rebuild:
            yield from self._rebuild_libfabric(self.install_dir / "libfabric", self.libfabric_configopts)

    def _rebuild_libfabric(self, folder: Path, options: str) -> Actions:
        if (yield from exists(folder / "src.tgz")):
            yield self.run("tar xzf src.tgz", cwd=folder)
            prefix = f"--prefix={quoted(self.install_dir / 'intel64/libfabric')}"
            for command in (f"./configure {prefix} {options}", f"make -j {CORES}", "make install"):
                yield self.run(command, cwd=folder / "src")

    def post_install(self) -> Actions:
        """Intel compiles the modules of `use mpi_f08` with ifort, and ifx gets calls to them wrong."""
        if not self.rebuild_f08_bindings:
            return
        home, work, compiler = (
            self.install_dir / self.home,
            self.build_dir / "bindings",
            self.toolchain.compiler.fortran,
        )
        kit = home / "opt/mpi/binding/intel-mpi-binding-kit.tar.gz"
        if not (yield from exists(kit, guess=True)):
            raise self.error(f"the Fortran 2008 bindings can't be rebuilt without {kit}", "rebuild_f08_bindings")
        yield MakeDir(work)
        yield self.run("tar -xzf", quoted(kit), "-C", quoted(work))
        yield self.run(f"make MPI_INST={quoted(home)} F90={compiler} NAME={compiler}", cwd=work / "f08")
        for module in (yield from matches("*.mod", home / "include/mpi", "file")):
            yield Copy(module, module.parent / "originals" / module.name)
        for module in (yield from matches("*.mod", work / "f08/include" / compiler, "file")):
            yield Copy(module, home / "include/mpi" / module.name)

    def search_paths(self) -> dict[str, Any]:
        home = self.home
        fabric = [f"{home}/libfabric"] if self.ofi_internal else []
        libraries = [f"{home}/lib", *([] if self.is_unified else [f"{home}/lib/release"])]
        libraries += [f"{folder}/lib" for folder in fabric]
        return {
            "PATH": [f"{folder}/bin" for folder in (home, *fabric)],
            HEADERS: f"{home}/include",
            "FI_PROVIDER_PATH": [f"{folder}/lib/prov" for folder in fabric],
            "LD_LIBRARY_PATH": {"paths": libraries, "var_type": "PATH_WITH_TOP_FILES"},
            "LIBRARY_PATH": libraries,
            "MANPATH": f"{home}/share/man" if self.is_unified else f"{home}/man",
        }

    def module_variables(self) -> dict[str, str | Path]:
        variables: dict[str, str | Path] = {"I_MPI_ROOT": self.install_dir / self.home}
        if self.dependency("UCX"):
            variables["UCX_TLS"] = "all"  # left to itself, it asks for transports that some cards lack
        if self.set_mpi_wrappers_compiler or self.set_mpi_wrappers_all:
            variables |= {f"I_MPI_{name}": command for name, command in self.toolchain.compiler.commands({}).items()}
        return variables

    def finish_module(self, module: Module) -> Module:
        compiler = self.toolchain.compiler
        aliases: dict[str, str] = {}
        c, cxx, fortran = f"-cc={compiler.c}", f"-cxx={compiler.cxx}", f"-fc={compiler.fortran}"
        if self.set_mpi_wrapper_aliases_gcc or self.set_mpi_wrappers_all:
            aliases |= {"mpigcc": c, "mpigxx": cxx}
        if self.set_mpi_wrapper_aliases_intel or self.set_mpi_wrappers_all:
            aliases |= {"mpiicc": c, "mpiicpc": cxx, "mpiifort": fortran}
        return replace(module, aliases={name: f"{name} {flag}" for name, flag in aliases.items()} | module.aliases)

    def sanity_paths(self) -> SanityPaths:
        modules, libraries = ("include/mpi", "lib") if self.is_unified else ("include", "lib/release")
        files = ["bin/mpiicc", "bin/mpiicpc", "bin/mpiifort", f"{libraries}/libmpi.so", f"{libraries}/libmpi.a"]
        files += [f"include/{name}" for name in _HEADERS] + [f"{modules}/{name}" for name in _FORTRAN_MODULES]
        return [f"{self.home}/{file}" for file in files], []

    def sanity_commands(self) -> list[str]:
        source = self.install_dir / self.home / ("opt/mpi/test/test.c" if self.is_unified else "test/test.c")
        settings = " ".join(f"{name}={value}" for name, value in INTEL_MPI.test_environment.items())
        build = f"mpicc -cc={self.toolchain.compiler.c} {quoted(source)} -o mpi_test"
        return [f"{build} && {settings} {INTEL_MPI.launch(2)} ./mpi_test"]
