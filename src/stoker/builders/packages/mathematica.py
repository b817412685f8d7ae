"""Wolfram Mathematica, with a licence server or an activation key."""

from typing import Any

from stoker.builders import (
    Actions,
    Binary,
    LicenceSetting,
    Licensed,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Write,
    only_match,
    quoted,
    server_setting,
)


class Mathematica(Licensed, Binary):
    ignores = ["install_cmd", "install_cmds", "prepend_to_path"]
    parameters = {"activation_key": None}
    licence = {
        "license_server": server_setting("EB_MATHEMATICA_LICENSE_SERVER"),
        "activation_key": LicenceSetting((), ""),
    }
    oldest = "13"

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        return {"./math": "its activation"} if part.parameters.get("activation_key") else {}

    def install_files(self) -> Actions:
        installer = yield from only_match(f"*_{self.version}_*LIN*.sh", self.build_dir, "file")
        replies = (
            (r"Enter the installation directory, or press ENTER to select[^>]*>", str(self.install_dir)),
            (r"Create directory \(y/n\)\?\s*>", "y"),
            (r"or press ENTER to select\s+/usr/local/bin:\s*>", f"{self.install_dir}/bin"),
            (r"\(y/n\)\??\s*>", "n"),  # WolframScript's integration with the system, say
        )
        yield SetEnv({"DISPLAY": None})
        yield self.run_step("install", quoted(installer), replies=replies)
        server = self.licence_setting("license_server")
        yield Write(self.install_dir / "Configuration/Licensing/mathpass", f"!{server}\n", append=True)

    def post_install(self) -> Actions:
        if key := self.licence_setting("activation_key"):
            replies = ((r"In\[\d+\]:=", "Quit[]"), (r"\(enter return to skip Web Activation\):", key))
            yield self.run("./math", cwd=self.install_dir / "bin", replies=replies)
            # The licence lands in the home folder, and a build's own is thrown away.
            granted = '"$HOME"/.[MW]*/Licensing/mathpass'
            yield self.run("cat", granted, ">>", self.install_dir / "Configuration/Licensing/mathpass")

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": ["Executables"]}

    def sanity_paths(self) -> SanityPaths:
        folders = ["AddOns", "Configuration", "Documentation", "Executables", "SystemFiles"]
        return ["Executables/wolframscript", "bin/math"], folders

    def sanity_commands(self) -> list[str]:
        return ["mathematica --version"]
