"""MATLAB. Its installer runs once for each file installation key."""

from stoker.builders import Actions, LicenceSetting, Licensed, Read, SanityPaths, Write, server_setting
from stoker.builders.vendors.mathworks import MathWorksInstaller


class MATLAB(Licensed, MathWorksInstaller):
    licence = {
        "key": LicenceSetting(("EB_MATLAB_KEY",)),
        "license_file": LicenceSetting((), ""),
        "license_server": server_setting("EB_MATLAB_LICENSE_SERVER"),
        "license_server_port": LicenceSetting(("EB_MATLAB_LICENSE_SERVER_PORT",), "00000"),
    }
    oldest = "2020b"

    def install_files(self) -> Actions:
        licence = self.build_dir / "matlab.lic"
        if self.licence_setting("license_file"):
            licence = yield from self.licence_file()
        else:
            server, port = map(self.licence_setting, ("license_server", "license_server_port"))
            yield Write(licence, f"SERVER {server} 000000000000 {port}\nUSE_SERVER")
        template = yield Read(self.start_dir / "installer_input.txt")
        report = self.build_dir / "my_installer_output.txt"
        settings = {"agreeToLicense": "Yes", "mode": "silent", "licensePath": licence, "outputFile": report}
        for key in self.licence_setting("key").split(","):
            yield from self.run_installer({**settings, "fileInstallationKey": key.strip()}, template=template or "")

    def sanity_paths(self) -> SanityPaths:
        return ["bin/glnxa64/MATLAB", "bin/matlab", "toolbox/local/classpath.txt"], ["java/jar"]
