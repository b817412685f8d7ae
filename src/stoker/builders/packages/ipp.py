"""Intel Integrated Performance Primitives."""

from pathlib import Path
from typing import Any

from stoker.builders import HEADERS, SanityPaths, leading
from stoker.builders.generic.intel_base import FreeIntelProduct


class Ipp(FreeIntelProduct):
    oldest = "2021.10"  # since then, its folder has two numbers and no intel64

    @property
    def home(self) -> str:
        return f"ipp/{leading(self.version, 2)}"

    def search_paths(self) -> dict[str, Any]:
        libraries = f"{self.home}/lib"
        return {
            "CMAKE_MODULE_PATH": f"{libraries}/cmake",
            "CMAKE_PREFIX_PATH": self.home,
            HEADERS: f"{self.home}/include",
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": libraries,
        }

    def module_variables(self) -> dict[str, str | Path]:
        return {"IPPROOT": self.install_dir / self.home, "IPP_TARGET_ARCH": "intel64"}

    def sanity_paths(self) -> SanityPaths:
        return [f"{self.home}/lib/libipp{name}.so" for name in ("cc", "core", "i", "s")], [f"{self.home}/include"]
