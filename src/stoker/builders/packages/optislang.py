"""Ansys optiSLang."""

from stoker.builders import LicenceSetting, SanityPaths, server_setting
from stoker.builders.vendors.ansys import AnsysInstaller


class OptiSLang(AnsysInstaller):
    licence = {
        "license_server": server_setting("EB_ANSYS_LICENSE_SERVER"),
        "license_server_port": LicenceSetting(("EB_ANSYS_LICENSE_SERVER_PORT",), "2325:1055"),
    }
    on_path = ("aisol/bin/linx64", "dpf/bin/linux64", "optiSLang")

    def sanity_paths(self) -> SanityPaths:
        return self.below("optiSLang/optislang", "optiSLang/optislang-python"), self.below("aisol", "dpf")

    def sanity_commands(self) -> list[str]:
        return ["optislang --help"]
