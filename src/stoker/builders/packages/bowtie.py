"""Bowtie, whose makefile calls its C++ compiler CPP."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Options, SanityPaths


class Bowtie(ConfigureMake):
    ignores = OF_CONFIGURE
    oldest = "1.1.2"

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        return {"CC": self.env.get("CC"), "CXX": self.env.get("CXX"), "CPP": self.env.get("CXX")}

    def install_options(self) -> Options:
        return {"prefix": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        wrapped = [f"bin/bowtie-{tool}-{size}" for tool in ("align", "build", "inspect") for size in "ls"]
        return ["bin/bowtie", "bin/bowtie-build", "bin/bowtie-inspect", *wrapped], []
