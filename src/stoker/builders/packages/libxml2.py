"""libxml2, without its Python bindings: those have a recipe of their own."""

from typing import Any

from stoker.builders.base import SanityPaths
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.helpers import HEADERS, version_tuple
from stoker.builders.switches import unless_given
from stoker.recipe.model import Part, Recipe


class Libxml2(ConfigureMake):
    parameters = {"runtest": "check"}

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        with_python = any(needed.name == "Python" for needed in recipe.dependencies)
        return "no support for libxml2's Python bindings" if with_python else None

    def configure_options(self) -> list[str]:
        zlib, xz = self.dependency("zlib"), self.dependency("XZ")
        return unless_given(
            self.option("configopts"),
            *(f"{name}='{self.env[name]}'" for name in ("CC", "CXX") if name in self.env),
            self.toolchain_option("pic") and "--with-pic",
            zlib and f"--with-zlib={zlib.root}",
            xz and f"--with-lzma={xz.root}",
            "--without-python",
            version_tuple(self.version) >= (2, 10) and "--enable-static",  # the default until then
        )

    def search_paths(self) -> dict[str, Any]:
        return {HEADERS: ["include/libxml2"]}

    def sanity_paths(self) -> SanityPaths | None:
        return ["lib/libxml2.a", "lib/libxml2.so"], ["bin", "include/libxml2/libxml"]
