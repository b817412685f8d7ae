"""Ansys Electronics Desktop. Until 2024 it had an installer of its own."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    CMAKE,
    Actions,
    Expanded,
    LicenceSetting,
    Remove,
    SanityPaths,
    Substitute,
    Write,
    as_list,
    quoted,
)
from stoker.builders.vendors.ansys import AnsysInstaller


class AEDT(AnsysInstaller):
    licence = {
        "license_server": LicenceSetting(("EB_AEDT_LICENSE_SERVER",)),
        "license_server_port": LicenceSetting(("EB_AEDT_LICENSE_SERVER_PORT",), "1055"),
    }

    @property
    def folder(self) -> str:
        return f"{super().folder}/{'AnsysEM' if self.version >= '2025' else 'Linux64'}"

    def server_option(self) -> str:
        server, port = map(self.licence_setting, ("license_server", "license_server_port"))
        return f"-licserverinfo {quoted(f':{port}:{server}')}"

    def install_files(self) -> Actions:
        if self.version >= "2025":
            yield from super().install_files()
            return
        servers = self.licence_setting("license_server").split(",")
        settings = {
            "USER_INSTALL_DIR": self.install_dir,
            "TMP_DIR": Expanded("$TMPDIR"),
            **dict.fromkeys(("LIBRARY_COMMON_INSTALL", "SPECIFY_LIC_CFG", "SPECIFY_PORT"), 1),
            "REDUNDANT_SERVERS": int(len(servers) > 1),
            **{f"LICENSE_SERVER{number}": server.strip() for number, server in enumerate(servers, 1)},
            "LICENSE_PORT": self.licence_setting("license_server_port"),
        }
        installer = "./Linux/AnsysEM/Disk1/InstData/setup.exe -i silent"
        yield self.run_step("install", installer, options=settings, syntax=CMAKE)

    def post_install(self) -> Actions:
        """It refuses to start on a distribution that it doesn't know, and in most locales."""
        root = self.install_dir / self.folder
        yield Remove(root / "VerifyOS.bash")
        yield Write(root / "VerifyOS.bash", "", executable=True)
        for name in (".setup_runtime", ".setup_runtime_mpi"):
            yield Substitute(root / name, ((r"\A", "export LC_ALL=C\nexport LANG=C\n"),))

    def search_paths(self) -> dict[str, Any]:
        return {
            "PATH": [*as_list(self.prepend_to_path), self.folder],
            "LD_LIBRARY_PATH": [self.folder],
            "LIBRARY_PATH": [self.folder],
        }

    def module_variables(self) -> dict[str, Path]:
        return {f"ANSYSEM_ROOT{self.folder.partition('/')[0][1:]}": self.install_dir / self.folder}

    def sanity_paths(self) -> SanityPaths:
        return self.below("ansysedt"), [self.folder]
