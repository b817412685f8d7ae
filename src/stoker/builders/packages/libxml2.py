"""libxml2, without its Python bindings: those have a recipe of their own."""

from typing import Any

from stoker.builders import HEADERS, ConfigureMake, Options, Part, Recipe, SanityPaths, at_least


class Libxml2(ConfigureMake):
    parameters = {"runtest": "check"}

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        with_python = any(needed.name == "Python" for needed in recipe.dependencies)
        return "no support for libxml2's Python bindings" if with_python else None

    def configure_options(self) -> Options:
        zlib, xz = self.dependency("zlib"), self.dependency("XZ")
        return {
            "CC": self.env.get("CC"),
            "CXX": self.env.get("CXX"),
            "--with-pic": bool(self.toolchain_option("pic")) or None,
            "--with-zlib": zlib and zlib.root,
            "--with-lzma": xz and xz.root,
            "--with-python": False,
            "--enable-static": at_least(self.version, "2.10") or None,  # the default until then
        }

    def search_paths(self) -> dict[str, Any]:
        return {HEADERS: ["include/libxml2"]}

    def sanity_paths(self) -> SanityPaths:
        return ["lib/libxml2.a", "lib/libxml2.so"], ["bin", "include/libxml2/libxml"]
