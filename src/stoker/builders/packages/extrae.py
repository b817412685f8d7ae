"""Extrae, whose configure script wants a yes or a no for each library."""

from stoker.builders import ConfigureMake, Options, SanityPaths, at_least

_LIBRARIES = {"binutils": "binutils", "boost": "Boost", "dyninst": "Dyninst", "papi": "PAPI", "unwind": "libunwind"}
_SINCE_4_1 = {
    "libz": "zlib",
    "cuda": "CUDA",
    "elfutils": "elfutils",
    "java-jdk": "Java",
    "tbb": "tbb",
    "xml": "libxml2",
}


class Extrae(ConfigureMake):
    def configure_options(self) -> Options:
        is_new = at_least(self.version, "4.1.0")
        libraries = _LIBRARIES | (_SINCE_4_1 if is_new else {"dwarf": "libdwarf"})
        return {
            "--with-mpi": (self.mpi and self.dependency(self.mpi.package)) or False,
            **{f"--with-{option}": self.dependency(name) or False for option, name in libraries.items()},
            "--enable-sampling": bool(self.dependency("PAPI")) or None,
            "--enable-xml": (not is_new and bool(self.dependency("libxml2"))) or None,
            "--enable-merge-in-trace": bool(self.dependency("libxml2")) or None,
        }

    def sanity_paths(self) -> SanityPaths:
        return ["bin/mpi2prv", "include/extrae_user_events.h", "lib/libmpitrace.a"], []
