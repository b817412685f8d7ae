"""Anaconda and Miniconda, from their installers."""

from typing import Any

from stoker.builders import Actions, Binary, SanityPaths, quoted
from stoker.builders.generic.conda import environment_paths


class Anaconda(Binary):
    ignores = ["install_cmd", "install_cmds", "staged_install"]

    def install(self) -> Actions:
        if not self.part.sources:
            raise self.error("there is no installer among the sources", "sources")
        installer = quoted(f"./{self.part.sources[0].filename}")
        yield self.run(self.before_step("install"), installer, "-p", quoted(self.install_dir), "-b -f")

    def search_paths(self) -> dict[str, Any]:
        return {**environment_paths(self), "PYTHONPATH": None}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/conda", "bin/pydoc", "bin/python", "bin/sqlite3"], ["bin", "etc", "lib", "pkgs"]
