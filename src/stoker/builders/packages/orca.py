"""ORCA, which comes compiled. A small calculation checks it."""

import re
from pathlib import Path

from stoker.builders import Actions, Copy, MakeCp, PackedBinary, SanityPaths, Write, at_least, exists, matches

_PLACES = {
    "bin": ["auto*", "orca*", "otool*", "openCOSMORS", "ORCACompoundMethods"],
    "lib": ["lib*.*", "lib/*"],
    "share": ["*.pdf"],
    "": ["datasets"],
}
_WATER = """\
!HF DEF2-SVP
%PAL NPROCS {ranks} END
* xyz 0 1
O   0.0000   0.0000   0.0626
H  -0.7920   0.0000  -0.4973
H   0.7920   0.0000  -0.4973
*
"""
_ENERGY = r"FINAL SINGLE POINT ENERGY\s+-75\.95934"


class ORCA(PackedBinary, MakeCp):
    ignores = [*MakeCp.ignores, "install_cmds", "build_cmd", "build_cmd_targets"]
    oldest = "5"

    def build(self) -> Actions:
        yield from ()

    def install_files(self) -> Actions:
        if self.files_to_copy:
            yield from MakeCp.install(self)
        elif (yield from exists(self.start_dir / "bin/orca")):  # it is laid out already
            yield from self.copy_into_install(self.start_dir)
        else:
            for folder, patterns in _PLACES.items():
                for pattern in patterns:
                    for path in (yield from matches(pattern, self.start_dir, guess=True)):
                        yield Copy(path, self.install_dir / folder / path.name)

    def sanity_paths(self) -> SanityPaths:
        return ["bin/orca", "bin/orca_*", "bin/otool_*"], ["datasets"] if at_least(self.version, "6") else []

    def sanity(self) -> Actions:
        """It starts its own ranks, and finds its other programs only when it is called by its whole path."""
        yield Write(Path("water.inp"), _WATER.format(ranks=2 if self.mpi else 1))
        env = self.mpi.test_environment if self.mpi else {}
        done = yield self.run(self.install_dir / "bin/orca", "water.inp", env=env)
        if not (self.context.dry_run or re.search(_ENERGY, done.output)):
            raise self.error("ORCA does not find the known energy of a water molecule", "sources")
