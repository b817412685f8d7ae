"""Simcenter STAR-CCM+, from its InstallAnywhere installer."""

from typing import Any

from stoker.builders import Actions, Builder, MakeDir, SanityPaths


class StarCCMPlus(Builder):
    prebuilt = True

    def install(self) -> Actions:
        temporary = self.context.scratch_dir / "installer"
        yield MakeDir(temporary)
        yield self.run_step(
            "install",
            f"./STAR-CCM+{self.version}_*.sh -i silent -DINSTALLDIR={self.install_dir}",
            "-DINSTALLFLEX=false -DADDSYSTEMPATH=false",
            env={"CHECK_DISK_SPACE": "OFF", "IATEMPDIR": str(temporary)},
        )

    @property
    def _folders(self) -> dict[str, str]:
        """Those of the double precision build end in -R8."""
        top = f"{self.version}*"
        return {"starccm+": f"{top}/STAR-CCM+[0-9]*/star/bin", "starview+": f"{top}/STAR-View+{self.version}/bin"}

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": list(self._folders.values())}

    def sanity_paths(self) -> SanityPaths:
        return [f"{folder}/{name}" for name, folder in self._folders.items()], []

    def sanity_commands(self) -> list[str]:
        return ["starccm+ --help 2>&1 | grep 'Usage: '"]
