"""Synopsys Sentaurus. The first source unpacks the installer, which then reads the others."""

from stoker.builders import (
    Actions,
    AddPath,
    Asking,
    Binary,
    Change,
    LicenceSetting,
    Licensed,
    SanityPaths,
    Write,
    only_match,
    quoted,
)

_PROGRAMS = "sentaurus/current/bin"
_ANSWERS = """\
SourceDir: {sources}
SiteId: {site}
SiteAdmin: stoker
SiteContact: stoker@localhost
PRODUCTS: sentaurus
RELEASES: {version}
PLATFORMS: common linux64
#####
sentaurus,{version} {{
DESCRIPTION: TCAD Sentaurus
TYPE:
POSTINST: tcad/{version}/install_sentaurus
EULA: 1
ESTPLATFORMS: linux64 common
VERSION: {version}
PLATFORMS:
TARGETDIR: {target}
}}
"""


class Sentaurus(Licensed, Binary):
    ignores = ["install_cmd", "install_cmds"]
    parameters = {"siteid": None}
    licence = {
        "siteid": LicenceSetting(("EB_SENTAURUS_SITEID",)),
        "license_server": LicenceSetting(("EB_SENTAURUS_LICENSE_SERVER",), ""),
    }
    eula = "Synopsys"

    def build(self) -> Actions:
        yield self.run(quoted((yield from only_match("SynopsysInstaller*.run", self.build_dir))), "-dir staging")

    def install_files(self) -> Actions:
        site = self.licence_setting("siteid")
        answers = _ANSWERS.format(sources=self.build_dir, site=site, version=self.version, target=self.install_dir)
        yield Write(self.build_dir / "install_template.txt", answers)
        yield self.run_step("install", "staging/batch_installer -config install_template.txt -target", self.install_dir)

    def module_changes(self) -> Asking[list[Change]]:
        """Its programs have such common names that they go last."""
        changes = yield from super().module_changes()
        return [*changes, AddPath("PATH", str(self.install_dir / _PROGRAMS), append=True)]

    def module_variables(self) -> dict[str, str]:
        server = self.licence_setting("license_server")
        return {"SNPSLMD_LICENSE_FILE": server} if server else {}

    def sanity_paths(self) -> SanityPaths:
        return [f"{_PROGRAMS}/{name}" for name in ("sdevice", "sprocess", "sse", "svisual")], []
