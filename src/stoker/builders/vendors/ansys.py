"""What the products of Ansys have in common: one installer, and a folder such as v241 for release 2024R1."""

import re
from typing import Any

from stoker.builders import Actions, AddMode, Licensed, PackedBinary, as_list, quoted


class AnsysInstaller(Licensed, PackedBinary):
    ignores = ["install_cmd", "install_cmds"]

    on_path: tuple[str, ...] = ()
    """Below `folder`."""

    @property
    def folder(self) -> str:
        release = re.fullmatch(r"20(\d\d)R(\d)", self.version)
        return f"v{release[1]}{release[2]}" if release else "v[0-9]*"

    def server_option(self) -> str:
        """Without both, the installer leaves the licence to be set up later."""
        server, port = map(self.licence_setting, ("license_server", "license_server_port"))
        return f"-licserverinfo {quoted(f'{port}:{server}')}" if server and port else ""

    def installer_options(self) -> list[str]:
        return ['-usetempdir "$TMPDIR"', self.server_option()]

    def install_files(self) -> Actions:
        yield AddMode(self.start_dir / "INSTALL", 0o100)  # an ISO image keeps no modes
        yield self.run_step("install", "./INSTALL -silent -install_dir", self.install_dir, *self.installer_options())
        yield self.run("chmod -R o-w", self.install_dir)

    def below(self, *paths: str) -> list[str]:
        return [f"{self.folder}/{path}" for path in paths]

    def fluent_programs(self) -> list[str]:
        return self.below(*(f"fluent/bin/fluent{suffix}" for suffix in ("", "_arch", "_sysinfo")))

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [*filter(None, as_list(self.prepend_to_path)), *self.below(*self.on_path)]}
