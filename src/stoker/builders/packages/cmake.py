"""CMake, which first builds a small copy of itself to configure the real one."""

import re

from stoker.builders import (
    CMAKE,
    CONFIGURE,
    Actions,
    ConfigureMake,
    Link,
    Parameter,
    SanityPaths,
    Substitute,
    exists,
    leading,
    words,
)

_PROGRAMS = ("ccmake", "cmake", "cpack", "ctest")

# CMake has its own copy of each of these, and uses it unless the recipe names the dependency.
_LIBRARIES = ("bzip2", "cURL", "expat", "libarchive", "zlib")


class CMake(ConfigureMake):
    use_openssl = Parameter[bool](True)

    def patch(self) -> Actions:
        """With a sysroot, the new CMake searches that instead of the host's own folders."""
        yield from super().patch()
        if self.settings.sysroot:
            root = str(self.settings.sysroot).rstrip("/").replace("\\", r"\\")
            libraries = " ".join(f"{root}/{folder}" for folder in ("usr/lib64", "usr/lib", "lib64", "lib"))
            changes = (r"(?<= )/(?:(?=\w)|$)", f"{root}/"), (r"APPEND CMAKE_SYSTEM_LIBRARY_PATH", rf"\g<0> {libraries}")
            yield Substitute(self.start_dir / "Modules/Platform/UnixPaths.cmake", changes, required=True)

    def configure(self) -> Actions:
        """The script's own options end at `--`, and those of CMake follow."""
        given = self.option("configopts")
        for_script, *for_cmake = re.split(r"(?<!\S)--(?!\S)", given, maxsplit=1)
        named = [name for name, loaded in self.context.loaded.items() if loaded.direct and name in _LIBRARIES]
        definitions = {"CMAKE_USE_OPENSSL": self.use_openssl}
        definitions |= {
            f"CMAKE_USE_SYSTEM_{name.upper()}": True for name in named if f"-system-{name.lower()}" not in given
        }
        parallel = CONFIGURE.format({"--parallel": self.expand("%(parallel)s")}, for_script)
        yield from self.run_configure(words(for_script, *parallel, "--", *for_cmake, *CMAKE.format(definitions, given)))

    def install(self) -> Actions:
        """Scripts written for Red Hat's systems look for `cmake3` first, and would find the host's."""
        yield from super().install()
        for program in _PROGRAMS:
            if (yield from exists(self.install_dir / "bin" / program, guess=True)):
                yield Link(self.install_dir / f"bin/{program}{leading(self.version, 1)}", program)

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{program}" for program in _PROGRAMS], []

    def sanity_commands(self) -> list[str]:
        return ["ccmake --help", "cmake --help"]
