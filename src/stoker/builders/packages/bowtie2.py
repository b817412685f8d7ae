"""Bowtie 2: three wrappers, each with a program for small indexes and one for large ones."""

from stoker.builders import MakeCp, Options, SanityPaths

_IN_BIN = [
    *("bowtie2", "bowtie2-build", "bowtie2-inspect", "LICENSE", "MANUAL", "MANUAL.markdown", "NEWS"),
    *(f"bowtie2-{tool}-{size}" for tool in ("align", "build", "inspect") for size in "ls"),
]
_FOLDERS = ["doc", "example", "scripts"]


class Bowtie2(MakeCp):
    parameters = {"files_to_copy": [(_IN_BIN, "bin"), *_FOLDERS]}
    oldest = "2.2.0"

    def build_options(self) -> Options:
        cxx = self.env.get("CXX")
        return {"CC": self.env.get("CC"), "CPP": cxx, "CXX": cxx, "RELEASE_FLAGS": self.env.get("CXXFLAGS")}

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}" for name in _IN_BIN], _FOLDERS
