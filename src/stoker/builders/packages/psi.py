"""Psi4."""

from stoker.builders import (
    Actions,
    Asking,
    Change,
    CMakeMake,
    Copy,
    MakeDir,
    Options,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    SetVariable,
    matches,
)


class PSI(CMakeMake):
    oldest = "1.2"
    # CMake has no flags for this type of build, so the toolchain's hold.
    parameters = {"build_type": "EasyBuildRelease", "runtest": "tests TESTFLAGS='-u -q'", "separate_build_dir": "obj"}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """It fetches the libraries that aren't among the dependencies."""
        return ("make",)

    def definitions(self) -> Options:
        options: dict[str, object] = {"ENABLE_MPI": self.toolchain_option("usempi") or None}
        if self.dependency("imkl"):
            options |= {"ENABLE_CSR": True, "BLAS_TYPE": "MKL"}
        for name in ("CheMPS2", "PCMSolver", "libxc", "pybind11", "Libint", "gau2grid"):
            if found := self.dependency(name):
                options[f"ENABLE_{name}"] = name in ("CheMPS2", "PCMSolver") or None
                options |= {f"CMAKE_INSIST_FIND_PACKAGE_{name}": True, f"{name}_DIR": found.root / "share/cmake" / name}
        return options

    def configure(self) -> Actions:
        sources = self.install_dir / self.start_dir.name
        places = {"PSI_OBJ_INSTALL_DIR": str(self.install_dir / "obj"), "PSI_SRC_INSTALL_DIR": str(sources)}
        yield SetEnv({"F77FLAGS": self.env.get("F90FLAGS"), **places})
        yield from super().configure()

    def test(self) -> Actions:
        if self.option("runtest"):
            yield MakeDir(scratch := self.build_dir / "scratch")
            yield SetEnv({"PSI_SCRATCH": str(scratch)})
        yield from super().test()

    def install(self) -> Actions:
        """Its plugins are compiled against its sources and objects."""
        yield from super().install()
        yield Copy(self.start_dir, self.install_dir / self.start_dir.name)
        yield Copy(self.work_dir, self.install_dir / "obj")

    def module_changes(self) -> Asking[list[Change]]:
        data = yield from matches("share/psi*", self.install_dir, "dir", guess=True)
        return [SetVariable("PSI4DATADIR", str(folder)) for folder in data[-1:]]

    def sanity_paths(self) -> SanityPaths:
        return ["bin/psi4"], ["include", ("share/psi", "share/psi4")]
