"""HPC Challenge, a set of benchmarks around HPL."""

from pathlib import Path

from stoker.builders import Actions, Options, SanityPaths
from stoker.builders.packages.hpl import HPL


class HPCC(HPL):
    results = ("hpcc", "_hpccinf.txt")

    @property
    def hpl_dir(self) -> Path:
        return self.start_dir / "hpl"

    def build_options(self) -> Options:
        return {**super().build_options(), "TOPdir": "../../.."}  # as seen from hpl/lib/arch/build

    def test(self) -> Actions:
        """It builds no xhpl. The sanity check runs the benchmarks."""
        yield from ()

    def sanity_paths(self) -> SanityPaths:
        return ["bin/hpcc", "bin/_hpccinf.txt"], []

    def sanity_commands(self) -> list[str]:
        return ["hpcc"]
