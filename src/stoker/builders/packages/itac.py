"""Intel Trace Analyzer and Collector."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stoker.builders import HEADERS, Actions, Module, Move, Parameter, Remove, SanityPaths, matches, quoted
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
        return {"PATH": ["bin/intel64", "bin64"], "LD_LIBRARY_PATH": ["lib/intel64", "slib"]}

    def module_variables(self) -> dict[str, str | Path]:
        return {
            "VT_ROOT": self.install_dir,
            "VT_MPI": self.preferredmpi,
            "VT_ADD_LIBS": "-ldwarf -lelf -lvtunwind -lnsl -lm -ldl -lpthread",
            "VT_LIB_DIR": self.install_dir / "lib",
            "VT_SLIB_DIR": self.install_dir / "slib",
        }

    def finish_module(self, module: Module) -> Module:
        """Its own libelf and libdwarf must not get into other links."""
        hidden = {"LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH"}
        if not hidden.isdisjoint(asked := self.option("modextrapaths")) or HEADERS in asked:
            return module
        return replace(module, changes=tuple(change for change in module.changes if change.name not in hidden))

    def sanity_paths(self) -> SanityPaths:
        headers = ("VT.h", "VT.inc", "VT_dynamic.h", "i_malloc.h")
        return [f"include/{name}" for name in headers], ["bin", "lib", "slib"]
