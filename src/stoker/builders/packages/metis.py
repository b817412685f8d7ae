"""METIS."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Expanded, Options, SanityPaths, quoted

_PROGRAMS = ("cmpfillin", "gpmetis", "graphchk", "m2gmetis", "mpmetis", "ndmetis")


class METIS(ConfigureMake):
    """`make config` runs CMake, and takes `configopts` as variables."""

    oldest = "5"
    ignores = OF_CONFIGURE

    def configure(self) -> Actions:
        prefix = quoted(f"prefix={self.install_dir}")
        yield self.run(self.before_step("config"), "make", self.step_options("config"), "config", prefix)

    def build_options(self) -> Options:
        return {"LIBDIR": "", "CC": Expanded("$CC -fPIC") if self.toolchain_option("pic") else None}

    def sanity_paths(self) -> SanityPaths:
        return [*(f"bin/{name}" for name in _PROGRAMS), "include/metis.h", "lib/libmetis.a", "lib/libmetis.so"], []
