"""Lumerical's FDTD Solutions, from the RPM package in its download."""

from stoker.builders import Actions, PackedBinary, SanityPaths, only_match, quoted


class FDTDSolutions(PackedBinary):
    ignores = ["install_cmd", "install_cmds"]

    def build(self) -> Actions:
        package = yield from only_match("rpm_install_files/*.rpm", self.start_dir, "file")
        yield self.run("set -o pipefail; rpm2cpio", quoted(package), "| cpio -idm")

    def install_files(self) -> Actions:
        yield from self.copy_into_install((yield from only_match("opt/lumerical/*", self.start_dir, "dir")))

    def sanity_paths(self) -> SanityPaths:
        return ["bin/fdtd-solutions"], ["lib"]
