"""The host's CUDA toolkit as a stand-in."""

import os
import re
import shlex
from pathlib import Path

from stoker.builders import Actions, Link, Probe, Write, exists
from stoker.builders.cuda import toolkit_variables
from stoker.builders.host.stand_in import StandIn

_FOLDERS = ("include", "lib64", "nvvm", "extras", "targets")


class HostCUDA(StandIn):
    def install(self) -> Actions:
        """nvcc looks for its toolkit beside the name that it was called by, so a link to it would not work."""
        nvcc = shlex.quote(os.path.realpath(self.host.path))
        yield Write(self.install_dir / "bin/nvcc", f'#!/bin/sh\nexec {nvcc} "$@"\n', executable=True)
        answer = yield Probe(f"{nvcc} --dryrun -c -x cu /dev/null 2>&1", placeholder="#$ TOP=/usr/local/cuda")
        found = re.search(r"(?m)^#\$ TOP=(/.+)", answer or "")
        top = Path(os.path.normpath(found[1])) if found else Path("/usr")
        if top == Path("/usr"):  # a distribution's package: the compiler finds its headers and libraries by itself
            return
        for name in _FOLDERS:
            if (yield from exists(top / name, "dir", guess=True)):
                yield Link(self.install_dir / name, str(top / name))

    def module_variables(self) -> dict[str, Path]:
        return toolkit_variables(self.install_dir)
