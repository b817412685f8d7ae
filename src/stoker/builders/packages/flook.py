"""flook, which lets Fortran programs run Lua."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Expanded, Options, SanityPaths
from stoker.builders.science.libraries import by_compiler


class Flook(ConfigureMake):
    ignores = OF_CONFIGURE

    def configure(self) -> Actions:
        yield from ()

    def build(self) -> Actions:
        """Its makefiles don't say which modules come first, so there is one job."""
        for target in self.build_cmd_targets or ["liball"]:
            yield self.run_step("build", self.build_cmd or "make", target, options=self.build_options())

    def build_options(self) -> Options:
        vendor = by_compiler(self, {"GCC": "gnu", "Intel": "intel"})
        return {"VENDOR": vendor, "FFLAGS": Expanded("$FFLAGS"), "CFLAGS": Expanded("$CFLAGS")}

    def install_options(self) -> Options:
        return {"PREFIX": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return ["include/flook.mod", "lib/libflook.a", "lib/libflookall.a", "lib/pkgconfig/flook.pc"], []
