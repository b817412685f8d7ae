"""Ansys Fluent."""

from typing import Any

from stoker.builders import Parameter, SanityPaths
from stoker.builders.vendors.ansys import AnsysInstaller


class FLUENT(AnsysInstaller):
    subdir_version = Parameter[str]("")

    on_path = ("fluent/bin", "Framework/bin/Linux64")

    @property
    def folder(self) -> str:
        return f"v{self.subdir_version}" if self.subdir_version else super().folder

    def installer_options(self) -> list[str]:
        return ["-debug"]

    def search_paths(self) -> dict[str, Any]:
        return {**super().search_paths(), "LD_LIBRARY_PATH": self.below("fluent/lib")}

    def sanity_paths(self) -> SanityPaths:
        return self.fluent_programs(), self.below("CFD-Post", "aisol")
