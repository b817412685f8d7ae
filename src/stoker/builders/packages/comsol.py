"""COMSOL Multiphysics, whose installer reads its answers from a file."""

import re

from stoker.builders import (
    Actions,
    AddMode,
    Asking,
    Copy,
    LicenceSetting,
    Licensed,
    PackedBinary,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Substitute,
    matches,
)

_TURNED_OFF = "desktopshortcuts fileassoc firewall licmanager linuxlauncher showgui startmenushortcuts symlinks"


class COMSOL(Licensed, PackedBinary):
    ignores = ["install_cmd", "install_cmds"]
    licence = {"license_file": LicenceSetting(("EB_COMSOL_LICENSE_FILE", "LMCOMSOL_LICENSE_FILE", "LM_LICENSE_FILE"))}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        return () if settings.offline else ("its installer, to ask the licence server",)

    def check_licence(self) -> Actions:
        yield from self._licence()

    def _licence(self) -> Asking[str]:
        """A server, as PORT@HOST, or a file. FlexNet's variables may list several."""
        first = self.licence_setting("license_file").split(":")[0]
        return first if re.fullmatch(r"\d*@[^\s/]+", first) else str((yield from self.licence_file(first)))

    def install_files(self) -> Actions:
        settings = {"installdir": self.install_dir, "license": (yield from self._licence()), "agree": 1}
        settings |= dict.fromkeys(_TURNED_OFF.split(), 0)
        if matlab := self.dependency("MATLAB"):
            settings["matlabdir"] = matlab.root
        answers = self.build_dir / "my_setupconfig.ini"
        yield Copy(self.start_dir / "setupconfig.ini", answers)
        lines = ((rf"^{name}\s*=[^\r\n]*", f"{name}={value}".replace("\\", r"\\")) for name, value in settings.items())
        yield Substitute(answers, tuple(lines))
        for pattern in ("setup", "bin/glnxa64", "java/glnxa64/jre/bin", "java/glnxa64/jre/lib/jspawnhelper"):
            for path in (yield from matches(pattern, self.start_dir, guess=True)):  # an ISO image keeps no modes
                yield AddMode(path, 0o100, recursive=True)
        yield SetEnv({"DISPLAY": None})
        yield self.run_step("install", self.start_dir / "setup", "-s", answers, network=not self.settings.offline)

    def sanity_paths(self) -> SanityPaths:
        return ["bin/comsol", "bin/glnxa64/comsol", "lib/glnxa64/libcscomsolgeom.so"], ["java/glnxa64", "plugins"]
