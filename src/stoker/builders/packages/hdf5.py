"""HDF5, up to version 1. Later recipes use CMake."""

from pathlib import Path

from stoker.builders import (
    Actions,
    ConfigureMake,
    Expanded,
    Options,
    SanityPaths,
    SetEnv,
    Write,
    exists,
    switch_in,
)

_FILTERS = {"Szip": "szlib", "zlib": "zlib"}
# Open MPI's C++ bindings would have to be linked, and Intel's clash with stdio's SEEK_SET.
_MPI_MACROS = {"OpenMPI": "OMPI_SKIP_MPICXX", "IntelMPI": "MPICH_IGNORE_CXX_SEEK"}
_TOOLS = "h5copy h5debug h5diff h5dump h5import h5jam h5ls h5mkgrp h5perf_serial h5repack h5repart h5stat h5unjam"


class HDF5(ConfigureMake):
    def _has(self, feature: str) -> bool:
        chosen = switch_in(self.option("configopts"), feature)
        return (feature != "parallel" or bool(self.toolchain_option("usempi"))) if chosen is None else chosen

    def prepare(self) -> Actions:
        if self._has("parallel") and self.mpi:
            yield SetEnv({"RUNPARALLEL": self.mpi.launch("$${NPROCS:=3}")})  # how its makefiles start tests

    def configure_options(self) -> Options:
        options: dict[str, object] = {}
        for name, option in _FILTERS.items():
            if dependency := self.dependency(name):  # for a stand-in, the compiler finds the host's
                options[f"--with-{option}"] = dependency.is_host or dependency.root
        options |= {"--with-pic": True, "--with-pthread": True}
        # configure refuses threads or MPI together with C++ or Fortran, unless it is told `unsupported`.
        for name in ("shared", "cxx", "fortran", "threadsafe", "unsupported", "parallel"):
            options[f"--enable-{name}"] = self._has(name)
        return {**options, "FC": self._fortran()}

    def _fortran(self) -> str:
        return self.env.get("F90", self.toolchain.compiler.fortran)

    def build_options(self) -> Options:
        macro = _MPI_MACROS.get(self.mpi.family) if self.mpi and self._has("parallel") else None
        return {"CXXFLAGS": macro and Expanded(f"$CXXFLAGS -D{macro}"), "FC": self._fortran()}

    def test(self) -> Actions:
        if self.option("runtest") and self._has("parallel") and self.mpi:
            yield SetEnv({**self.mpi.test_environment})
        yield from super().test()

    def install(self) -> Actions:
        yield from super().install()
        if not (yield from exists(file := self.install_dir / "lib/pkgconfig/hdf5.pc")):  # only CMake writes one
            filters = [flag for name, flag in (("Szip", "-lsz"), ("zlib", "-lz")) if self.dependency(name)]
            lines = [
                "Name: HDF5",
                "Description: The HDF5 library",
                f"Version: {self.version}",
                f"Cflags: -I{self.install_dir}/include",
                " ".join([f"Libs: -L{self.install_dir}/lib -lhdf5", *filters]),
            ]
            yield Write(file, "\n".join(lines) + "\n")

    def module_variables(self) -> dict[str, Path]:
        return {"HDF5_DIR": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        wrapper = "h5p" if self._has("parallel") else "h5"
        programs, libraries = [f"{wrapper}cc", "h5redeploy"], ["", *["_hl"] * self._has("hl")]
        if self._has("tools"):
            programs += _TOOLS.split() + ["h5perf", "ph5diff"] * self._has("parallel")
        if self._has("cxx"):
            programs += ["h5c++"]
            libraries += ["_cpp", *["_hl_cpp"] * self._has("hl")]
        if self._has("fortran"):
            programs += [f"{wrapper}fc"]
            libraries += ["_fortran", *["hl_fortran"] * self._has("hl")]
        suffix = "so" if self._has("shared") else "a"
        files = [f"bin/{name}" for name in programs] + [f"lib/libhdf5{name}.{suffix}" for name in libraries]
        return files, ["include"]
