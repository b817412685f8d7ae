"""The whole suite of Ansys."""

from stoker.builders import Asking, Change, LicenceSetting, SanityPaths, SetVariable, only_match
from stoker.builders.vendors.ansys import AnsysInstaller


class ANSYS(AnsysInstaller):
    licence = {
        "license_server": LicenceSetting(("EB_ANSYS_LICENSE_SERVER",), ""),
        "license_server_port": LicenceSetting(("EB_ANSYS_LICENSE_SERVER_PORT",), "2325:1055"),
    }
    on_path = (
        *("tgrid/bin", "Framework/bin/Linux64", "aisol/bin/linx64", "RSM/bin", "ansys/bin", "autodyn/bin"),
        *("CFD-Post/bin", "CFX/bin", "fluent/bin", "TurboGrid/bin", "polyflow/bin", "Icepak/bin"),
        *("icemcfd/linux64_amd/bin", "CEI/bin"),
    )

    def module_changes(self) -> Asking[list[Change]]:
        root = yield from only_match(self.folder, self.install_dir, "dir")
        return [SetVariable("ICEM_ACN", f"{root}/icemcfd/linux64_amd")]

    def sanity_paths(self) -> SanityPaths:
        return self.fluent_programs(), self.below("ansys", "aisol", "CFD-Post", "CFX")
