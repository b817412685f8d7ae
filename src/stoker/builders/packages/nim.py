"""The Nim compiler and its tools."""

from stoker.builders import Actions, Builder, Copy, Move, Remove, SanityPaths, matches, quoted

_TOOLS = ("nimble", "nimgrep", "nimsuggest")


class Nim(Builder):
    def build(self) -> Actions:
        """A compiler made from C sources builds koch, which builds the rest."""
        yield self.run_step("build", "sh build.sh")
        yield self.run("bin/nim c -d:release koch")
        yield self.run("./koch boot -d:release -d:useLinenoise")
        yield self.run("./koch tools")

    def install(self) -> Actions:
        """The script installs below nim/, and leaves out the tools."""
        yield self.run("./koch geninstall")
        yield self.run_step("install", "sh install.sh", quoted(self.install_dir))
        for path in (yield from matches("*", inner := self.install_dir / "nim", guess=True)):
            yield Move(path, self.install_dir / path.name)
        yield Remove(inner)
        for tool in _TOOLS:
            yield Copy(self.start_dir / "bin" / tool, self.install_dir / "bin" / tool)

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}" for name in ("nim", *_TOOLS)], ["config", "doc", "lib"]

    def sanity_commands(self) -> list[str]:
        return ["nim --version", "nim --help", "nim --eval:'echo 1'"]
