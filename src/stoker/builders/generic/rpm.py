"""RPM packages, installed below the install folder with a database of their own."""

from typing import Any

from stoker.actions import Actions, Link
from stoker.builders.generic.binary import Binary
from stoker.builders.helpers import as_list, matches, quoted
from stoker.builders.parameters import Parameter


class Rpm(Binary):
    ignores = ["install_cmd", "install_cmds", "staged_install"]
    force = Parameter[bool](False)
    makesymlinks = Parameter[list[str]]([])
    postinstall = Parameter[bool](False)
    preinstall = Parameter[bool](False)

    def install(self) -> Actions:
        """--badreloc also moves the files of a package that was not made to be moved."""
        database = f"--dbpath {quoted(self.install_dir / 'rpm')}"
        switches = {"--force": self.force, "--nopre": not self.preinstall, "--nopost": not self.postinstall}
        self.work_dir = self.install_dir
        yield self.run("rpm --initdb", database, cwd=self.work_dir)
        for source in self.part.sources:
            yield self.run_step(
                "install",
                f"rpm -i {database} --relocate /={quoted(self.install_dir)} --badreloc --nodeps --ignorearch",
                [switch for switch, wanted in switches.items() if wanted],
                quoted(self.context.files[source]),
                cwd=self.work_dir,
            )
        for pattern in self.makesymlinks:
            if not (found := (yield from matches(pattern, self.install_dir, guess=True))):
                raise self.error(f"nothing in the install matches {pattern!r}", "makesymlinks")
            yield Link(self.install_dir / found[0].name, str(found[0]))

    def search_paths(self) -> dict[str, Any]:
        own = self.prepend_to_path
        return {
            "LD_LIBRARY_PATH": ["usr/lib", "usr/lib64"],
            "MANPATH": ["usr/share/man"],
            "PATH": [*([own] if isinstance(own, str) else as_list(own)), "usr/bin", "usr/sbin"],
        }
