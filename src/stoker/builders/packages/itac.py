"""Intel Trace Analyzer and Collector."""

from pathlib import Path
from typing import Any

from stoker.builders import HEADERS, Actions, Move, Parameter, Remove, SanityPaths, matches, quoted
from stoker.builders.generic.intel_base import FreeIntelProduct


class Itac(FreeIntelProduct):
    preferredmpi = Parameter[str]("impi3")

    def run_installers(self) -> Actions:
        installer = quoted(self.part.sources[0].filename)
        command = f"sh {installer} -a -s --eula accept --install-dir={quoted(self.install_dir)}"
        yield self.run_step("install", command, cwd=self.build_dir, env={"HOME": str(self.build_dir)})
        yield Remove(self.install_dir / "itac/latest")
        home = self.install_dir / "itac" / self.version
        for path in (yield from matches("*", home)) + (yield from matches(".*", home)):
            yield Move(path, self.install_dir / path.name)
        yield Remove(self.install_dir / "itac")

    def search_paths(self) -> dict[str, Any]:
        hidden = {HEADERS: None, "LIBRARY_PATH": None}  # its own libelf and libdwarf must not get into other links
        return {"PATH": ["bin/intel64", "bin64"], "LD_LIBRARY_PATH": ["lib/intel64", "slib"], **hidden}

    def module_variables(self) -> dict[str, str | Path]:
        return {
            "VT_ROOT": self.install_dir,
            "VT_MPI": self.preferredmpi,
            "VT_ADD_LIBS": "-ldwarf -lelf -lvtunwind -lnsl -lm -ldl -lpthread",
            "VT_LIB_DIR": self.install_dir / "lib",
            "VT_SLIB_DIR": self.install_dir / "slib",
        }

    def sanity_paths(self) -> SanityPaths:
        headers = ("VT.h", "VT.inc", "VT_dynamic.h", "i_malloc.h")
        return [f"include/{name}" for name in headers], ["bin", "lib", "slib"]
