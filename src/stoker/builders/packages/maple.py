"""Maple, with a licence server, and any upgrade among its sources."""

from stoker.builders import (
    Actions,
    Binary,
    LicenceSetting,
    Licensed,
    SanityPaths,
    matches,
    only_match,
    quoted,
    server_setting,
)


class Maple(Licensed, Binary):
    ignores = ["install_cmd", "install_cmds"]
    licence = {
        "license_server": server_setting("EB_MAPLE_LICENSE_SERVER"),
        "license_server_port": LicenceSetting(("EB_MAPLE_LICENSE_SERVER_PORT",), ""),
    }
    oldest = "2017"

    def install_files(self) -> Actions:
        replies = (
            (r"Press \[Enter\] to continue ?:", ""),
            (r"Do you accept this license\? \[y/n\] ?:", "y"),
            (r"(Choose Install Folder|path to your existing Maple)[^:]*:", str(self.install_dir)),
            (r"Network License[\s\S]*Please choose an option \[.\] ?:", "2"),
            (r"License server[^:\n]*:", self.licence_setting("license_server")),
            (r"Port number[^:\n]*:", self.licence_setting("license_server_port")),
            (r"Do you want to continue\? \[Y/n\] ?:", "y"),
            (r"\[[Yy]/[Nn]\] ?:", "n"),  # shortcuts, checks for updates and the toolbox for MATLAB
        )
        installer = yield from only_match("Maple*Installer*", self.build_dir, "file")
        for program in (installer, *(yield from matches("Maple*Upgrade*", self.build_dir, "file"))):
            yield self.run_step("install", quoted(program), replies=replies)

    def sanity_paths(self) -> SanityPaths:
        return ["bin/maple", "lib/maple.mla"], []
