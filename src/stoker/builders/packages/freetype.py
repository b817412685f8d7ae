"""FreeType."""

from msgspec.structs import replace

from stoker.builders import HEADERS, AddPath, ConfigureMake, Module, SanityPaths


class Freetype(ConfigureMake):
    """Its headers are included from include/freetype2, and not from include."""

    def search_paths(self) -> dict[str, list[str]]:
        return {HEADERS: ["include/freetype2"]}

    def finish_module(self, module: Module) -> Module:
        above = str(self.install_dir / "include")
        kept = (change for change in module.changes if not (isinstance(change, AddPath) and change.path == above))
        return replace(module, changes=tuple(kept))

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/freetype-config", "lib/libfreetype.a", "lib/libfreetype.so", "lib/pkgconfig/freetype2.pc"]
        return files, ["include/freetype2"]
