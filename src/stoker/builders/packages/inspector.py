"""Intel Inspector."""

from stoker.builders.intel_tools import IntelTool


class INSPECTOR(IntelTool):
    programs = ("inspxe-cl", "inspxe-feedback", "inspxe-gui", "inspxe-runmc", "inspxe-runtc")
