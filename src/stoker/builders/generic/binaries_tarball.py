"""An archive of finished programs, with no folder bin/."""

import stat

from stoker.actions import Actions, AddMode, Copy
from stoker.builders.generic.tarball import Tarball
from stoker.builders.helpers import matches


class BinariesTarball(Tarball):
    """The files at its top become the programs. Its folders are left out."""

    ignores = ["install_type", "preinstall_cmd"]

    def install(self) -> Actions:
        for pattern in ("*", ".*"):
            for file in (yield from matches(pattern, self.start_dir, "file", guess=pattern == "*")):
                yield Copy(file, program := self.install_dir / "bin" / file.name, keep_links=False)
                yield AddMode(program, stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH)
