"""UCSF Chimera, whose download is a zip archive around its installer."""

from stoker.builders import Actions, Link, PackedBinary, SanityPaths, only_match, quoted


class Chimera(PackedBinary):
    ignores = ["extract_sources", "install_cmd", "install_cmds"]

    def unpack(self) -> Actions:
        for source in self.part.sources[:1]:
            yield self.run("unzip -d", self.build_dir, quoted(self.context.files[source]))

    def install_files(self) -> Actions:
        """Its own bin holds a Python and other common programs, which must stay off PATH."""
        installer = yield from only_match("**/chimera.bin", self.build_dir, "file")
        yield self.run_step("install", "./chimera.bin -q -d", self.install_dir / "chimera", cwd=installer.parent)
        yield Link(self.install_dir / "bin/chimera", str(self.install_dir / "chimera/bin/chimera"))

    def sanity_paths(self) -> SanityPaths:
        return ["bin/chimera"], []
