"""Intel VTune Profiler."""

from stoker.builders import at_least, leading
from stoker.builders.intel_tools import IntelTool


class VTune(IntelTool):
    programs = ("amplxe-feedback", "amplxe-runss", "vtune", "vtune-gui")

    @property
    def home(self) -> str:
        return f"vtune/{leading(self.version, 2) if at_least(self.version, '2024') else self.version}"

    def sanity_commands(self) -> list[str]:
        return ["vtune --version"]
