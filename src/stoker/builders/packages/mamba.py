"""Miniforge and Mambaforge, whose installers work as Anaconda's does."""

from stoker.builders import SanityPaths
from stoker.builders.packages.anaconda import Anaconda


class Mamba(Anaconda):
    def sanity_paths(self) -> SanityPaths:
        return ["bin/conda", "bin/mamba", "bin/pydoc", "bin/python"], ["etc", "lib", "pkgs"]
