"""What Intel's tools for profiling and debugging have in common."""

from typing import Any, ClassVar

from stoker.builders.base import SanityPaths
from stoker.builders.generic.intel_base import FreeIntelProduct


class IntelTool(FreeIntelProduct):
    """Only its programs go on a search path: it brings libraries, such as libstdc++, that would hide the stack's."""

    programs: ClassVar[tuple[str, ...]]

    @property
    def home(self) -> str:
        return self.folder_of(self.name.lower())

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": f"{self.home}/bin64", "MANPATH": f"{self.home}/man"}

    def sanity_paths(self) -> SanityPaths:
        return [f"{self.home}/bin64/{name}" for name in self.programs], [f"{self.home}/include", f"{self.home}/lib64"]
