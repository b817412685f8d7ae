"""Libint, whose sources are a compiler that writes the library's."""

from typing import Any

from stoker.builders import HEADERS, Actions, CMakeMake, Options, Parameter, SanityPaths, quoted


class Libint(CMakeMake):
    oldest = "2.7"
    parameters = {"runtest": "check"}

    libint_compiler_configopts = Parameter[str | bool](True)
    with_fortran = Parameter[bool](False)

    def configure(self) -> Actions:
        options = self.libint_compiler_configopts
        yield self.run("./autogen.sh")
        yield self.run(self.before_step("config"), "./configure", isinstance(options, str) and options)
        yield self.run("make export")
        yield self.run("tar xzf", quoted(f"libint-{self.version}.tgz"))
        self.start_dir /= f"libint-{self.version}"
        yield from super().configure()

    def definitions(self) -> Options:
        return {"ENABLE_FORTRAN": self.with_fortran or None, "LIBINT2_BUILD_SHARED_AND_STATIC_LIBS": True}

    def search_paths(self) -> dict[str, Any]:
        return {HEADERS: "include/libint2"}

    def sanity_paths(self) -> SanityPaths:
        files = ["include/libint2.h", "include/libint2.hpp", "lib/libint2.a", "lib/libint2.so"]
        return files + ["include/libint_f.mod"] * self.with_fortran, [
            "include/libint2",
            "lib/pkgconfig",
            "share/libint",
        ]
