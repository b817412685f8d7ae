"""Programs that come compiled, or with an installer of their own."""

import stat
from pathlib import Path
from typing import Any

from stoker.actions import Actions, AddMode, Copy, MakeDir, Remove
from stoker.builders.base import Builder
from stoker.builders.parameters import Parameter


class Binary(Builder):
    extract_sources = Parameter[bool](False)
    install_cmd = Parameter[str]("")
    install_cmds = Parameter[list[str]]([])
    prepend_to_path = Parameter[str | list[str] | None]([""])  # an empty text is the install folder
    staged_install = Parameter[bool](False)

    prebuilt = True

    def unpack(self) -> Actions:
        if self.extract_sources or self.is_component:  # a bundle unpacks everything alike
            yield from super().unpack()
            return
        for source in self.part.sources:
            copy = self.build_dir / source.filename
            yield Copy(self.context.files.get(source, Path(source.filename)), copy, keep_links=False)
            yield AddMode(copy, stat.S_IRWXU)

    def install(self) -> Actions:
        if not (self.staged_install and self.installers()):
            yield from self.install_files()
            return
        final, self.install_dir = self.install_dir, self.build_dir / "staged"
        yield MakeDir(self.install_dir)
        yield from self.install_files()
        stage, self.install_dir = self.install_dir, final
        yield Copy(stage, final, bool(self.option("keepsymlinks")))
        yield Remove(stage)

    def install_files(self) -> Actions:
        if self.installers():
            yield from self.run_installers()
        else:
            yield from self.copy_into_install(self.start_dir)

    def installers(self) -> list[str]:
        if self.install_cmd and self.install_cmds:
            raise self.error("install_cmd and install_cmds can't both be set", "install_cmds")
        return [self.install_cmd] if self.install_cmd else self.install_cmds

    def run_installers(self) -> Actions:
        for command in self.installers():
            yield self.run_step("install", command)

    def copy_into_install(self, folder: Path) -> Actions:
        if folder != self.install_dir:
            yield Copy(folder, self.install_dir, bool(self.option("keepsymlinks")))

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": self.prepend_to_path or []}
