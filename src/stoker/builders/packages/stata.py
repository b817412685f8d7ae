"""Stata. Its licence is entered after the install, with its program stinit."""

import re

from stoker.builders import Actions, PackedBinary, Probe, SanityPaths, quoted


class Stata(PackedBinary):
    ignores = ["install_cmd", "install_cmds"]

    def install_files(self) -> Actions:
        """The installer puts Stata in the folder where it is run."""
        replies = ((r"\(y/n or q to quit\)[ ?:]*", "y"),)
        yield self.run_step("install", quoted(self.start_dir / "install"), cwd=self.install_dir, replies=replies)

    def sanity_paths(self) -> SanityPaths:
        return ["stata", "xstata"], []

    def sanity(self) -> Actions:
        libraries = yield Probe(f"ldd {self.install_dir}/stata", placeholder="")
        if absent := re.findall(r"(\S+) => not found", libraries or ""):
            raise self.error(f"stata needs {', '.join(absent)}", "dependencies", "add a dependency that has it")
