"""Intel Advisor."""

from stoker.builders.intel_tools import IntelTool


class Advisor(IntelTool):
    programs = ("advixe-cl", "advixe-feedback", "advixe-gui", "advixe-runss", "advixe-runtrc", "advixe-runtc")
