from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Copy,
    Link,
    Options,
    Parameter,
    SanityPaths,
    variable_in,
)

_PROGRAMS = ("bunzip2", "bzcat", "bzdiff", "bzgrep", "bzip2", "bzip2recover", "bzmore")


class Bzip2(ConfigureMake):
    """bzip2 has no configure script, and builds its shared library from a second makefile."""

    ignores = OF_CONFIGURE
    with_shared_libs = Parameter[bool](True)

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        if variable_in(self.option("buildopts"), "CFLAGS") is not None:
            return {}
        flags = self.env.get("CFLAGS", "-O2 -fPIC")  # the shared library is linked from the same objects
        return {"CC": self.env.get("CC", self.toolchain.compiler.c), "CFLAGS": f"-Wall -Winline {flags} -g $(BIGFILES)"}

    def install_options(self) -> Options:
        return {"PREFIX": self.install_dir}

    def install(self) -> Actions:
        yield from super().install()
        if self.with_shared_libs:
            yield self.run_step("build", "make -f Makefile-libbz2_so", options=self.build_options())
            library = f"libbz2.so.{self.version}"
            yield Copy(self.start_dir / library, self.install_dir / "lib" / library)
            for name in self.expand(["libbz2.so", "libbz2.so.%(version_major)s", "libbz2.so.%(version_major_minor)s"]):
                yield Link(self.install_dir / "lib" / name, library)

    def sanity_paths(self) -> SanityPaths:
        files = [*(f"bin/{name}" for name in _PROGRAMS), "include/bzlib.h", "lib/libbz2.a"]
        if self.with_shared_libs:
            files += ["lib/libbz2.so", f"lib/libbz2.so.{self.version}"]
        return files, []
