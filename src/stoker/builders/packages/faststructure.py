"""fastStructure: Cython modules that are built in place, beside scripts with no first line."""

from typing import Any

from stoker.builders import Actions, AddMode, ChangeDir, CmdCp, Substitute


class FastStructure(CmdCp):
    parameters = {"files_to_copy": ["*"], "cmds_map": [(".*", "python setup.py build_ext --inplace")]}

    def build(self) -> Actions:
        for folder in (self.start_dir / "vars", self.start_dir):
            yield ChangeDir(folder)
            yield from super().build()

    def post_install(self) -> Actions:
        for name in ("chooseK.py", "distruct.py", "structure.py"):
            yield Substitute(self.install_dir / name, ((r"\A", "#!/usr/bin/env python\n"),))
            yield AddMode(self.install_dir / name, 0o111)

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""]}
