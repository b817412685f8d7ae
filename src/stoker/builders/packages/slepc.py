"""SLEPc."""

from pathlib import Path

from stoker.builders import CORES, Actions, ConfigureMake, Options, Parameter, SanityPaths, SetEnv
from stoker.builders.numerics.libraries import named_dependencies
from stoker.builders.numerics.suites import allow_ranks


class SLEPc(ConfigureMake):
    """It takes its compilers and flags from the PETSc that $PETSC_DIR names."""

    oldest = "3.9"
    parameters = {"runtest": "test"}
    ignores = ["petsc_arch"]  # an installed PETSc has none

    petsc_arch = Parameter[str]("")

    def configure(self) -> Actions:
        yield SetEnv({"SLEPC_DIR": str(self.start_dir)})
        yield from super().configure()

    def configure_options(self) -> Options:
        options: dict[str, object] = {}
        for found in named_dependencies(self):
            if (name := found.name.lower().removesuffix("-ng")) not in ("petsc", "python"):
                options |= {f"--with-{name}": 1, f"--with-{name}-dir": found}
        return options

    def build(self) -> Actions:
        for target in self.build_cmd_targets or [""]:  # left alone, it takes as many cores as PETSc's machine had
            yield self.run_step("build", self.build_cmd or "make", target, options={"MAKE_NP": CORES})

    def test(self) -> Actions:
        yield from allow_ranks(self)
        yield from super().test()

    def module_variables(self) -> dict[str, Path]:
        return {"SLEPC_DIR": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return [("lib/libslepc.so", "lib/libslepc.a")], ["include", "lib", "lib/slepc/conf"]
